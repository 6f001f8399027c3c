"""Compiled building blocks: distances, union-find, sorting, and the threads that run them."""
