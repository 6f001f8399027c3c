"""Exact DBSCAN on rows that are never all in one memory.

`layout` assigns each row to a tile. `tile` clusters one tile, given the rows of others within eps (its halo), and
then joins its rim to theirs. `merge` unites the tiles' components and numbers the clusters. A halo is read in
pieces, so memory stays bounded however crowded a place is.
"""
