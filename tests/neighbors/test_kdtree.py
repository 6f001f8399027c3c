"""The bound on a tree's size, from which DBSCAN's memory is known before it runs."""

import numpy as np
import pytest

import oracles
from pgclust_engine.neighbors.kdtree import LEAF_ROWS, build_tree, nearest
from pgclust_engine.neighbors.space import Metric, Space


def outliers(count, dims):
    """Each cut at the mean parts only one or two of these rows from the others."""
    steps = np.arange(count)[::-1]
    return np.eye(dims)[steps % dims] * 1000.0 ** (steps // dims)[:, None]


@pytest.mark.parametrize("cell_side", [0.0, 0.7])
@pytest.mark.parametrize(("size", "dims"), [(40, 1), (64, 1), (100, 2), (150, 8)])
@pytest.mark.parametrize("partitions", [1, 50])
def test_outliers_do_not_multiply_the_nodes(size, dims, partitions, cell_side, job):
    points = np.tile(outliers(size, dims), (partitions, 1))
    spec, starts = Space(points, Metric.chebyshev).distance_spec(1.0), np.arange(partitions + 1) * size
    most = len(points) / 4 + partitions
    assert (
        len(build_tree(points, spec, job, starts=starts, cell_side=cell_side, leaf_rows=LEAF_ROWS).left)
        > most
    )
    tree = build_tree(points, spec, job, starts=starts, cell_side=cell_side)
    assert len(tree.left) <= most
    assert (tree.end - tree.start)[tree.left < 0].max() <= LEAF_ROWS

    queries = points[:size] * 1.5
    distances = oracles.distances(np.vstack([queries, points[:size]]), "chebyshev")[:size, size:]
    np.testing.assert_equal(
        nearest(tree, spec, queries, job), (distances.argmin(axis=1), distances.min(axis=1))
    )


def test_the_bound_holds_for_any_mix_of_partitions(job):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        sizes = rng.choice([0, 1, 33, 34, 47, 65, 66, 300, 2000], rng.integers(1, 6))
        points = rng.choice([-1, 1], (sizes.sum(), 2)) * 10.0 ** rng.uniform(
            0, rng.choice([30, 300]), (sizes.sum(), 2)
        )
        starts = np.append(0, np.cumsum(sizes))
        tree = build_tree(
            points, Space(points).distance_spec(1.0), job, starts=starts, cell_side=seed % 2 * 0.7
        )
        assert len(tree.left) <= len(points) / 4 + len(sizes), seed


@pytest.mark.parametrize("cell_side", [0.0, 0.01])
def test_ordinary_rows_keep_their_cuts(cell_side, job):
    points = np.random.default_rng(0).lognormal(size=(50_000, 3))
    spec = Space(points).distance_spec(1.0)
    free = build_tree(points, spec, job, cell_side=cell_side, leaf_rows=LEAF_ROWS)
    np.testing.assert_equal(build_tree(points, spec, job, cell_side=cell_side), free)
