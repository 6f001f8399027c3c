"""dbscan() on the shards, in memory, or a tile at a time."""

from functools import partial

from pgclust_engine.algorithms.dbscan import ALGORITHM
from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spool import Spool
from pgclust_engine.common.dbscan import Parameters
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.dbscan import sharded_results
from pgclust_engine.pipeline import fit as clustering
from pgclust_engine.pipeline.disk.dbscan import tiled_results
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.pipeline.tiles.tile import MAX_TILED_DIMS
from pgclust_engine.tasks.cluster import run_in_memory, run_where_it_fits, spooled

_TILES_NEED = (
    f"To work in tiles, dbscan needs eps, points of up to {MAX_TILED_DIMS} dimensions, "
    "and a method other than gist and scan."
)


def labels(call: Call) -> Result | Spool:
    parameters: Parameters = clustering.parse(ALGORITHM, call)

    def in_memory(reader: Reader) -> Result | Spool:
        return clustering.fit_in_memory(ALGORITHM, parameters, reader, Wanted()).result()

    if parameters.eps is None or parameters.method in ("gist", "scan"):
        return run_in_memory(Reader(call), in_memory, _TILES_NEED)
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
    parameters: Parameters = clustering.parse(ALGORITHM, call)

    def in_memory(reader: Reader) -> tuple[clustering.Fit, Result]:
        fitted = clustering.fit_in_memory(ALGORITHM, parameters, reader, Wanted(model=True))
        return fitted, fitted.result()

    return run_in_memory(
        Reader(call), in_memory, "A model of dbscan holds rows, so it is not fitted in tiles."
    )
