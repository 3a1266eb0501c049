"""A task, its data, its torch module and what is learned for it."""
