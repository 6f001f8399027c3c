"""hdbscan() and optics() against their peers on arrays in memory."""

import numpy as np

from pgclust.bench import Bench, Rows, agree, beside, call, case, faster, figure
from pgclust.bench.agreement import rand_index


@case("hdbscan-geonames", "hdbscan, GeoNames degrees, min_cluster_size 50, min_points 10")
def hdbscan(bench: Bench) -> Rows:
    from fast_hdbscan import HDBSCAN

    data = bench.data.geonames()
    table, points = bench.table(data), data.points
    ours = bench.algorithm("hdbscan", table, min_cluster_size=50, min_points=10, metric="euclidean")
    # Its min_samples does not count the row itself.
    peer = HDBSCAN(min_cluster_size=50, min_samples=9)
    peer.fit(points)  # compiles its kernels
    theirs = bench.python("fast_hdbscan", lambda: peer.fit_predict(points))
    yield faster(ours, theirs, 1.5)
    found = bench.clustering("hdbscan", table, min_cluster_size=50, min_points=10, metric="euclidean")
    yield figure("adjusted Rand index against fast_hdbscan", rand_index(found.cluster, theirs.value))


@case("hdbscan-embeddings", "hdbscan, CLINC embeddings, cosine, min_cluster_size 25, min_points 5")
def hdbscan_embeddings(bench: Bench) -> Rows:
    table = bench.table(bench.data.clinc(), "array")
    ours = bench.algorithm("hdbscan", table, min_cluster_size=25, min_points=5, metric="cosine", once=True)
    yield beside(ours, bench.algorithm("dbscan", table, eps=0.2, min_points=5, metric="cosine", once=True))


@case("optics", "optics, Blobs 20,000, min_points 10, max_eps 2000")
def optics(bench: Bench) -> Rows:
    from sklearn.cluster import OPTICS

    data = bench.data.blobs(20_000)
    table, points = bench.table(data), data.points
    ours = bench.algorithm("optics", table, min_points=10, max_eps=2000)
    theirs = bench.python("scikit-learn", lambda: OPTICS(min_samples=10, max_eps=2000).fit(points), once=True)
    yield faster(ours, theirs, 100)
    source = f"""(SELECT id, coalesce(core_distance, 'Infinity') AS core
                  FROM {call("optics", table, min_points=10, max_eps=2000)}) AS ordered"""
    (cores,) = bench.by_id(source, core=np.float64)
    yield agree("scikit-learn: core distances", bool(np.allclose(cores, theirs.value.core_distances_)))


@case("optics-million", "optics, Blobs 1 M, min_points 10, max_eps 200", rows=1_000_000, max_eps=200)
@case("optics-unbounded", "optics, Blobs 100,000, min_points 10, no max_eps", rows=100_000, max_eps=None)
def optics_in_default_memory(bench: Bench, rows: int, max_eps: float | None) -> Rows:
    table = bench.table(bench.data.blobs(rows))
    ours = bench.algorithm("optics", table, min_points=10, max_eps=max_eps, once=True)
    yield beside(ours, bench.algorithm("dbscan", table, eps=200, min_points=10))
    peak = None if ours.peak_bytes is None else ours.peak_bytes / 2**20
    yield figure("peak memory", peak, at_most=2048, unit="MB")
