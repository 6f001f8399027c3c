"""Small partitions are clustered together, and each must get the result that it has alone, by either route."""

import time

import numpy as np
import pytest

import hierarchies
import oracles
from hierarchies import canonical
from in_process import parameters_of
from pgclust_engine.algorithms import find_algorithm, hdbscan
from pgclust_engine.common.centres import search
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.hierarchy import forests
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.partitions import Wanted, combine, run_algorithm
from pgclust_engine.runtime.job import Host, Job


def partitioned(sizes, metric="euclidean", weighted=False, dims=2):
    """Rows with ties and copies. Two partitions lie at the ends of the range of a float."""
    random, starts = np.random.default_rng(0), np.cumsum([0, *sizes])
    points = (random.normal(size=(starts[-1], dims)) + 6 * random.integers(1, 4, (starts[-1], 1))).round(1)
    if not Metric[metric].in_metres:
        points[starts[1] : starts[2]] *= 1e300
        points[starts[2] : starts[3]] *= 1e-300
    weights = random.integers(0, 4, starts[-1]) / 2 if weighted else None
    return Dataset(Space(points, Metric[metric]), weights=weights, starts=starts)


def run(name, data, job, wanted=None, **given):
    return run_algorithm(find_algorithm(name), data, parameters_of(name, **given), wanted or Wanted(), job)


def assert_same(ours, rows, theirs):
    assert canonical(ours.labels[rows]) == canonical(theirs.labels)
    for name, values in theirs.measures.items():
        np.testing.assert_array_equal(ours.measures[name][rows], values)


class Notices(Host):
    def __init__(self):
        self.messages = []

    def notice(self, message, detail, hint):
        self.messages.append(message)


@pytest.mark.parametrize(
    ("name", "metric", "weighted", "given"),
    [
        ("kmeans", "euclidean", False, {"k": 3}),
        ("kmeans", "cosine", True, {"k": 9, "seed": 5}),
        ("hdbscan", "euclidean", False, {}),
        ("hdbscan", "cosine", True, {"min_cluster_size": 3, "allow_single_cluster": True}),
        ("hdbscan", "geodesic", False, {"max_eps": 2e5, "eps": 1e5}),
        ("single_linkage", "euclidean", True, {"distance": 0.5, "min_points": 2}),
    ],
)
def test_each_partition_has_the_result_that_it_has_alone(job, name, metric, weighted, given):
    data = partitioned([20, 30, 25, 1, 2, 700, 3, 140, *[20] * 40], metric, weighted)
    parts = run(name, data, job, **given)
    assert len(parts) <= 3
    whole, clusters = combine(parts), 0
    with Job(threads=1) as single:
        for number in range(len(data.starts) - 1):
            alone = combine(run(name, data.partition(number), single, **given))
            assert_same(whole, slice(*data.starts[number : number + 2]), alone)
            clusters += len(set(alone.labels) - {-1})
    assert len(set(whole.labels) - {-1}) == clusters


@pytest.mark.parametrize(("name", "given"), [("kmeans", {"k": 2}), ("hdbscan", {})])
def test_a_small_budget_changes_the_groups_but_not_the_result(job, name, given):
    data = partitioned([20] * 100 + [300] + [20] * 50)
    with Job(threads=2, max_memory=2**20) as tight:
        parts = run(name, data, tight, **given)
    assert len(parts) > 3
    assert_same(combine(parts), slice(None), combine(run(name, data, job, **given)))


@pytest.mark.parametrize("wanted", [Wanted("centres"), Wanted(model=True)])
def test_tables_and_models_have_a_part_for_each_partition(job, wanted):
    assert [part.first_row for part in run("kmeans", partitioned([5] * 3), job, wanted, k=2)] == [0, 5, 10]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("kmeans", {"k": 3}, "fewer distinct rows"),
        ("kmeans", {"k": 8, "max_iterations": 1, "tolerance": 0}, "stopped at max_iterations"),
        ("hdbscan", {"min_cluster_size": 2}, "never split"),
    ],
)
def test_one_partition_of_a_group_is_enough_for_a_notice(name, given, message):
    with Job(host=Notices()) as job:
        run(name, partitioned([500, 30, 30, 2, 30]), job, **given)
    assert sum(message in sent for sent in job.host.messages) == 1


@pytest.mark.parametrize("seed", range(24))
def test_kmeans_gives_the_same_digits_compiled_as_in_python(job, monkeypatch, seed):
    random = np.random.default_rng(seed)
    rows, dims = [7, 40, 300, 1100][seed % 4], [1, 2, 9, 140, 3][seed % 5]
    points = random.normal(size=(rows, dims)).round(seed % 3) + 0.25
    weights = random.integers(0, 3, rows) / 3 if seed % 2 else None
    metric = Metric.cosine if seed % 7 < 2 else Metric.euclidean
    data = Dataset(Space(points * [1, 1, 1e200][seed % 3], metric), weights=weights)
    given = {"k": int(random.integers(1, 20)), "seed": seed, "tolerance": 1e-5 * (seed % 5 > 0)}
    compiled = combine(run("kmeans", data, job, **given))
    monkeypatch.setattr(search, "small_rows", lambda *_: 0)
    assert_same(compiled, slice(None), combine(run("kmeans", data, job, **given)))


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_all_pairs_give_the_hierarchy_that_an_index_gives(job, monkeypatch, metric):
    for seed in range(24):
        data, eps, _ = hierarchies.hard_dataset(seed, metric, 30 if metric == "geodesic" else 80)
        max_eps = 2 * eps if seed % 7 < 2 else np.inf
        parameters = hdbscan.Parameters(2 + seed % 7, [1, 2, 3, 5, 9][seed % 5], max_eps=max_eps)
        from_pairs = hdbscan.cluster(data, parameters, job)
        with monkeypatch.context() as patch:
            patch.setattr(forests, "small_rows", lambda *_: 0)
            assert_same(from_pairs, slice(None), hdbscan.cluster(data, parameters, job))


@pytest.mark.parametrize(
    ("name", "metric", "given"),
    [("kmeans", "euclidean", {"k": 10, "starts": 1000}), ("hdbscan", "geodesic", {"min_points": 400})],
)
def test_a_long_group_can_be_cancelled_even_inside_brief(job, name, metric, given):
    class Impatient(Host):
        def poll(self, done):
            if time.monotonic() > deadline:
                raise TimeoutError

    run(name, partitioned([3] * 3, metric), job, **given)
    data, deadline = partitioned([500] * 100, metric), time.monotonic() + 0.1
    with Job(2, host=Impatient()) as cancelled, cancelled.brief(True), pytest.raises(TimeoutError):
        run(name, data, cancelled, **given)
    assert time.monotonic() < deadline + 0.5
