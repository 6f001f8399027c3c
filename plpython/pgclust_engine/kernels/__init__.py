"""Compiled building blocks: the compiler and its cache, the metrics, union-find, sorting."""
