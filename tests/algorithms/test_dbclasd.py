"""DBCLASD on uniform clusters whose shapes and densities are known."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from pgclust_engine.algorithms import dbclasd
from pgclust_engine.algorithms.dbclasd import growth
from pgclust_engine.common.contract import Dataset
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.errors import LimitExceeded


def fit(points, job, metric=Metric.euclidean):
    return dbclasd.cluster(Dataset(Space(points, metric)), None, job)


def shapes(seed):
    """A square of density 30, a rectangle of 5.7 that shares a side with it, a ring of 24, a bar of 8, and noise."""
    random = np.random.default_rng(seed)
    angles, radii = random.uniform(0, 2 * np.pi, 1500), np.sqrt(random.uniform(16, 36, (1500, 1)))
    parts = [
        random.uniform((0, 0), (10, 10), (3000, 2)),
        random.uniform((10, 0), (24, 10), (800, 2)),
        np.column_stack([np.cos(angles), np.sin(angles)]) * radii + (10, 25),
        random.uniform((0, 36), (30, 39), (720, 2)),
        random.uniform(-5, 45, (250, 2)),
    ]
    return np.vstack(parts), np.repeat([0, 1, 2, 3, -1], [len(part) for part in parts])


@pytest.mark.parametrize("seed", range(6))
def test_uniform_clusters_of_differing_shape_and_density(job, seed):
    points, truth = shapes(seed)
    result = fit(points, job)
    assert adjusted_rand_score(truth, result.labels) > 0.95
    table = result.tables["clusters"]()
    assert sorted(table["density"]) == pytest.approx([5.7, 8, 24, 30], rel=0.25)
    assert table["n"].sum() == np.count_nonzero(result.labels >= 0)
    assert (table["retried"] > 0).all()


@pytest.mark.parametrize("dims", [1, 2, 3, 4])
def test_a_uniform_box_is_one_cluster(job, dims):
    for seed in range(4):
        labels = fit(np.random.default_rng(seed).random((3000, dims)), job).labels
        assert len(set(labels) - {-1}) == 1
        assert np.mean(labels < 0) < 0.02


def test_a_lattice_is_uniform_enough(job):
    square = np.indices((20, 20)).reshape(2, -1).T * 1.0
    labels = fit(np.vstack([square, square * 3 + 100]), job).labels
    assert adjusted_rand_score(np.arange(800) // 400, labels) == 1


def test_the_statistic_is_pearsons():
    random = np.random.default_rng(0)
    volumes = random.exponential(np.repeat([1, 6], 200))
    edges = np.array([0.3, 1, 2, 4, 8, np.inf])
    counts = np.histogram(volumes, [0, *edges])[0]
    expected = 400 * np.diff(stats.expon.cdf([0, *edges], scale=volumes.mean()))
    ours = growth._chi_squared(counts, edges, 400, volumes.sum())
    assert ours * growth._INFLATION == pytest.approx(stats.chisquare(counts, expected).statistic)
    assert stats.chi2.ppf(0.999, 4) == pytest.approx(growth.CRITICAL, abs=0.01)


def test_the_test_alone_ends_a_cluster_whose_density_changes(job):
    """Every row is within reach of the next, and the second half has nearest neighbours that are far nearer."""
    rows = (np.arange(2000)[:, None] + np.arange(1, 17)) % 2000
    volumes = np.ones((2000, 16))

    def first_size(scale):
        volumes[:, 0] = np.random.default_rng(0).exponential(np.repeat([1, scale], 1000))
        near = growth.Neighbours(rows, volumes, np.full(2000, 10.0), 2, 10.0)
        return growth.grow(near, np.arange(2000), job).sizes[0]

    assert first_size(1) == 2000
    assert 1000 <= first_size(0.01) < 1200


def test_copies_and_row_order_change_nothing(job):
    points, _ = shapes(0)
    rows = np.random.default_rng(0).permutation(np.r_[: len(points), :500, [7] * 1000])
    assert adjusted_rand_score(fit(points, job).labels[rows], fit(points[rows], job).labels) == 1


@pytest.mark.parametrize("metric", [Metric.haversine, Metric.geodesic])
def test_clusters_on_the_globe(job, metric):
    points, truth = shapes(1)
    degrees = points * (0.02, 0.01) + (179.9, 60)
    degrees[:, 0] = (degrees[:, 0] + 180) % 360 - 180
    assert adjusted_rand_score(truth, fit(degrees, job, metric).labels) > 0.95


def test_fewer_than_thirty_rows_are_noise(job):
    assert set(fit(np.random.default_rng(0).random((29, 2)), job).labels) == {-1}


def test_too_many_dimensions_are_refused(job):
    with pytest.raises(LimitExceeded, match="at most 4 dimensions, not 5"):
        fit(np.zeros((3, 5)), job)
