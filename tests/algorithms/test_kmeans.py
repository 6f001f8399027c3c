import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from pgclust_engine.algorithms import kmeans
from pgclust_engine.common.centres.lloyd import Problem, iterate
from pgclust_engine.common.centres.nearest import nearest_centres
from pgclust_engine.common.centres.search import Search, find_centres
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job


def column(*values):
    return np.array(values, float)[:, None]


def blobs(rows, dims, count, seed=0):
    random = np.random.default_rng(seed)
    return random.uniform(0, 40, (count, dims))[random.integers(count, size=rows)] + random.normal(
        size=(rows, dims)
    )


@pytest.mark.parametrize("dims", [1, 2, 3, 8])
def test_bounds_change_nothing_in_lloyds_iteration(job, dims):
    points = blobs(700, dims, 5, dims)
    weights = np.random.default_rng(0).random(700)
    ours = iterate(Problem(points, weights), points[:9].copy(), 300, 0, job)
    theirs = KMeans(9, init=points[:9], n_init=1, tol=0).fit(points, sample_weight=weights)
    assert ours.converged
    assert ours.assignment.labels.tolist() == theirs.labels_.tolist()
    assert ours.assignment.centres == pytest.approx(theirs.cluster_centers_)
    assert ours.cost == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("seed", range(12))
def test_every_row_has_its_nearest_centre_and_every_centre_a_row(job, seed):
    random = np.random.default_rng(seed)
    points = random.integers(0, 6, (random.integers(1, 300), random.integers(1, 5))).astype(float)
    k = int(random.integers(1, 20))
    centres, labels, distances, _ = find_centres(points, None, Search(k, seed=seed), job)
    gaps = cdist(points, centres)
    assert len(centres) == len(set(labels)) == min(k, len(np.unique(points, axis=0)))
    assert distances == pytest.approx(gaps.min(axis=1))
    assert distances == pytest.approx(gaps[np.arange(len(points)), labels])
    assert nearest_centres(points, centres, job)[0].tolist() == labels.tolist()


def test_one_start_is_as_good_as_ten_plain_ones(job):
    points = blobs(3000, 2, 40) * [1, 3]
    cost = np.square(find_centres(points, None, Search(40, starts=1), job).distances).sum()
    assert cost <= 1.01 * KMeans(40, n_init=10, random_state=0).fit(points).inertia_


def test_a_sample_keeps_rare_rows_and_ignores_the_thread_count(job):
    points = np.vstack([blobs(120_000, 2, 30), [[1e6, 0], [0, -1e6]]])
    found = find_centres(points, None, Search(32, starts=1), job)
    assert np.bincount(found.labels)[found.labels[-2:]].tolist() == [1, 1]
    with Job(threads=1) as single:
        assert (
            find_centres(points, None, Search(32, starts=1), single).centres.tolist()
            == found.centres.tolist()
        )


def test_rare_values_among_many_copies_get_their_own_clusters(job):
    points = np.zeros((50_000, 1))
    points[[7, 20_000, 49_999]] = column(1, 2, 3)
    assert sorted(find_centres(points, None, Search(6), job).centres.ravel()) == [0, 1, 2, 3]


def test_an_empty_cluster_is_repaired(job):
    solution = iterate(Problem(column(0, 1, 10, 11, 20, 21), np.ones(6)), column(5, 1e3, 2e3), 50, 0, job)
    assert solution.converged
    assert sorted(solution.assignment.centres.ravel()) == [0.5, 10.5, 20.5]


@pytest.mark.parametrize(("scale", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e15), (1.4e307, 0)])
def test_extreme_values(job, scale, offset):
    found = find_centres(column(-12, -10, 10, 12) * scale + offset, None, Search(2), job)
    assert sorted((found.centres.ravel() - offset) / scale) == pytest.approx([-11, 11])
    assert found.distances / scale == pytest.approx([1, 1, 1, 1])


def test_a_huge_row_does_not_blur_the_others(job):
    found = find_centres(column(0, 2, 10, 12, 1e200), None, Search(3), job)
    assert sorted(found.centres.ravel()) == [1, 11, 1e200]


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_weights_pull_and_zero_weights_do_not(job, scale):
    found = find_centres(column(0, 4, 100, 1000), np.array([3, 1, 1, 0.0]) * scale, Search(2), job)
    assert found.centres[found.labels].ravel() == pytest.approx([1, 1, 100, 100])


def test_without_any_weight_every_row_counts_once(job):
    assert find_centres(column(0, 4), np.zeros(2), Search(1), job).centres.tolist() == [[2]]


def test_cosine_ignores_length(job):
    random = np.random.default_rng(0)
    vectors = blobs(200, 5, 3) - 20
    data = Dataset(Space(vectors * 10.0 ** random.integers(-200, 200, (200, 1)), Metric.cosine))
    found = kmeans.cluster(data, Search(3), job)
    centres = found.model()["centres"]
    assert np.linalg.norm(centres, axis=1) == pytest.approx(1)
    assert found.measures["distance"] == pytest.approx(cdist(vectors, centres, "cosine").min(axis=1))
    assert kmeans.predict(found.model(), data, Search(3), job).labels.tolist() == found.labels.tolist()


@pytest.mark.parametrize(("vectors", "k"), [([[1, 1], [3, 3], [7, 7]], 3), ([[1, 0], [-1, 0]], 1)])
def test_cosine_with_equal_or_cancelling_directions(job, vectors, k):
    found = kmeans.cluster(Dataset(Space(np.array(vectors, float), Metric.cosine)), Search(k), job)
    assert not found.labels.any()
    assert np.linalg.norm(found.model()["centres"]) == pytest.approx(1)


def test_an_index_finds_the_same_centres(job):
    points, centres = blobs(500, 3, 4), blobs(1500, 3, 4, seed=1)
    labels, distances = nearest_centres(points, centres, job, may_index=True)
    assert labels.tolist() == cdist(points, centres).argmin(axis=1).tolist()
    assert distances == pytest.approx(cdist(points, centres).min(axis=1))


@pytest.mark.parametrize("centres", [np.zeros((2, 2)), np.zeros((1, 1)), column(0, np.nan)])
def test_a_damaged_model_is_refused(job, centres):
    with pytest.raises(DamagedModel):
        kmeans.predict(
            {"labels": np.arange(2), "centres": centres}, Dataset(Space(column(1))), Search(2), job
        )
