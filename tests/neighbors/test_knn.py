"""Core distances and nearest rows against brute force."""

import numpy as np
import pytest

import hierarchies
import oracles
from pgclust_engine.neighbors.density import weight_units
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.knn import core_distances, k_nearest
from pgclust_engine.neighbors.space import Metric, Space


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_core_distances_and_lists_equal_brute_force(metric, job):
    on_globe = Metric[metric].in_metres
    for seed in range(6 if metric == "geodesic" else 40):
        data, eps, matrix = hierarchies.hard_dataset(seed, metric)
        rng = np.random.default_rng(seed)
        groups = np.sort(rng.integers(0, 1 + seed % 3, len(data)))
        starts = np.append(np.unique(groups, return_index=True)[1], len(data))
        matrix = np.where(groups[:, None] == groups, matrix, np.inf)
        k, radius = int(rng.choice([1, 2, 5, 12])), eps if seed % 5 == 0 else np.inf
        rows = rng.integers(0, len(data), 9) if seed % 2 else None
        asked = slice(None) if rows is None else rows
        tolerance = {"rtol": 1e-7 * on_globe, "atol": 1e-6 * on_globe + 1e-15 * (metric == "cosine")}

        cores = core_distances(
            data.space, weight_units(data.weights, k), job, starts=starts, radius=radius, rows=rows
        )
        expected = hierarchies.core_distances(matrix, k, data.weights, radius)[asked]
        np.testing.assert_allclose(cores, expected, **tolerance, err_msg=str(seed))

        near, gaps = k_nearest(data.space, k, job, starts=starts, radius=radius, rows=rows)
        padded = np.pad(np.where(matrix <= radius, matrix, np.inf), ((0, 0), (0, k)), constant_values=np.inf)
        order = np.argsort(padded[asked], kind="stable")[:, :k]
        np.testing.assert_allclose(gaps, np.take_along_axis(padded[asked], order, 1), **tolerance)
        np.testing.assert_allclose(gaps, np.take_along_axis(padded[asked], near, 1), **tolerance)
        if Metric[metric].is_flat:
            assert (near == np.where(np.isinf(gaps), -1, order)).all(), seed


@pytest.mark.parametrize("metric", [*oracles.FLAT_METRICS, "cosine"])
def test_wide_rows_in_several_blocks(metric, job):
    points = np.random.default_rng(0).normal(size=(700, 30)).round(1).astype(np.float32)
    expected = np.sort(oracles.distances(points, metric))[:, :7]
    space = Space(points, Metric[metric])
    assert (core_distances(space, weight_units(None, 7), job) == expected[:, -1]).all()
    assert (k_nearest(space, 7, job)[1] == expected).all()


@pytest.mark.parametrize("far", [1e100, 1e250, 1.7e308])
def test_a_far_row_leaves_the_others_their_digits(far, job):
    points = np.array([[0.1], [0.3], [0.7], [far]])
    assert core_distances(Space(points), weight_units(None, 2), job)[:3].tolist() == [
        0.3 - 0.1,
        0.3 - 0.1,
        0.7 - 0.3,
    ]


def test_copies_are_searched_once(job):
    space = Space(np.repeat([[0.0, 0], [3, 4]], 100_000, axis=0))
    assert (core_distances(space, weight_units(None, 100_001), job) == 5).all()
    assert k_nearest(space, 2, job)[0][-1].tolist() == [100_000, 100_001]


def test_core_distances_at_the_end_of_the_range_of_a_float(job):
    step = 2.0**1016
    points = (np.arange(300.0)[:, None] - 150) * step
    found = core_distances(Space(points), weight_units(None, 3), job, starts=np.array([0, 300]))
    assert found.tolist() == [2 * step, *[step] * 298, 2 * step]


@pytest.mark.parametrize("count", [49_000, 50_000, 98_304])
@pytest.mark.parametrize("outlier", [0, 1e6])
def test_a_few_places_in_one_time_window_are_cut_apart_before_time_is(count, outlier, job):
    """A tree that cuts time first has every place in every node, and so prunes nothing."""
    rows = np.arange(count)
    places = np.where(rows % 5000 == 1, outlier, rows % 3)[:, None].astype(float)
    tree = build_index(Request(Space(places, times=rows * 1e6, time_eps=7 * 86400e6), Purpose.knn), job).tree
    depth_six = slice(*tree.levels[6:8])
    assert (tree.low[depth_six, 0] == tree.high[depth_six, 0]).all()
