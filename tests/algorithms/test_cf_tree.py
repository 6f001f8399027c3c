import hashlib
import struct

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pgclust_engine.algorithms.birch.lookup import Lookup
from pgclust_engine.algorithms.birch.storage import DamagedTree, deserialize, serialize
from pgclust_engine.algorithms.birch.summary import Settings
from pgclust_engine.algorithms.birch.tree import CFTree
from pgclust_engine.runtime.errors import MemoryLimit, NotSupported, OutOfRange, UserError
from pgclust_engine.runtime.job import Job


def grow(job, points, weights=None, outliers=False, **settings):
    points = np.array(points, float).reshape(len(points), -1)
    tree = CFTree(points.shape[1], Settings(**settings), job, outliers=outliers)
    tree.insert(points, weights)
    return tree


def moments(entries):
    """The count, mean and squared deviations of several entries together."""
    n, squares, means = entries[:, 0], entries[:, 1], entries[:, 2:]
    mean = np.average(means, axis=0, weights=n)
    return [n.sum(), squares.sum() + n @ np.square(means - mean).sum(axis=1), *mean]


def as_entries(points, weights=None):
    return np.column_stack(
        [np.ones(len(points)) if weights is None else weights, np.zeros(len(points)), points]
    )


def walk(nodes, node):
    """The leaf entries below a node and their depth, after checking that each entry sums up its child."""
    places = node * nodes.slots + np.arange(nodes.sizes[node])
    if nodes.children[places[0]] < 0:
        assert len(places) <= nodes.branching
        return nodes.entries[places], 0
    assert 2 <= len(places) <= max(nodes.branching, 3)
    below, depths = zip(*(walk(nodes, child) for child in nodes.children[places]), strict=True)
    assert len(set(depths)) == 1
    assert np.allclose(nodes.entries[places], [moments(entries) for entries in below])
    return np.vstack(below), depths[0] + 1


def test_far_from_the_origin_no_digits_are_lost(job):
    summary = grow(job, 1e9 + np.array([0, 0.1, 0.2, 5, 5.1, 5.2]), threshold=0.5).summary()
    assert summary.weights.tolist() == [3, 3]
    assert summary.centroids.ravel() - 1e9 == pytest.approx([0.1, 5.1], abs=1e-6)
    assert summary.radii == pytest.approx([np.std([0, 0.1, 0.2])] * 2, abs=1e-6)


@pytest.mark.parametrize("threshold", [1e-9, 0])
def test_identical_points_are_one_entry(job, threshold):
    summary = grow(job, [[0.1, 0.7]] * 20, threshold=threshold, branching=2).summary()
    assert summary.entries.tolist() == [[20, 0, 0.1, 0.7]]


def test_the_threshold_bounds_the_root_mean_square_radius(job):
    assert len(grow(job, [0, 2], threshold=1)) == 1
    assert len(grow(job, [0, 2], threshold=0.999)) == 2


@pytest.mark.parametrize("seed", range(24))
def test_a_tree_is_balanced_bounded_and_loses_nothing(job, seed):
    random = np.random.default_rng(seed)
    points = random.normal(size=(600, random.choice([1, 2, 3, 9]))).round(random.integers(0, 4))
    if seed % 3 == 0:
        points = np.sort(points, axis=0)
    weights = random.integers(0, 4, 600) / 2 if seed % 2 else None
    room = int(random.choice([1, 2, 7, 60, 1000]))
    tree = grow(job, points, weights, branching=int(random.choice([2, 3, 5, 16, 256])), max_entries=room)
    leaves, _ = walk(tree.nodes, tree.nodes.counters[0])
    assert len(leaves) == len(tree) <= room
    assert moments(leaves) == pytest.approx(moments(as_entries(points, weights)))
    assert (np.sqrt(leaves[:, 1] / leaves[:, 0]) <= tree.threshold * (1 + 1e-12)).all()
    assert deserialize(serialize(tree.summary())).entries.tolist() == tree.summary().entries.tolist()


@pytest.mark.parametrize("points", [np.arange(500), 1.5 ** np.arange(500), 0.7 ** np.arange(500)])
def test_ordered_points_make_no_tall_tree(job, points):
    nodes = grow(job, points, branching=2).nodes
    assert 5 <= walk(nodes, nodes.counters[0])[1] <= 9


def test_a_rebuild_does_not_overshoot(job):
    for dims in (2, 50):
        assert 100 <= len(grow(job, np.random.default_rng(0).random((4000, dims)), max_entries=300)) <= 300


def test_chunks_change_nothing(job):
    points = np.random.default_rng(0).normal(size=(900, 2))
    tree = grow(job, points[:1], max_entries=50)
    for chunk in np.array_split(points[1:], 37):
        tree.insert(chunk)
    assert serialize(tree.summary()) == serialize(grow(job, points, max_entries=50).summary())


def test_merging_loses_nothing(job):
    points = np.random.default_rng(0).normal(size=(900, 3))
    tree = grow(job, points[:400], max_entries=30)
    tree.merge(grow(job, points[400:], threshold=0.9, max_entries=40).summary())
    assert (tree.max_entries, tree.threshold >= 0.9) == (40, True)
    assert moments(tree.summary().entries) == pytest.approx(moments(as_entries(points)))


@pytest.mark.parametrize("scale", [1e300, 1e-300, 1.4e307])
def test_extreme_values(job, scale):
    tree = grow(job, [0], max_entries=3)
    tree.merge(
        grow(job, np.array([-12, -10, 10, 12]) * scale, max_entries=2, threshold=1.1 * scale).summary()
    )
    summary = deserialize(serialize(tree.summary()))
    assert summary.centroids.ravel() / scale == pytest.approx([-11, 11, 0])
    assert summary.radii / scale == pytest.approx([1, 1, 0])
    assert Lookup(summary).nearest([9 * scale]) == 1


def test_the_widest_points_fit_one_entry(job):
    summary = deserialize(serialize(grow(job, [[1.7e308] * 9, [-1.7e308] * 9], max_entries=1).summary()))
    assert (summary.weights.tolist(), summary.centroids.any()) == ([2], False)


def test_outliers_are_set_aside_but_not_lost(job):
    random = np.random.default_rng(0)
    points = random.permutation(np.vstack([random.normal(size=(3000, 2)), random.uniform(50, 900, (30, 2))]))
    tree = grow(job, points, outliers=True, max_entries=40)
    assert tree.threshold < grow(job, points, max_entries=40).threshold / 2
    assert len(tree.summary()) < len(tree.summary(with_outliers=True))
    assert moments(tree.summary(with_outliers=True).entries) == pytest.approx(moments(as_entries(points)))


def test_memory_and_weight_are_limited(job):
    with pytest.raises(MemoryLimit):
        grow(Job(max_memory=50_000), np.arange(5000))
    with pytest.raises(OutOfRange):
        grow(job, [1, 2], np.array([1e308, 1e308]))
    held = job.budget.held
    grow(job, np.arange(5000), max_entries=500).close()
    assert job.budget.held == held


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_lookup_is_exact_with_ties_to_the_first(job, dims):
    random = np.random.default_rng(dims)
    summary = grow(job, 2 * random.integers(0, 9, (200, dims))).summary()
    queries, lookup = random.integers(-3, 20, (300, dims)), Lookup(summary)
    expected = cdist(queries, summary.centroids).argmin(axis=1)
    assert [lookup.nearest(query) for query in queries.tolist()] == expected.tolist()


def forged(stored, offset, layout, value):
    body = bytearray(stored)
    struct.pack_into(layout, body, offset, value)
    return b"PGCF" + hashlib.sha256(body[36:]).digest() + bytes(body[36:])


@pytest.mark.parametrize(
    ("offset", "layout", "values"),
    [
        (40, "<I", [0, 1, 3, 2**32 - 1]),
        (44, "<I", [0, 1, 257]),
        (48, "<I", [0, 1, 2**31]),
        (52, "<I", [0, 1, 3, 2**32 - 1]),
        (56, "<i", [-(2**31), 700]),
        (60, "<d", [-1, np.nan, 0.1]),
        (68, "<d", [0, -1, np.nan, np.inf, 1e31]),
        (76, "<d", [-1, np.nan, np.inf, 9]),
        (84, "<d", [np.nan, -np.inf, 1e200]),
    ],
)
def test_a_forged_field_is_refused(job, offset, layout, values):
    stored = serialize(grow(job, [[0, 0], [1, 0], [9, 9]], threshold=1).summary())
    for value in values:
        with pytest.raises(DamagedTree):
            deserialize(forged(stored, offset, layout, value))


def test_damage_and_later_versions_are_refused(job):
    stored = serialize(grow(job, [0, 1, 9], threshold=1).summary())
    for place in range(len(stored)):
        for damaged in (stored[:place], stored[:place] + bytes([stored[place] ^ 1]) + stored[place + 1 :]):
            with pytest.raises(DamagedTree):
                deserialize(damaged)
    with pytest.raises(NotSupported, match="version 2"):
        deserialize(forged(stored, 36, "<I", 2))


def test_whatever_passes_the_checks_is_safe_to_use(job):
    random = np.random.default_rng(0)
    stored = serialize(grow(job, random.normal(size=(50, 2)), max_entries=4).summary())
    passed = 0
    for _ in range(600):
        try:
            summary = deserialize(forged(stored, random.integers(36, len(stored)), "B", random.integers(256)))
        except UserError:
            continue
        tree = grow(job, [[0, 0]], max_entries=1)
        tree.merge(summary)
        tree.condense(1)
        assert len(deserialize(serialize(tree.summary()))) == 1
        assert 0 <= Lookup(summary).nearest([0, 0]) < len(summary)
        passed += 1
    assert passed > 100
