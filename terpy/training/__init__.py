"""Training networks and a program together, on mini-batches."""
