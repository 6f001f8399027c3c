"""Sources that do not fit pgclust.max_memory: PostgreSQL holds and sorts their rows, in blocks, on disk."""
