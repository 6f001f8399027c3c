"""dbscan() on the globe, on embeddings, on polygons and in partitions."""

import numpy as np

from pgclust.bench import Bench, Rows, at_most, beside, case, faster, peers
from pgclust.bench.agreement import compare, compare_counts
from pgclust.bench.datasets import PolygonSet, from_arrays

EARTH_RADIUS = 6371008.7714


@case("geonames", "GeoNames, haversine and geodesic, 10 km, min_points 5")
def geonames(bench: Bench) -> Rows:
    data = bench.data.geonames()
    table = bench.table(data)
    radians = np.radians(data.points[:, ::-1])
    theirs = peers.scikit_learn(bench, radians, 10_000 / EARTH_RADIUS, 5, metric="haversine")
    for metric in ("haversine", "geodesic"):
        ours = bench.algorithm(
            "dbscan", table, label=f"dbscan {metric}", eps=10_000, min_points=5, metric=metric
        )
        yield faster(ours, theirs, 12)
    labels = bench.clustering("dbscan", table, eps=10_000, min_points=5, metric="haversine")
    yield compare(labels, peers.SCIKIT_LEARN, theirs.value)


@case("clinc", "CLINC embeddings as vector, cosine 0.2, min_points 5")
def clinc(bench: Bench) -> Rows:
    data = bench.data.clinc()
    table = bench.table(data, "vector")
    ours = bench.algorithm("dbscan", table, eps=0.2, min_points=5, metric="cosine")
    theirs = peers.scikit_learn(bench, data.points.astype(np.float32), 0.2, 5, metric="cosine")
    yield faster(ours, theirs, 2)
    labels = bench.clustering("dbscan", table, eps=0.2, min_points=5, metric="cosine")
    yield compare(labels, peers.SCIKIT_LEARN, theirs.value)


def _against_index_join(bench: Bench, shapes: PolygonSet, eps: float, min_points: int) -> Rows:
    table = bench.table(shapes, index=True)
    ours = bench.algorithm("dbscan", table, eps=eps, min_points=min_points)
    yield at_most(ours, peers.self_join(bench, table, eps), 2)
    postgis = peers.postgis(bench, table, eps, min_points)
    yield beside(ours, postgis)
    yield compare_counts(ours, postgis)


@case("counties", "US counties, eps 0.01 degrees, min_points 9")
def counties(bench: Bench) -> Rows:
    yield from _against_index_join(bench, bench.data.counties(), 0.01, 9)


@case("polygons", "100,000 small polygons, eps 20, min_points 5")
def polygons(bench: Bench) -> Rows:
    yield from _against_index_join(bench, bench.data.polygons(100_000), 20, 5)


@case(
    "partitions", "Blobs, 1 M rows in 100,000 partitions against the same rows in one, eps 200, min_points 4"
)
def partitions(bench: Bench) -> Rows:
    points = bench.data.blobs(1_000_000).points
    part = np.arange(len(points)) % (len(points) // 10)
    table = bench.table(from_arrays("parts", points, extra={"part": part}))
    whole = bench.algorithm("dbscan", table, label="unpartitioned", eps=200, min_points=4)
    parts = bench.algorithm("dbscan", table, label="partitioned", eps=200, min_points=4, partition_by="part")
    yield at_most(parts, whole, 3)
