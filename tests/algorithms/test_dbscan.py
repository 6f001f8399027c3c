"""The in-memory methods against the brute-force oracle, with bounds checks on."""

import numpy as np
import pytest

import oracles
from pgclust_engine.algorithms.dbscan import Parameters, cluster
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

METHODS = ("auto", "scan", "grid", "kdtree")
KINDS = ("noise", "core", "border")


def run(data, job, *parameters, **named):
    result = cluster(data, Parameters(*parameters, **named), job)
    numbers = cluster_numbers(result.labels, data.weights, job)[result.labels].tolist()
    return [
        (None if number < 0 else number, KINDS[kind])
        for number, kind in zip(numbers, result.kinds, strict=True)
    ]


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_every_method_equals_the_oracle(metric, job):
    for seed in range(12 if metric == "geodesic" else 80):
        rng = np.random.default_rng(seed)
        points, eps, matrix = oracles.hard_input(rng, metric)
        min_points, borders = int(rng.choice([1, 2, 3, 5, 12])), bool(rng.random() < 0.8)
        expected = oracles.dbscan(matrix, eps, min_points, borders=borders)
        data = Dataset(Space(points, Metric[metric]))
        for method in METHODS:
            assert run(data, job, eps, min_points, method, borders=borders) == expected, (seed, method)


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_weights_time_and_partitions_equal_the_oracle(metric, job):
    for seed in range(8 if metric == "geodesic" else 40):
        rng = np.random.default_rng(1000 + seed)
        points, eps, matrix = oracles.hard_input(rng, metric, 150)
        count = len(points)
        weights = rng.choice([0, 0.1, 0.3, 0.7, 1, 2.5], count) if seed % 2 else None
        times = rng.integers(0, 8, count) * 86400e6 if seed % 3 else None
        groups = np.sort(rng.integers(0, 1 + seed % 5, count))
        allowed = groups[:, None] == groups
        if times is not None:
            allowed &= abs(times[:, None] - times) <= 2 * 86400e6
        starts = np.append(np.unique(groups, return_index=True)[1], count)
        data = Dataset(Space(points, Metric[metric], times, 2 * 86400e6), weights=weights, starts=starts)
        expected = oracles.dbscan(matrix, eps, 3, weights=weights, allowed=allowed)
        for method in METHODS:
            assert run(data, job, eps, 3, method) == expected, (seed, method)


@pytest.mark.parametrize(("dims", "eps"), [(1, 0.01), (2, 0.12), (3, 0.3), (5, 0.9), (32, 5.9)])
@pytest.mark.parametrize("threads", [1, 3])
def test_many_tiles_and_deep_trees_equal_the_oracle(dims, eps, threads):
    points = np.random.default_rng(dims).normal(size=(1500, dims)).round(2).astype(np.float32)
    expected = oracles.dbscan(oracles.distances(points), eps, 8)
    assert {kind for _, kind in expected} == set(KINDS)
    with Job(threads) as job:
        for method in METHODS:
            assert run(Dataset(Space(points)), job, eps, 8, method) == expected, method


def test_a_full_pair_buffer_reads_the_stream_again(job):
    points = np.random.default_rng(0).normal(size=(900, 2)) + np.arange(900)[:, None] % 2 * 2.5
    expected = oracles.dbscan(oracles.distances(points), 1.0, 170)
    assert run(Dataset(Space(points)), job, 1.0, 170, "scan") == expected
    assert {cluster for cluster, _ in expected} == {0, 1, None}


@pytest.mark.parametrize("metric", oracles.FLAT_METRICS)
def test_rho_stays_between_the_exact_results(metric, job):
    def together(result, rows):
        labels = np.array([result[row][0] for row in rows])
        return labels[:, None] == labels

    approximated = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        dims = int(rng.integers(1, 5))
        points = rng.normal(size=(12, dims)).repeat(40, axis=0) + rng.normal(size=(480, dims)) * 0.03
        matrix, rho = oracles.distances(points, metric), float(rng.choice([0.01, 0.5, 2]))
        tight, loose = oracles.dbscan(matrix, 0.5, 4), oracles.dbscan(matrix, 0.5 * (1 + rho), 4)
        result = run(Dataset(Space(points, Metric[metric])), job, 0.5, 4, "grid", rho)
        assert [kind for _, kind in result] == [kind for _, kind in tight]
        cores = [row for row, (_, kind) in enumerate(tight) if kind == "core"]
        assert (together(tight, cores) <= together(result, cores)).all()
        assert (together(result, cores) <= together(loose, cores)).all()
        approximated += result != tight
    assert approximated > 0


def test_exponentially_spaced_rows_do_not_overflow_the_tree(job):
    points = np.kron(np.eye(3), 2.0 ** np.arange(-900, 900, 4)[:, None])
    expected = oracles.dbscan(oracles.distances(points, "chebyshev"), 1.0, 3)
    assert run(Dataset(Space(points, Metric.chebyshev)), job, 1.0, 3, "kdtree") == expected
