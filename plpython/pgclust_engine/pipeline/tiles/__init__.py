"""Exact DBSCAN on rows that are never all in one memory.

A tile is a region of space. Its boundary rows are those within eps of another tile, and its halo is the rows of other
tiles within eps of it. `tiling` assigns each row to a tile. `tile` clusters one tile with its halo, and later joins
its boundary rows to the other tiles. `merge` unites the components of all tiles and numbers the clusters. A halo is
read in batches, so memory stays bounded however crowded a region is.
"""
