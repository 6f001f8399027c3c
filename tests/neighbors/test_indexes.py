"""Every index gives brute force's answer to every question, and so does one that only lists neighbours."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import hierarchies
import oracles
from pgclust_engine.algorithms import hdbscan, optics
from pgclust_engine.common.contract import Dataset
from pgclust_engine.neighbors import indexes
from pgclust_engine.neighbors.density import DensityRules, weight_units
from pgclust_engine.neighbors.index import Index, Purpose, Request, new_rows
from pgclust_engine.neighbors.indexes.products import ProductIndex
from pgclust_engine.neighbors.space import Metric, Space

METRICS = ("euclidean", "manhattan", "chebyshev")


class BareIndex(Index):
    """The least that a new index has to write."""

    method = "bare"

    def neighbours(self, queries):
        everything = np.vstack([queries.space.features[queries.rows], self.space.features[self.rows]])
        near = oracles.distances(everything, self.space.metric.name) <= self.radius
        partitions = np.searchsorted(self.starts, self.rows, "right") - 1
        count = len(queries.rows)
        a, b = np.nonzero(near[:count, count:] & (queries.partitions[:, None] == partitions))
        for batch in np.array_split(np.random.default_rng(0).permutation(len(a)), 3):
            yield a[batch], self.rows[b[batch]]


EVERY_INDEX = pytest.mark.parametrize("kind", [*indexes.INDEXES, BareIndex], ids=lambda kind: kind.__name__)


def lattice(seed):
    """A request over rows full of ties, their partitions, and their distances, infinite across partitions."""
    rng = np.random.default_rng(seed)
    count, metric = int(rng.integers(5, 150)), METRICS[seed % 3]
    points = rng.integers(0, 6, (count, int(rng.integers(1, 4)))).astype(float)
    partitions = np.sort(rng.choice([0, 2, 3][: 1 + seed % 4], count))
    matrix = np.where(partitions[:, None] == partitions, oracles.distances(points, metric), np.inf)
    request = Request(
        Space(points, Metric[metric]),
        list(Purpose)[seed // 3 % 3],
        float(rng.integers(1, 3)),
        np.searchsorted(partitions, np.arange(partitions[-1] + 2)),
        join=hierarchies.MatrixJoin(matrix),
    )
    return request, partitions, matrix


def listed(pairs):
    return sorted(pair for a, b in pairs for pair in zip(a.tolist(), b.tolist(), strict=True))


@EVERY_INDEX
def test_questions_about_own_and_new_rows(kind, job):
    for seed in range(27):
        request, partitions, matrix = lattice(seed)
        rng, count = np.random.default_rng(seed), len(matrix)
        is_member = (rng.random(count) < 0.7) | (np.arange(count) == 0)
        index = kind(replace(request, members=np.flatnonzero(is_member)), job)
        near = np.where(is_member & (matrix <= request.radius), matrix, np.inf)
        # A self-join cannot see new rows.
        is_own = kind.method == "gist" or seed % 2
        queries = index.own(np.arange(count)) if is_own else new_rows(replace(request.space), partitions)

        assert listed(index.neighbours(queries)) == listed([np.nonzero(near < np.inf)]), seed
        some = is_member & (np.arange(count) % 5 != 1)
        expected = np.nonzero(np.triu(near < np.inf, 1) & some & some[:, None])
        assert listed(index.pairs(np.flatnonzero(some))) == listed([expected]), seed

        order = np.argsort(near, kind="stable")[:, :4]
        distances = np.take_along_axis(near, order, 1)
        rows = np.where(distances < np.inf, order, -1)
        np.testing.assert_equal(index.k_nearest(4, queries), (rows, distances))
        np.testing.assert_equal(index.nearest(queries), (rows[:, 0], distances[:, 0]))
        labels = rng.integers(0, 3, count)
        assert (index.nearest_labels(queries, labels) == np.append(labels, -1)[rows[:, 0]]).all(), seed

        weights = rng.choice([0, 0.5, 1, 2], count) if seed % 4 else None
        units, totals = weight_units(weights, 4), np.zeros(count, np.int64)
        cores = hierarchies.core_distances(near, 4, weights)
        assert (index.core_distances(units, queries) == cores).all(), seed
        index.add_weight_within(units, queries, totals)
        assert ((totals >= units.need) == (cores < np.inf)).all(), seed


@EVERY_INDEX
def test_density_with_rows_that_are_known_to_be_core(kind, job):
    for seed in range(12):
        request, _, matrix = lattice(seed)
        known = request.space.features[:, 0] == 2
        found = kind(request, job).density(DensityRules(weight_units(None, 9), known_core=known))
        near = matrix <= request.radius
        core = known | (near.sum(axis=1) >= 9)
        _, components = connected_components(near & core & core[:, None])
        to_core = np.where(near & core, matrix, np.inf)
        expected = np.where(to_core.min(axis=1) < np.inf, components[to_core.argmin(axis=1)], -1)
        assert (found.core == core).all(), seed
        assert hierarchies.canonical(found.component) == hierarchies.canonical(expected), seed


def test_one_line_in_the_table_gives_the_hierarchies_a_new_index(job, monkeypatch):
    data = Dataset(Space(np.random.default_rng(0).normal(size=(200, 2)).round(1)))

    def results():
        ordered = optics.cluster(data, optics.Parameters(5, np.inf), job)
        clustered = hdbscan.cluster(data, hdbscan.Parameters(5, 5), job)
        return ordered.measures, hierarchies.canonical(clustered.labels), clustered.measures

    expected = results()
    monkeypatch.setattr(indexes, "INDEXES", (BareIndex,))
    assert isinstance(indexes.build_index(Request(data.space, Purpose.knn), job), BareIndex)
    np.testing.assert_equal(results(), expected)


@pytest.mark.parametrize(
    ("dims", "metric", "purpose", "method", "expected"),
    [
        (3, "euclidean", "density", "auto", "GridIndex"),
        (3, "euclidean", "knn", "auto", "KDTreeIndex"),
        (23, "cosine", "density", "auto", "KDTreeIndex"),
        (23, "cosine", "density", "scan", "ScanIndex"),
        (24, "cosine", "density", "auto", "ProductIndex"),
        (24, "cosine", "density", "scan", "ProductIndex"),
        (24, "cosine", "density", "grid", "GridIndex"),
        (24, "euclidean", "range", "auto", "ProductIndex"),
        (24, "manhattan", "range", "auto", "KDTreeIndex"),
        (24, "manhattan", "knn", "auto", "ProductIndex"),
    ],
)
def test_the_choice(dims, metric, purpose, method, expected, job):
    request = Request(Space(np.tile(np.eye(dims), (100, 1)), Metric[metric]), Purpose[purpose], 1.0)
    assert type(indexes.build_index(request, job, method)).__name__ == expected


@pytest.mark.parametrize(("purpose", "expected"), [("density", "FewRowsIndex"), ("knn", "KDTreeIndex")])
def test_the_choice_for_few_rows(purpose, expected, job):
    request = Request(Space(np.eye(3), Metric.euclidean), Purpose[purpose], 1.0)
    assert type(indexes.build_index(request, job)).__name__ == expected


@pytest.mark.parametrize("metric", [*oracles.FLAT_METRICS, "cosine"])
@pytest.mark.parametrize(("scale", "far"), [(1, 1), (1e-30, 1), (1e30, 1), (1, 1e9), (1, 1e60)])
def test_float32_estimates_decide_no_pair_that_is_near_the_radius(metric, scale, far, job):
    """Pairs lie on both sides of the radius within a float32's last digit, and some rows are far from the centre."""
    rng = np.random.default_rng(0)
    points = (rng.integers(1, 3, (300, 30)) + rng.normal(size=(300, 30)) * 1e-9) * scale
    points[::7] *= far
    points[-5:] = points[:5]
    matrix = oracles.distances(points, metric)
    ordinary = np.sort(matrix[1])
    for radius in (0.0, ordinary[20] / 2 + ordinary[21] / 2):
        index = ProductIndex(Request(Space(points, Metric[metric]), Purpose.density, radius), job)
        assert listed(index.pairs(index.rows)) == listed([np.nonzero(np.triu(matrix <= radius, 1))])
