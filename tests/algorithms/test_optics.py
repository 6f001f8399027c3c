"""OPTICS against its definition, against DBSCAN and against scikit-learn."""

import numpy as np
import pytest
from sklearn.cluster import OPTICS, cluster_optics_xi

import hierarchies
import oracles
from hierarchies import canonical
from pgclust_engine.algorithms import dbscan
from pgclust_engine.algorithms.optics import Parameters, cluster
from pgclust_engine.common.contract import CORE, Dataset
from pgclust_engine.common.hierarchy import sparse_graph
from pgclust_engine.neighbors.density import weight_units
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job


def plot_of(result):
    order = np.argsort(result.measures["visit_order"])
    reach, cores = (
        np.nan_to_num(result.measures[name], nan=np.inf) for name in ("reachability", "core_distance")
    )
    return order, reach, cores


def assert_follows_definition(data, matrix, min_points, max_eps, job, note):
    result = cluster(data, Parameters(min_points, max_eps, xi=0.1), job)
    cores = hierarchies.core_distances(matrix, min_points, data.weights, max_eps)
    order, reach, predecessor = hierarchies.optics(matrix, cores, max_eps)
    for ours, expected in zip(plot_of(result), (order, reach, cores), strict=True):
        assert ours.tolist() == expected.tolist(), note
    if data.weights is None and 2 <= min_points <= len(data):
        with np.errstate(divide="ignore", over="ignore"):
            labels, _ = cluster_optics_xi(
                reachability=reach, predecessor=predecessor, ordering=order, min_samples=min_points, xi=0.1
            )
        assert canonical(result.labels) == canonical(labels), note


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_order_reachability_and_valleys_follow_the_definition(metric, job):
    for seed in range(6 if metric == "geodesic" else 48):
        data, eps, matrix = hierarchies.hard_dataset(seed, metric, 200)
        if not Metric[metric].is_flat:
            matrix = hierarchies.engine_distances(data, eps, job)
        assert_follows_definition(
            data, matrix, [1, 2, 3, 5, 9][seed % 5], eps if seed % 7 < 3 else np.inf, job, seed
        )


@pytest.mark.parametrize(("dims", "max_eps"), [(2, np.inf), (3, 0.5), (30, np.inf), (30, 6)])
def test_deep_trees_and_a_small_cache_follow_the_definition(dims, max_eps):
    rng = np.random.default_rng(dims)
    points = (rng.normal(size=(1200, dims)) + rng.integers(0, 4, (1200, 1)) * 3).round(1)
    with Job(3, max_memory=3_000_000) as job:
        assert_follows_definition(Dataset(Space(points)), oracles.distances(points), 6, max_eps, job, dims)


@pytest.mark.parametrize("metric", ["euclidean", "geodesic"])
def test_rows_that_differ_only_in_time_follow_the_definition(metric, job):
    assert_follows_definition(*hierarchies.stations(metric, job), 5, np.inf, job, metric)


def test_a_sifted_stream_of_pairs_follows_the_definition(job, monkeypatch):
    monkeypatch.setattr(sparse_graph, "_LEAST_BATCH", 1)
    for seed in range(40):
        data, eps, matrix = hierarchies.hard_dataset(seed, "manhattan")
        assert_follows_definition(
            hierarchies.as_shapes(data, matrix), matrix, 1 + seed % 5, 4 * eps, job, seed
        )


def test_the_kept_pairs_do_not_grow_with_the_radius(job):
    join = hierarchies.MatrixJoin(oracles.distances(np.random.default_rng(0).random((600, 2))))
    index = build_index(Request(Space(np.empty((600, 0))), Purpose.knn, 2.0, join=join, shapes=True), job)
    assert len(sparse_graph.sparse_graph(index, weight_units(None, 5), job).a) < 600 * 5


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_a_cut_of_the_plot_equals_dbscan_on_core_rows(metric, job):
    for seed in range(5 if metric == "geodesic" else 20):
        data, eps, _ = hierarchies.hard_dataset(100 + seed, metric)
        order, reach, cores = plot_of(cluster(data, Parameters(3, np.inf), job))
        levels = reach[(reach > 0) & (reach < np.inf)]
        for level in [eps, *levels[:2]]:
            labels = np.empty(len(data), int)
            labels[order] = np.cumsum(reach[order] > level)
            expected = dbscan.cluster(data, dbscan.Parameters(float(level), 3), job)
            core = expected.kinds == CORE
            assert (core == (cores <= level)).all(), seed
            assert canonical(labels[core]) == canonical(expected.labels[core]), seed


@pytest.mark.parametrize("max_eps", [np.inf, 0.6])
def test_scikit_learn_agrees(max_eps, job):
    rng = np.random.default_rng(0)
    # Whole numbers, since scikit-learn rounds reachabilities, which would break ties in another way.
    points = (
        (rng.normal(size=(300, 2)) * rng.choice([0.3, 1], (300, 1)) + rng.integers(0, 3, (300, 1)) * 4) * 1e4
    ).round()
    theirs = OPTICS(min_samples=8, max_eps=max_eps * 1e4, metric="manhattan", min_cluster_size=20).fit(points)
    result = cluster(
        Dataset(Space(points, Metric.manhattan)),
        Parameters(8, max_eps * 1e4, xi=0.05, min_cluster_size=20),
        job,
    )
    order, reach, cores = plot_of(result)
    assert order.tolist() == theirs.ordering_.tolist()
    np.testing.assert_allclose([reach, cores], [theirs.reachability_, theirs.core_distances_])
    assert canonical(result.labels) == canonical(theirs.labels_)
    assert result.labels.max() >= 2


def test_copies_are_searched_once(job):
    points = np.tile([[0.0, 0], [3, 4]], (100_000, 1))
    order, reach, _ = plot_of(cluster(Dataset(Space(points)), Parameters(5, np.inf), job))
    assert (order == np.arange(200_000).reshape(-1, 2).T.ravel()).all()
    assert reach[:4].tolist() == [np.inf, 5, 0, 0]
