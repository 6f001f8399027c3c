"""The algorithms that also work on disk and on shards."""
