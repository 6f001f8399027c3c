"""Many small partitions, where the fixed cost of each outweighs the clustering."""

from functools import partial
from typing import Any

from pgclust.bench import Bench, Rows, at_most, beside, case, peers
from pgclust.bench.datasets import GROUP_ROWS, PointSet, small_groups
from pgclust.bench.results import Timing
from pgclust.bench.session import whole_query

PARTITIONS = 10_000
DBSCAN: dict[str, Any] = {"eps": 1.5, "min_points": 4}
# Each with the partitions that it gets, which for the slow ones are fewer, so that the case ends in two minutes.
OTHERS: tuple[tuple[str, dict[str, Any], int], ...] = (
    ("single_linkage", {"distance": 1.5}, PARTITIONS),
    ("single_linkage", {"k": 2}, PARTITIONS),
    ("dbclasd", {}, PARTITIONS),
    ("birch", {"k": 2}, 1000),
    ("clarans", {"k": 2}, 1000),
    ("clique", {}, 1000),
    ("gaussian_mixture", {"k": 2}, 1000),
    ("grid_cluster", {}, 1000),
    ("neural_gas", {}, 1000),
    ("optics", {}, 1000),
    ("som", {}, 1000),
    ("sting", {}, 1000),
    ("wavecluster", {}, 1000),
    ("denclue", {}, 200),
)


def _timed(
    bench: Bench, data: PointSet, function: str, arguments: dict[str, Any], once: bool = False
) -> Timing:
    given = "".join(f", {name} {value}" for name, value in arguments.items())
    label = f"{function}{given}, {-(-data.rows // GROUP_ROWS):,} partitions"
    return bench.algorithm(
        function, bench.table(data), label=label, once=once, partition_by="part", **arguments
    )


@case("small-partitions", "10,000 partitions of 20 rows in two dimensions")
def small_partitions(bench: Bench) -> Rows:
    data = small_groups(bench.data.scaled(PARTITIONS * GROUP_ROWS))
    timed = partial(_timed, bench, data)
    yield at_most(timed("kmeans", {"k": 2}), timed("dbscan", DBSCAN), 5)
    yield at_most(timed("hdbscan", {}), timed("dbscan", DBSCAN), 5)

    for function, arguments, partitions in OTHERS:
        timed = partial(_timed, bench, small_groups(bench.data.scaled(partitions * GROUP_ROWS)))
        yield beside(timed(function, arguments, once=True), timed("dbscan", DBSCAN))

    table = bench.table(data, "geometry")
    window = f"(SELECT id, ST_ClusterKMeans(geom, 2) OVER (PARTITION BY part) AS cluster FROM {table}) AS c"
    ours = bench.algorithm("kmeans", table, label="kmeans on a geometry, k 2", k=2, partition_by="part")
    yield beside(ours, bench.sql("ST_ClusterKMeans", whole_query(window), warm_up=peers.LOAD_POSTGIS))
