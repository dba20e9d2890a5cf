"""Pictures as vectors, and what the vectors say about a set."""
