"""birch(), kmeans() and the CF-tree aggregate against libraries that have their arrays in memory."""

from functools import partial
from statistics import mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust.bench import Bench, Rows, beside, call, case, faster, figure, peers
from pgclust.bench.agreement import rand_index
from pgclust.bench.database.scratch import Table
from pgclust.bench.datasets import PointSet
from pgclust.bench.results import Timing
from pgclust.bench.session import head, whole_query

K = 100
SEEDS = range(5)


def _score(data: PointSet, found: NDArray[Any]) -> float:
    """The adjusted Rand index over the rows that truly belong to a cluster."""
    members = data.labels >= 0
    return rand_index(data.labels[members], found[members])


@case("birch-betula", "birch, Blobs 1 M, k 100")
def against_betula(bench: Bench) -> Rows:
    from betula_cluster import fit_predict

    data = bench.data.blobs(1_000_000)
    table = bench.table(data)
    betula = partial(fit_predict, data.points, K)
    theirs = [bench.python("betula-cluster", partial(betula, seed=seed), once=True) for seed in SEEDS]
    yield faster(bench.algorithm("birch", table, k=K), min(theirs, key=lambda timing: timing.seconds))
    our_index = mean(_score(data, bench.clustering("birch", table, k=K, seed=seed).cluster) for seed in SEEDS)
    their_index = mean(_score(data, timing.value) for timing in theirs)
    yield figure("betula-cluster: adjusted Rand index, mean of five seeds", their_index)
    yield figure("birch: adjusted Rand index, mean of five seeds", our_index, at_least=their_index - 0.02)


@case("birch1", "birch1, k 100", name_of_set="birch1")
@case("birch2", "birch2, k 100", name_of_set="birch2")
def classic_sets(bench: Bench, name_of_set: str) -> Rows:
    data = bench.data.labelled(name_of_set)
    found = bench.clustering("birch", bench.table(data), k=K).cluster
    yield figure("adjusted Rand index", _score(data, found), at_least=0.93)


@case("kmeans-scikit-learn", "kmeans, Blobs 1 M, k 100, one start", starts=1)
@case("kmeans-scikit-learn-3", "kmeans, Blobs 1 M, k 100, three starts", starts=3)
def against_scikit_learn(bench: Bench, starts: int) -> Rows:
    from sklearn.cluster import KMeans

    data = bench.data.blobs(1_000_000)
    table = bench.table(data)
    peer = KMeans(K, n_init=starts, random_state=0)
    theirs = bench.python(peers.SCIKIT_LEARN, partial(peer.fit, data.points))
    yield faster(bench.algorithm("kmeans", table, k=K, starts=starts), theirs)
    (distances,) = bench.by_id(call("kmeans", table, k=K, starts=starts), distance=np.float64)
    ratio = np.square(distances).sum() / theirs.value.inertia_
    yield figure("cost against scikit-learn's", ratio, at_most=1.01)


@case("kmeans-postgis", "kmeans, Blobs 1 M PostGIS points, k 100")
def against_postgis(bench: Bench) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000), "geometry")
    labels = f"(SELECT id, ST_ClusterKMeans(geom, {K}) OVER () AS cluster FROM {table}) AS c"
    theirs = bench.sql("ST_ClusterKMeans", whole_query(labels), warm_up=peers.LOAD_POSTGIS)
    yield faster(bench.algorithm("kmeans", table, k=K), theirs, 3)


def _tree_query(table: Table, rows: str = "") -> str:
    return f"SELECT cf_tree(ARRAY[{table.features}], 1000) AS tree FROM {rows or table}"


def _time_tree(bench: Bench, table: Table) -> Timing:
    warm_up = _tree_query(table, f"({head(table)}) AS head")
    return bench.sql(f"cf_tree, {table.rows:,} rows", _tree_query(table), warm_up=warm_up)


@case("cf-tree-scikit-learn", "cf_tree, Blobs 1 M, threshold 1000")
def tree_against_scikit_learn(bench: Bench) -> Rows:
    from sklearn.cluster import Birch

    data = bench.data.blobs(1_000_000)
    # Without n_clusters it only builds the tree, as cf_tree does.
    peer = Birch(threshold=1000, n_clusters=None)
    theirs = bench.python("scikit-learn Birch", partial(peer.fit, data.points))
    yield faster(_time_tree(bench, bench.table(data)), theirs, 10)


@case("cf-tree-memory", "cf_tree, Blobs 10 M rows against 1 M at the same density, threshold 1000")
def tree_memory(bench: Bench) -> Rows:
    large = _time_tree(bench, bench.table(bench.data.blobs(10_000_000, same_density=True)))
    small = _time_tree(bench, bench.table(bench.data.blobs(1_000_000, same_density=True)))
    yield beside(small, large)
    ratio = large.peak_bytes / small.peak_bytes if large.peak_bytes and small.peak_bytes else None
    yield figure("peak memory against that for the smaller table", ratio, at_most=1.2)
