"""birch() on the shards, in memory, or a piece at a time."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pgclust_engine.algorithms.birch import ALGORITHM, Parameters
from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spool import Spool
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.birch import sharded_birch
from pgclust_engine.pipeline import fit as clustering
from pgclust_engine.pipeline.disk.birch import streamed_birch
from pgclust_engine.pipeline.fit import Fit, table_rows
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.tasks.cluster import Streamed, run_where_it_fits, spooled

R = TypeVar("R")


def labels(call: Call) -> Result | Spool:
    return _labelled(call, Wanted())[1]


def fit_with_labels(call: Call) -> tuple[Fit, Result | Spool]:
    return _labelled(call, Wanted(model=True))


def _labelled(call: Call, wanted: Wanted) -> tuple[Fit, Result | Spool]:
    def in_memory(fit: Fit) -> tuple[Fit, Result | Spool]:
        return fit, fit.result()

    return _run(call, wanted, in_memory, lambda streamed: (streamed.fit, spooled(streamed.results, call.job)))


def records(call: Call) -> Iterator[dict[str, Any]]:
    name = call.arguments.choice("table", ["centres"])
    return _run(
        call,
        Wanted(table=name),
        lambda fit: table_rows(fit, name),
        lambda streamed: table_rows(streamed.fit, name),
    )


def _run(
    call: Call, wanted: Wanted, from_memory: Callable[[Fit], R], from_stream: Callable[[Streamed], R]
) -> R:
    parameters: Parameters = clustering.parse(ALGORITHM, call)
    return run_where_it_fits(
        lambda: Reader(call, ALGORITHM.metrics),
        lambda reader, shards, store: from_stream(sharded_birch(reader, shards, store, parameters)),
        lambda reader: from_memory(clustering.fit_in_memory(ALGORITHM, parameters, reader, wanted)),
        lambda rows, store: from_stream(streamed_birch(rows, store, parameters)),
    )
