"""Neighbour search: the scan, the grid and the k-d tree."""
