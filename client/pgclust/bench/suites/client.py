"""The engine in the client: on a database without the extension, over a slow network, and on arrays."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import pgclust
from pgclust.api.arguments import SqlNames
from pgclust.bench import Bench, Rows, agree, at_most, case, faster, figure, peers
from pgclust.bench.agreement import ClusterLabels, compare
from pgclust.bench.database.proxy import delayed
from pgclust.bench.database.scratch import Table
from pgclust.bench.datasets import Datasets, PointSet
from pgclust.bench.results import Timing
from pgclust.bench.session import WARM_UP_ROWS, repeat

DELAY_SECONDS = 0.02
BLOBS: dict[str, Any] = {"data": lambda sets: sets.blobs(1_000_000), "eps": 50, "min_points": 10}
HOUSEHOLD: dict[str, Any] = {"data": lambda sets: sets.household(), "min_points": 100}

Data = Callable[[Datasets], PointSet]


def _into_numpy(bench: Bench, engine: Any, data: Data, **arguments: Any) -> Timing:
    table = bench.table(data(bench.data))
    with pgclust.connect(bench.dsn, engine=engine) as client:
        dbscan = partial(client.dbscan, features=SqlNames(table.features), **arguments)
        dbscan(query=f"TABLE {table} LIMIT {WARM_UP_ROWS}")
        return bench.python(f"the {engine}'s engine", lambda: _by_id(dbscan(SqlNames(table.name))))


def _by_id(result: pgclust.Result) -> tuple[Any, Any]:
    return result.id, result.cluster


@case("client-numpy", "Blobs, 1 M rows, eps 50, labels into NumPy", **BLOBS)
def into_numpy(bench: Bench, **arguments: Any) -> Rows:
    with bench.without_extension() as plain:
        ours = _into_numpy(plain, "client", **arguments)
    theirs = _into_numpy(bench, "server", **arguments)
    yield at_most(ours, theirs, 1.3)
    yield agree("the two engines' labels", np.array_equal(ours.value, theirs.value))


def _label(bench: Bench, dsn: str, table: Table, trips: Callable[[], int] = int, **arguments: Any) -> Timing:
    """Time labelling into a new table. The timing's `value` is the number of round trips."""
    output = bench.scratch.name("labels")
    with pgclust.connect(dsn, engine="client") as client:
        label = partial(
            client.label, features=SqlNames(table.features), output_table=SqlNames(output), **arguments
        )

        def run() -> int:
            before = trips()
            label(table=SqlNames(table.name))
            return trips() - before

        drop = partial(bench.connection.execute, f"DROP TABLE IF EXISTS {output}")
        drop()
        label(table=SqlNames(f"TABLE {table} LIMIT {WARM_UP_ROWS}"))
        return replace(repeat(run, once=False, before=drop), label="label")


@case("client-table-blobs", "Blobs, 1 M rows, eps 50, labels into a new table", times=1, **BLOBS)
@case("client-table-eps100", "Household, eps 100, labels into a new table", times=2, eps=100, **HOUSEHOLD)
@case("client-table-eps500", "Household, eps 500, labels into a new table", times=2, eps=500, **HOUSEHOLD)
@case("client-table-eps1000", "Household, eps 1000, labels into a new table", times=2, eps=1000, **HOUSEHOLD)
@case("client-table-eps5000", "Household, eps 5000, labels into a new table", times=2, eps=5000, **HOUSEHOLD)
def into_a_table(bench: Bench, data: Data, times: float, **arguments: Any) -> Rows:
    points = data(bench.data)
    with bench.without_extension() as plain:
        table = plain.table(points)
        ours = _label(plain, plain.dsn, table, **arguments)
        with delayed(plain.dsn, DELAY_SECONDS) as (slow_dsn, trips):
            slow = _label(plain, slow_dsn, table, trips, **arguments)
        labelled = (
            f"(SELECT id, coalesce(cluster, -1) AS cluster FROM {plain.scratch.name('labels')}) labelled"
        )
        labels = ClusterLabels(*plain.by_id(labelled, cluster=np.int32))
        theirs = peers.round_trip(plain, table, output=plain.scratch.name("by_peer"), **arguments)
    yield faster(ours, theirs, times)
    yield compare(labels, peers.PYPI_DBSCAN, theirs.value, oracle=False)
    yield figure("added by 20 ms for each round trip", slow.seconds - ours.seconds, at_most=1.5, unit="s")
    yield figure("round trips", slow.value)


@case("arrays-blobs", "Blobs, 1 M rows in an array, eps 50", **BLOBS)
@case("arrays-eps100", "Household in an array, eps 100", eps=100, **HOUSEHOLD)
@case("arrays-eps500", "Household in an array, eps 500", eps=500, **HOUSEHOLD)
@case("arrays-eps1000", "Household in an array, eps 1000", eps=1000, **HOUSEHOLD)
@case("arrays-eps5000", "Household in an array, eps 5000", eps=5000, **HOUSEHOLD)
def on_arrays(bench: Bench, data: Data, **arguments: Any) -> Rows:
    points = data(bench.data).points
    pgclust.dbscan(points[:WARM_UP_ROWS], **arguments)
    ours = bench.python("pgclust.dbscan", lambda: pgclust.dbscan(points, **arguments))
    theirs = peers.pypi_dbscan(points, **arguments)
    yield faster(ours, theirs, 2)
    labels = ClusterLabels(ours.value.cluster, ours.value.kind == "core")
    yield compare(labels, peers.PYPI_DBSCAN, theirs.value, oracle=False)
