"""Finding programs: restarts, annealing, SAT, verification and training."""
