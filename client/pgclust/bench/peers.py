"""What people use instead of dbscan(), each at its best: every core, and no work that it could avoid."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust.bench.agreement import ClusterLabels
from pgclust.bench.database import wire
from pgclust.bench.database.scratch import Table
from pgclust.bench.results import Timing
from pgclust.bench.session import Bench, connect, repeat, whole_query

POSTGIS = "ST_ClusterDBSCAN"
SCIKIT_LEARN = "scikit-learn"
PYPI_DBSCAN = "PyPI dbscan"
ROUND_TRIP = "round trip through PyPI dbscan"
LOAD_POSTGIS = "SELECT postgis_lib_version()"


def postgis_labels(table: Table, eps: float, min_points: int) -> str:
    """A FROM item with the columns id and cluster, from ST_ClusterDBSCAN."""
    return f"(SELECT id, ST_ClusterDBSCAN(geom, {eps}, {min_points}) OVER () AS cluster FROM {table}) AS c"


def postgis(bench: Bench, table: Table, eps: float, min_points: int) -> Timing:
    """Time the whole query of ST_ClusterDBSCAN."""
    return bench.sql(POSTGIS, whole_query(postgis_labels(table, eps, min_points)), warm_up=LOAD_POSTGIS)


def postgis_clustering(bench: Bench, table: Table, eps: float, min_points: int) -> ClusterLabels:
    """The labels of ST_ClusterDBSCAN, untimed."""
    labelled = postgis_labels(table, eps, min_points)
    source = f"(SELECT id, coalesce(cluster, -1) AS cluster FROM {labelled}) AS filled"
    return ClusterLabels(*bench.by_id(source, cluster=np.int32))


def scikit_learn(bench: Bench, points: NDArray[Any], eps: float, min_points: int, **options: str) -> Timing:
    """Time scikit-learn's DBSCAN. The timing's `value` holds its labels."""
    from sklearn.cluster import DBSCAN

    def run() -> ClusterLabels:
        fitted = DBSCAN(eps, min_samples=min_points, n_jobs=-1, **options).fit(points)
        core = np.zeros(len(points), np.bool_)
        core[fitted.core_sample_indices_] = True
        return ClusterLabels(fitted.labels_, core)

    return bench.python(SCIKIT_LEARN, run)


def _in_own_process(function: Callable[..., Timing], *arguments: object) -> Timing:
    """PyPI dbscan's threads never rest, and would slow everything timed later."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["dbscan", __name__])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(function, *arguments).result()


def _on_arrays(points: NDArray[Any], eps: float, min_points: int) -> Timing:
    from dbscan import DBSCAN

    timing = repeat(lambda: ClusterLabels(*DBSCAN(points, eps, min_samples=min_points)), once=False)
    return replace(timing, label=PYPI_DBSCAN)


def pypi_dbscan(points: NDArray[Any], eps: float, min_points: int) -> Timing:
    """Time PyPI dbscan on an array. The timing's `value` holds its labels."""
    return _in_own_process(_on_arrays, points, eps, min_points)


def _round_trip(dsn: str, table: Table, eps: float, min_points: int, output: str | None) -> Timing:
    from dbscan import DBSCAN

    coordinates = ["ST_X(geom)", "ST_Y(geom)"] if table.features == '"geom"' else table.features.split(", ")
    columns: dict[str, type[np.generic]] = {"id": np.int64, **dict.fromkeys(coordinates, np.float64)}
    labels = output or "pg_temp.labels"

    def run() -> tuple[wire.Column, wire.Column, wire.Column]:
        ids, *features = wire.export(connection, table.name, columns)
        cluster, core = DBSCAN(np.column_stack(features), eps, min_samples=min_points)
        with connection.transaction():
            connection.execute(f"CREATE TABLE {labels} (id bigint, cluster integer)")
            wire.copy_in(connection, labels, [[ids, cluster.astype(np.int32)]])
            if output:
                connection.execute(f"ALTER TABLE {labels} ADD PRIMARY KEY (id)")
        return ids, cluster, core

    with connect(dsn) as connection:
        connection.execute(f"SELECT {', '.join(coordinates)} FROM {table} LIMIT 1")
        timing = repeat(run, once=False, before=lambda: connection.execute(f"DROP TABLE IF EXISTS {labels}"))
    ids, cluster, core = timing.value
    order = np.argsort(ids, kind="stable")
    return Timing(ROUND_TRIP, timing.runs, value=ClusterLabels(cluster[order], core[order]))


def round_trip(bench: Bench, table: Table, eps: float, min_points: int, output: str | None = None) -> Timing:
    """Time a binary export, PyPI dbscan, and a binary COPY of the labels.

    They go into the table `output`, which gets a primary key, or else into a temporary table without an index.
    """
    return _in_own_process(_round_trip, bench.dsn, table, eps, min_points, output)


def self_join_query(table: Table, eps: float) -> str:
    """The query that counts the pairs within eps in a `point` or `geometry` column, through its index."""
    near = f"b.p <@ circle(a.p, {eps})" if table.features == '"p"' else f"ST_DWithin(a.geom, b.geom, {eps})"
    return f"SELECT count(*) FROM {table} AS a JOIN {table} AS b ON {near}"


def self_join(bench: Bench, table: Table, eps: float) -> Timing:
    """Time `self_join_query`."""
    warm_up = LOAD_POSTGIS if table.features == '"geom"' else None
    return bench.sql("count(*) over the index join", self_join_query(table, eps), warm_up=warm_up)
