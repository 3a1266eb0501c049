"""Finding programs that fit: by annealing, evolution, SAT or gradient descent."""
