"""What a call costs beside its clustering: for few rows, for other keys and features, and joined back."""

from dataclasses import replace
from typing import Any

from pgclust.bench import Bench, Rows, at_most, call, case, peers
from pgclust.bench.datasets import blobs
from pgclust.bench.results import Timing, agree
from pgclust.bench.session import head, whole_query

ARGUMENTS: dict[str, Any] = {"eps": 50, "min_points": 10}
SMALL_CALLS = 200


@case("small-call", "Blobs, 1,000 PostGIS points, eps 2000, min_points 10, in a warm connection", eps=2000)
@case("small-call-noise", "The same at eps 50, where all rows are noise", eps=50)
def small_call(bench: Bench, eps: float) -> Rows:
    table = bench.table(blobs(1000), "geometry")
    calls = [None] * SMALL_CALLS
    theirs = bench.brief(peers.POSTGIS, whole_query(peers.postgis_labels(table, eps, 10)), calls)
    for label, source in (("a table", table), ("a query", replace(table, name=f"SELECT * FROM {table}"))):
        query = whole_query(call("dbscan", source, eps=eps, min_points=10))
        ours = bench.brief(f"dbscan of {label}", query, calls)
        yield at_most(ours, theirs, 2)
        yield agree("as many rows in clusters", ours.value == theirs.value)


def _with_columns(bench: Bench) -> Timing:
    table = bench.table(bench.data.blobs(1_000_000))
    return bench.algorithm("dbscan", table, label="bigint key, columns", **ARGUMENTS)


@case("uuid-key", "Blobs, 1 M rows with a uuid key in random order, eps 50, min_points 10", key_type="uuid")
@case("text-key", "The same with that key as text", key_type="text")
def other_key(bench: Bench, key_type: str) -> Rows:
    table = bench.scratch.rekeyed(bench.table(bench.data.blobs(1_000_000)), key_type)
    ours = bench.algorithm("dbscan", table, label=f"{key_type} key", **ARGUMENTS)
    yield at_most(ours, _with_columns(bench), 1.8)


@case("array-features", "Blobs, 1 M rows as float8[], eps 50, min_points 10")
def array_features(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000), "array")
    yield at_most(bench.algorithm("dbscan", table, label="float8[]", **ARGUMENTS), _with_columns(bench), 1.3)


@case("join-back", "Blobs, 1 M rows joined to their labels, eps 50, min_points 10")
def join_back(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000))
    query, warm_up = (
        whole_query(f"{table} JOIN {call('dbscan', source, **ARGUMENTS)} USING (id)")
        for source in (table, head(table))
    )
    yield at_most(bench.sql("joined back", query, warm_up=warm_up), _with_columns(bench), 2)
