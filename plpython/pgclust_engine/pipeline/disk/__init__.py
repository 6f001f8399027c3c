"""Clustering more rows than fit in memory, in passes over rows that are spilled to disk."""
