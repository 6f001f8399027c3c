"""The window form against PostGIS's window functions, and cluster_of() with a stored model."""

from typing import Any

import numpy as np
from psycopg.sql import quote

from pgclust.bench import Bench, Rows, agree, at_most, beside, call, case, faster, peers
from pgclust.bench.database.scratch import Table
from pgclust.bench.datasets import small_groups
from pgclust.bench.results import Timing
from pgclust.bench.session import head, whole_query

ARGUMENTS: dict[str, Any] = {"eps": 50, "min_points": 10}
LOOKUPS = 2000


def _labelled(bench: Bench, label: str, table: Table, cluster: str) -> Timing:
    """Time the whole query that gives each row of a table this expression as its cluster."""
    query, warm_up = (
        whole_query(f"(SELECT id, {cluster} AS cluster FROM {rows}) AS c")
        for rows in (table, f"({head(table)}) AS head")
    )
    return bench.sql(label, query, warm_up=warm_up)


@case("window", "Blobs, 1 M PostGIS points in a window, eps 50, min_points 10")
def window(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000), "geometry")
    ours = _labelled(bench, "dbscan_fit", table, "cluster_of(dbscan_fit(geom, 50, 10) OVER (), geom)")
    theirs = peers.postgis(bench, table, **ARGUMENTS)
    yield faster(ours, theirs, 2)
    yield agree("as many rows in clusters", ours.value == theirs.value)


@case("window-groups", "10,000 window partitions of 20 PostGIS points")
def window_groups(bench: Bench) -> Rows:
    table = bench.table(small_groups(bench.data.scaled(200_000)), "geometry")

    def both(fit: str, peer: str, arguments: str) -> tuple[Timing, Timing]:
        over = f"(geom, {arguments}) OVER (PARTITION BY part)"
        ours = _labelled(bench, f"{fit}, {arguments}", table, f"cluster_of({fit}{over}, geom)")
        return ours, _labelled(bench, peer, table, peer + over)

    ours, theirs = both("dbscan_fit", peers.POSTGIS, "1.5, 4")
    yield at_most(ours, theirs, 6)
    yield agree("as many rows in clusters", ours.value == theirs.value)
    yield beside(*both("kmeans_fit", "ST_ClusterKMeans", "2"))


def _model(bench: Bench, table: Table) -> str:
    """Store the table's DBSCAN model, and return its name as a literal."""
    model = bench.scratch.name("model")
    fit = call("cluster_fit", table, model=model, options=ARGUMENTS, replace=True)
    bench.connection.execute(f"SELECT FROM {fit}")
    return quote(model)


@case("cluster-of-one", "One row by the DBSCAN model of Blobs 1 M, eps 50, min_points 10")
def cluster_of_one(bench: Bench) -> Rows:
    data = bench.data.blobs(1_000_000)
    table, random = bench.table(data), np.random.default_rng(0)
    rows = random.integers(data.rows, size=LOOKUPS)
    new = (data.points[rows] + random.normal(0, 50, (LOOKUPS, 2))).tolist()
    predict = f"SELECT cluster_of({_model(bench, table)}, ARRAY[%s, %s])"
    look_up, ids = f"SELECT * FROM {table} WHERE id = %s", rows[:, None].tolist()
    for suffix, prepare in (("", False), (", prepared", True)):
        ours = bench.brief(f"cluster_of{suffix}", predict, new, prepare)
        yield at_most(ours, bench.brief(f"primary-key lookup{suffix}", look_up, ids, prepare), 10)


@case("cluster-of-many", "Blobs, 1 M rows by their DBSCAN model, eps 50, min_points 10")
def cluster_of_many(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000))
    model = _model(bench, table)
    ours = _labelled(bench, "cluster_of", table, f"cluster_of({model}, ARRAY[{table.features}])")
    query, warm_up = (
        whole_query(f"cluster_predict({model}, {quote(source)})") for source in (table.name, head(table).name)
    )
    theirs = bench.sql("cluster_predict", query, warm_up=warm_up)
    yield at_most(ours, theirs, 15)
    yield agree("as many rows in clusters", ours.value == theirs.value)
