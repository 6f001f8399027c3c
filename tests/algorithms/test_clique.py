from itertools import combinations, product

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

from grids import blobs, dataset, labelled, lumpy
from pgclust_engine.algorithms.clique import Parameters, cluster, search
from pgclust_engine.algorithms.clique.descriptions import cover
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Host, Job


def clusters_of(result):
    subspaces = result.tables["clusters"]()["subspace"]
    return {
        (tuple(int(name[1:]) for name in names), frozenset(result.rows[result.labels == label].tolist()))
        for label, names in enumerate(subspaces)
    }


def test_clusters_are_those_of_counting_every_unit_of_every_subspace(job):
    rng = np.random.default_rng(4)
    for _ in range(30):
        dims, intervals, density = int(rng.integers(1, 6)), int(rng.integers(2, 9)), rng.uniform(0.005, 0.2)
        points, weights = lumpy(rng, dims, 120), rng.integers(0, 4, 120).astype(float)
        cells = ((points - points.min(axis=0)) / (np.ptp(points, axis=0) * 1.0001) * intervals).astype(int)
        expected = set()
        for axes in (axes for size in range(dims) for axes in combinations(range(dims), size + 1)):
            grid, units = np.zeros((intervals,) * len(axes)), tuple(cells[:, axes].T)
            np.add.at(grid, units, weights)
            found, count = ndimage.label(grid >= density * weights.sum())
            expected |= {
                (axes, frozenset(np.flatnonzero(found[units] == n + 1).tolist())) for n in range(count)
            }

        result = cluster(dataset(points, weights), Parameters(intervals, density), job)

        assert clusters_of(result) == expected
        clustered = {row for _, rows in expected for row in rows}
        assert result.rows[result.labels < 0].tolist() == sorted(set(range(120)) - clustered)
        some = cluster(dataset(points, weights), Parameters(intervals, density, 2, 3), job)
        assert clusters_of(some) == {found for found in expected if 2 <= len(found[0]) <= 3}


@pytest.mark.parametrize(
    ("name", "intervals", "density", "sizes"),
    [("simple", 20, 0.1, [200, 200, 216, 400]), ("overlapping", 6, 0.2, [255, 409, 458, 458, 480])],
)
def test_elkis_sizes(name, intervals, density, sizes, shared_data, job):
    points = labelled(shared_data, f"elki_subspace_{name}")[0]
    labels = cluster(dataset(points), Parameters(intervals, density), job).labels
    assert sorted(np.bincount(labels[labels >= 0])) == sizes


def test_the_defaults_find_planted_subspaces_and_no_uniform_feature(job):
    rng = np.random.default_rng(5)
    points = rng.uniform(size=(6000, 30))
    points[:2000, [3, 7, 20]] = rng.normal(0.35, 0.02, (2000, 3))
    points[2000:4000, [7, 11]] = rng.normal(0.75, 0.02, (2000, 2))
    found = dict(clusters_of(cluster(dataset(points), Parameters(), job)))
    assert [axes for axes in found if len(axes) > 2] == [(3, 7, 20)]
    assert {axis for axes in found for axis in axes} == {3, 7, 11, 20}
    assert len(found[3, 7, 20] ^ set(range(2000))) < 150
    assert len(found[7, 11] ^ set(range(2000, 4000))) < 150


@pytest.mark.parametrize(("rows", "dims", "whole"), [(1000, 2, False), (2000, 3, False), (20_000, 2, True)])
def test_the_defaults_find_blobs_in_the_whole_space(rows, dims, whole, job):
    points, truth = blobs(rows, dims, 4)
    result = cluster(dataset(points.round() if whole else points), Parameters(min_dimensions=dims), job)
    assert adjusted_rand_score(truth, result.labels) > 0.9


def test_a_cover_is_exact_and_has_no_spare_region(job):
    rng = np.random.default_rng(6)
    for dims in [1, 2, 3] * 10:
        units = np.argwhere(rng.random((6,) * dims) < 0.8)
        regions = [set(product(*region)) for region in cover(units, job)]
        assert set().union(*regions) == set(map(tuple, units.tolist()))
        assert all(region - set().union(*regions[:n], *regions[n + 1 :]) for n, region in enumerate(regions))
    assert cover(np.argwhere(np.ones((4, 5))), job) == [[range(4), range(5)]]


@pytest.mark.parametrize(
    ("bound", "limit"),
    [("MAX_SUBSPACES", 100), ("MAX_UNITS", 200), ("MAX_VISITS", 10_000), ("MAX_CANDIDATES", 20)],
)
def test_past_a_bound_it_stops_with_a_notice_or_refuses_the_dimensions_asked_for(bound, limit, monkeypatch):
    monkeypatch.setattr(search, bound, limit)
    data, notices, host = dataset(np.repeat([[0] * 10, [1] * 10], 20, axis=0)), [], Host()
    host.notice = lambda message, *_: notices.append(message)
    with Job(host=host) as job:
        reached = int(cluster(data, Parameters(), job).measures["dimensions"].max())
        assert f"stopped after subspaces of {reached} dimensions" in notices[0]
        with pytest.raises(LimitExceeded, match=f"more than {limit} .* to reach {reached + 1} dimensions"):
            cluster(data, Parameters(max_dimensions=10), job)
