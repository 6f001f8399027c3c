from dataclasses import replace

import numpy as np
import pytest

import oracles
from pgclust_engine.algorithms import clarans
from pgclust_engine.algorithms.clarans.sampling import leaf_sample
from pgclust_engine.algorithms.clarans.search import Sample
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Metric, Space

PARAMETERS = clarans.Parameters(k=4, num_local=2, max_neighbor=None, sample_rows=4000, seed=0)


def fit(points, job, metric="euclidean", weights=None, **changes):
    data = Dataset(Space(points, Metric[metric]), weights=weights)
    found = clarans.cluster(data, replace(PARAMETERS, **changes), job)
    return found, found.tables["medoids"]()["medoid"].values.tolist()


def cost(matrix, weights, medoids):
    return weights @ matrix[:, medoids].min(axis=1)


def best_swap(matrix, weights, medoids):
    rows = np.flatnonzero(weights)
    swapped = ([*medoids[:at], row, *medoids[at + 1 :]] for at in range(len(medoids)) for row in rows)
    return min(swapped, key=lambda choice: cost(matrix, weights, choice))


def pam_cost(matrix, weights, k):
    """Kaufman and Rousseeuw's BUILD and SWAP, with every cost summed afresh."""
    medoids = []
    for _ in range(k):
        medoids.append(min(np.flatnonzero(weights), key=lambda row: cost(matrix, weights, [*medoids, row])))
    while cost(matrix, weights, better := best_swap(matrix, weights, medoids)) < cost(
        matrix, weights, medoids
    ):
        medoids = better
    return cost(matrix, weights, medoids)


@pytest.mark.parametrize("metric", oracles.METRICS)
@pytest.mark.parametrize("k", [1, 2, 5])
def test_no_swap_helps_and_pam_does_no_better(job, metric, k):
    random = np.random.default_rng(k)
    points = random.uniform(-60, 60, (45, 2))
    weights = random.integers(0, 4, 45) * 0.5 if k == 2 else np.ones(45)
    matrix = oracles.distances(points, metric)
    for num_local in (1, 20):
        found, medoids = fit(points, job, metric, weights, k=k, num_local=num_local)
        ours = cost(matrix, weights, medoids)
        assert len(set(medoids)) == k
        assert weights[medoids].all()
        assert (found.labels == matrix[:, medoids].argmin(axis=1)).all()
        assert found.measures["distance"] == pytest.approx(matrix[:, medoids].min(axis=1))
        assert ours <= cost(matrix, weights, best_swap(matrix, weights, medoids)) * (1 + 1e-9)
    assert ours <= pam_cost(matrix, weights, k) * (1 + 1e-9)


def test_more_search_gives_a_lower_cost(job):
    points = np.random.default_rng(0).uniform(size=(500, 2))
    costs = [
        fit(points, job, k=12, num_local=num_local, max_neighbor=max_neighbor)[0].measures["distance"].sum()
        for num_local, max_neighbor in ((1, 1), (10, 1), (10, 500))
    ]
    assert costs[0] > costs[1] > costs[2]


def test_the_sample_has_about_its_size_and_all_the_weight(job):
    random = np.random.default_rng(0)
    space, weights = Space(random.normal(size=(20_000, 3))), random.random(20_000)
    rows, masses = leaf_sample(
        Sample(space.distance_spec(), space.features, weights), np.arange(20_000), 500, job
    )
    assert 400 < len(set(rows.tolist())) == len(rows) < 600
    assert masses.sum() == pytest.approx(weights.sum())


def test_a_sample_costs_little_and_keeps_a_small_distant_group(job):
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(size=(size, 2)) + at for size, at in ((2000, 0), (900, 9), (25, 400))])
    (sampled, _), (whole, _) = (fit(points, job, k=3, sample_rows=rows) for rows in (200, 4000))
    assert sorted(np.bincount(sampled.labels)) == [25, 900, 2000]
    assert sampled.measures["distance"].sum() < 1.02 * whole.measures["distance"].sum()


def test_there_are_k_medoids_whenever_there_are_k_distinct_rows(job):
    points = np.array([0.0] * 1000 + [1, 2, 3])[:, None]
    for k, count in ((4, 4), (6, 4)):
        found, medoids = fit(points, job, k=k, sample_rows=k)
        assert len(medoids) == count
        assert not found.measures["distance"].any()


@pytest.mark.parametrize(("metric", "medoid"), [("geodesic", [0.0, 91.0]), ("cosine", [0.0, 0.0])])
def test_a_medoid_outside_the_space_is_damage(job, metric, medoid):
    model = {"labels": np.array([0]), "centres": np.array([medoid])}
    with pytest.raises(DamagedModel):
        clarans.predict(model, Dataset(Space(np.ones((1, 2)), Metric[metric])), PARAMETERS, job)
