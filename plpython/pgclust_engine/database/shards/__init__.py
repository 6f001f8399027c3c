"""Clustering on shards, which are partitions that are postgres_fdw tables. The work goes to the rows."""
