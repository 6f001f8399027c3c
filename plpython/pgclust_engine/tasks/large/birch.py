"""BIRCH on disk and on shards, where it can do all that it can in memory."""

from pgclust_engine.database.shards.birch import cluster_on_shards
from pgclust_engine.pipeline.disk.birch import cluster_on_disk, working_memory
from pgclust_engine.tasks.large.method import LargeMethod

METHOD = LargeMethod(lambda parameters, wanted: None, working_memory, cluster_on_disk, cluster_on_shards)
