"""dbscan() on the shards, in memory, or a tile at a time."""

from functools import partial

from pgclust_engine.algorithms.dbscan import ALGORITHM, Parameters
from pgclust_engine.algorithms.tiles.tile import MAX_TILED_DIMS
from pgclust_engine.server import clustering
from pgclust_engine.server.call import Call
from pgclust_engine.server.output import Result
from pgclust_engine.server.placement import notice_if_sharded, run_where_it_fits, spooled
from pgclust_engine.server.reader import Reader
from pgclust_engine.server.shards.dbscan import sharded_results
from pgclust_engine.server.spilled.dbscan import tiled_results
from pgclust_engine.server.spool import Spool


def labels(call: Call) -> Result | Spool:
    parameters: Parameters = clustering.parse(ALGORITHM, call)

    def in_memory() -> Result | Spool:
        return clustering.labels(call)

    if parameters.eps is None or parameters.method in ("gist", "scan"):
        notice_if_sharded(Reader(call), "Tiles need eps, and a method other than gist and scan.")
        return in_memory()
    return run_where_it_fits(
        lambda: Reader(call),
        lambda reader, shards, store: spooled(
            partial(sharded_results, reader, shards, store, parameters), call.job
        ),
        in_memory,
        lambda rows, store: spooled(partial(tiled_results, rows, store, parameters), call.job),
        MAX_TILED_DIMS,
    )


def fit_with_labels(call: Call) -> tuple[clustering.Fit, Result]:
    notice_if_sharded(Reader(call), "A model of dbscan holds rows.")
    return clustering.fit_with_labels(call)
