"""DBSCAN in tiles, on disk and on shards."""

from pgclust_engine.common.dbscan import Parameters
from pgclust_engine.database.shards.dbscan import cluster_on_shards
from pgclust_engine.pipeline.disk.dbscan import cluster_on_disk, working_memory
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS
from pgclust_engine.tasks.large.method import LargeMethod


def _obstacle(parameters: Parameters, wanted: Wanted) -> str | None:
    if wanted.model:
        return "A model of dbscan holds rows, so it is not fitted in tiles."
    if parameters.eps is None or parameters.method in ("gist", "scan"):
        return (
            f"To work in tiles, dbscan needs eps, points of up to {MAX_TILED_DIMS} dimensions, "
            "and a method other than gist and scan."
        )
    return None


METHOD = LargeMethod(_obstacle, working_memory, cluster_on_disk, cluster_on_shards)
