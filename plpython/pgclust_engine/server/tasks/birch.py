"""birch() on the shards, in memory, or a piece at a time."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pgclust_engine.algorithms.birch import ALGORITHM, Parameters
from pgclust_engine.server import clustering
from pgclust_engine.server.call import Call
from pgclust_engine.server.clustering import Fit, table_rows
from pgclust_engine.server.output import Result
from pgclust_engine.server.placement import Streamed, run_where_it_fits, spooled
from pgclust_engine.server.reader import Reader
from pgclust_engine.server.shards.birch import sharded_birch
from pgclust_engine.server.spilled.birch import streamed_birch
from pgclust_engine.server.spool import Spool

R = TypeVar("R")


def labels(call: Call) -> Result | Spool:
    return fit_with_labels(call)[1]


def fit_with_labels(call: Call) -> tuple[Fit, Result | Spool]:
    def in_memory(fit: Fit) -> tuple[Fit, Result | Spool]:
        return fit, fit.result()

    return _run(call, in_memory, lambda streamed: (streamed.fit, spooled(streamed.results, call.job)))


def records(call: Call) -> Iterator[dict[str, Any]]:
    call.arguments.choice("table", ["centres"])

    def centres(fit: Fit) -> Iterator[dict[str, Any]]:
        return table_rows(fit, lambda part: part.clustering.tables["centres"]())

    return _run(call, centres, lambda streamed: centres(streamed.fit))


def _run(call: Call, from_memory: Callable[[Fit], R], from_stream: Callable[[Streamed], R]) -> R:
    parameters: Parameters = clustering.parse(ALGORITHM, call)
    return run_where_it_fits(
        lambda: Reader(call, ALGORITHM.metrics),
        lambda reader, shards, store: from_stream(sharded_birch(reader, shards, store, parameters)),
        lambda reader: from_memory(clustering.fit_in_memory(ALGORITHM, parameters, reader)),
        lambda rows, store: from_stream(streamed_birch(rows, store, parameters)),
    )
