"""HDBSCAN* and single linkage against their definitions, DBSCAN, scikit-learn and SciPy."""

from itertools import permutations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

import hierarchies
import oracles
from hierarchies import canonical
from pgclust_engine.algorithms import dbscan, single_linkage
from pgclust_engine.algorithms.hdbscan import Parameters, cluster, prepare
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job


def blobs(count, dims=2, seed=0):
    rng = np.random.default_rng(seed)
    which = rng.integers(0, 5, count)
    return rng.uniform(0, 40, (5, dims))[which] + rng.normal(size=(count, dims)) * (0.5 + which[:, None] / 3)


def predict(model, data, parameters, job):
    return prepare(model, data, parameters, job)(data)


def assert_follows_definition(data, matrix, seed, max_eps, job):
    size, min_points, leaves, single = 2 + seed % 7, [1, 2, 3, 5, 9][seed % 5], seed % 6 == 0, seed % 11 < 3
    result = cluster(data, Parameters(size, min_points, "leaf" if leaves else "eom", single, max_eps), job)
    labels, exits, root = hierarchies.hdbscan(
        matrix, size, min_points, weights=data.weights, leaves=leaves, single=single, max_eps=max_eps
    )
    assert canonical(result.labels) == canonical(labels), seed
    table, clusters = (
        result.tables["tree"](),
        sorted(root.walk(), key=lambda c: (c is not root, -c.birth, c.rows[0])),
    )
    distances = np.nan_to_num(table["distance"], nan=np.inf).tolist()
    assert distances == [cluster.birth for cluster in clusters] + exits.tolist(), seed
    np.testing.assert_allclose(
        table["stability"][: len(clusters)], [c.stability for c in clusters], rtol=1e-6
    )
    homes = np.zeros(len(data), int)
    for number, node in enumerate(clusters):
        homes[node.rows] = number
        assert all(table["parent"][clusters.index(child)] == number for child in node.children), seed
    assert table["parent"][len(clusters) :].tolist() == homes.tolist(), seed
    finest = min([*exits[exits > 0], *(node.birth for node in clusters)])
    if (
        root.best(leaves, single) in ([], [root])
        and hierarchies.single_cluster_reach(exits, data.weights) == 0
    ):
        finest = 0
    for row, level in enumerate(exits):
        # Copies are as dense as the densest finite level.
        densest = max(exits[clusters[homes[row]].rows].min(), finest)
        score = 1 if level == np.inf else 0 if level == 0 else 1 - densest / level
        assert result.measures["outlier_score"][row] == pytest.approx(score), seed
    assert ((result.measures["probability"] > 0) == (labels >= 0)).all(), seed


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_labels_tree_and_scores_follow_the_definition(metric, job):
    for seed in range(6 if metric == "geodesic" else 24):
        data, eps, matrix = hierarchies.hard_dataset(seed, metric, 80)
        if not Metric[metric].is_flat:
            matrix = hierarchies.engine_distances(data, eps, job)
        assert_follows_definition(data, matrix, seed, 2 * eps if seed % 7 < 2 else np.inf, job)


def test_a_stream_of_pairs_follows_the_definition(job):
    for seed in range(15):
        data, eps, matrix = hierarchies.hard_dataset(seed, "chebyshev", 70)
        assert_follows_definition(hierarchies.as_shapes(data, matrix), matrix, seed, 4 * eps, job)


@pytest.mark.parametrize("metric", ["euclidean", "geodesic"])
def test_rows_that_differ_only_in_time_follow_the_definition(metric, job):
    data, matrix = hierarchies.stations(metric, job)
    assert_follows_definition(data, matrix, 3, np.inf, job)


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_a_cut_of_the_tree_equals_dbscan_on_core_rows(metric, job):
    for seed in range(5 if metric == "geodesic" else 20):
        data, eps, _ = hierarchies.hard_dataset(200 + seed, metric, 250)
        core = dbscan.cluster(data, dbscan.Parameters(eps, 3, borders=False), job).labels
        sizes = np.bincount(core + 1, data.row_weights()).round(9)[core + 1]
        ours = cluster(data, Parameters(2, 3, eps=eps), job).labels
        assert canonical(ours) == canonical(np.where(sizes >= 2, core, -1)), seed


@pytest.mark.parametrize(
    ("dims", "metric"), [(2, "euclidean"), (4, "chebyshev"), (3, "cosine"), (32, "cosine")]
)
def test_large_trees_equal_dbscan_at_tied_levels_on_any_threads(dims, metric, job):
    data = Dataset(Space(blobs(3000 if dims < 32 else 1300, dims).round(1), Metric[metric]))
    table = cluster(data, Parameters(2, 5), job).tables["tree"]()
    for eps in np.nanquantile(table["distance"], [0.3, 0.7, 0.99], method="lower").tolist():
        core = dbscan.cluster(data, dbscan.Parameters(eps, 5, borders=False), job).labels
        expected = np.where(np.bincount(core + 1)[core + 1] >= 2, core, -1)
        assert canonical(cluster(data, Parameters(2, 5, eps=eps), job).labels) == canonical(expected)
    with Job(1) as alone:
        again = cluster(data, Parameters(2, 5), alone).tables["tree"]()
    for name in ("parent", "distance", "size", "stability", "selected"):
        np.testing.assert_array_equal(table[name], again[name])


@pytest.mark.parametrize("selection", ["eom", "leaf"])
def test_scikit_learn_agrees(selection, job):
    points = blobs(900)
    # With min_points 2 no edges are tied; above it, scikit-learn gives a tied row to either side.
    for min_points in (2, 8):
        theirs = HDBSCAN(25, min_points, cluster_selection_method=selection, copy=True).fit(points)
        ours = cluster(Dataset(Space(points)), Parameters(25, min_points, selection), job)
        assert adjusted_rand_score(ours.labels, theirs.labels_) > 0.98
        if min_points == 2:
            assert canonical(ours.labels) == canonical(theirs.labels_)
            np.testing.assert_allclose(ours.measures["probability"], theirs.probabilities_)


def test_tied_edges_are_cut_together_in_every_row_order(job):
    for values in list(permutations([0.0, 1, 2, 6, 10, 11, 12]))[::41]:
        labels = cluster(Dataset(Space(np.array(values)[:, None])), Parameters(3, 2), job).labels
        assert canonical(labels[np.argsort(values)]) == [0, 0, 0, -1, 1, 1, 1]


@pytest.mark.parametrize(
    "others",
    [[0] * 10 + [1] * 10, [4] * 12, [*[800] * 10, *np.linspace(0, 1, 20)]],
    ids=["two crowds", "one crowd", "a crowd nearby and a cluster"],
)
def test_a_far_row_is_an_outlier_beside_identical_rows_too(others, job):
    result = cluster(Dataset(Space(np.array([*others, 900.0])[:, None])), Parameters(5, 5), job)
    assert result.measures["outlier_score"][-1] > 0.99
    assert result.measures["probability"][-1] < 0.01
    assert result.measures["outlier_score"][0] == 0


@pytest.mark.parametrize(
    "others", [[4.0] * 12, np.random.default_rng(0).normal(size=12)], ids=["copies", "a blob"]
)
def test_a_far_row_is_no_member_of_a_single_cluster(others, job):
    data, parameters = Dataset(Space(np.array([*others, 900])[:, None])), Parameters(7, 7, "eom", True)
    result = cluster(data, parameters, job)
    assert result.labels.tolist() == [0] * 12 + [-1]
    assert result.measures["probability"][-1] == 0
    assert HDBSCAN(7, allow_single_cluster=True, copy=True).fit_predict(data.space.features)[-1] == -1
    new = Dataset(Space(np.array([[others[0]], [900], [400]])))
    assert prepare(result.model(), new, parameters, job)(new).labels.tolist() == [0, -1, -1]


def test_whole_weights_equal_repeated_rows(job):
    points, counts = blobs(300), np.random.default_rng(1).integers(1, 5, 300)
    weighted = cluster(Dataset(Space(points), weights=counts.astype(float)), Parameters(20, 6), job)
    repeated = cluster(Dataset(Space(points.repeat(counts, axis=0))), Parameters(20, 6), job)
    assert canonical(weighted.labels.repeat(counts)) == canonical(repeated.labels)
    for name, values in weighted.measures.items():
        assert (values.repeat(counts) == repeated.measures[name]).all()


def test_copies_are_searched_once(job):
    result = cluster(Dataset(Space(np.tile([[0.0, 0], [3, 4]], (100_000, 1)))), Parameters(5, 5), job)
    assert canonical(result.labels) == [0, 1] * 100_000


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_predicting_the_fitted_rows_repeats_the_fit(metric, job):
    for seed in range(4 if metric == "geodesic" else 12):
        data, eps, _ = hierarchies.hard_dataset(300 + seed, metric)
        parameters = Parameters(4, 1 + seed % 5, eps=eps if seed % 3 == 0 else None)
        fit = cluster(data, parameters, job)
        again = predict(fit.model(), data, parameters, job)
        assert (again.labels == fit.labels).all(), seed
        for name, values in fit.measures.items():
            np.testing.assert_array_equal(again.measures[name], values, str(seed))


def test_a_new_row_joins_a_cluster_only_below_its_birth(job):
    parameters = Parameters(3, 2)
    fit = cluster(Dataset(Space(np.array([[0.0], [1], [2], [10], [11], [12]]))), parameters, job)
    new = predict(fit.model(), Dataset(Space(np.array([[1.5], [14], [-8], [-7.5], [-7.5]]))), parameters, job)
    assert new.labels.tolist() == [fit.labels[0], fit.labels[3], -1, fit.labels[0], fit.labels[0]]
    assert new.measures["probability"].tolist() == [1, 0.5, 0, 1 / 7.5, 1 / 7.5]
    assert new.measures["outlier_score"][:3].tolist() == [0, 0.5, 0.875]


@pytest.mark.parametrize("dims", [2, 30])
def test_new_rows_far_outside_the_fitted_range_are_noise(dims, job):
    points, parameters = blobs(200, dims), Parameters(10, 4)
    fit = cluster(Dataset(Space(points)), parameters, job)
    member = int(fit.measures["probability"].argmax())
    new = points[member] * np.array([[1e300], [-1e25], [1.0001]])
    labels = predict(fit.model(), Dataset(Space(new)), parameters, job).labels
    assert labels.tolist() == [-1, -1, fit.labels[member]]


def test_a_damaged_model_is_refused(job):
    data, parameters = Dataset(Space(blobs(50))), Parameters(5, 5)
    model = cluster(data, parameters, job).model()
    for name, values in model.items():
        for damaged in (values[1:], np.full(values.shape, np.nan)):
            with pytest.raises(DamagedModel):
                predict({**model, name: damaged}, data, parameters, job)


@pytest.mark.parametrize("dims", [2, 30])
def test_single_linkage_equals_scipy(dims, job):
    points = blobs(400, dims)
    data, merges = Dataset(Space(points)), linkage(points, "single")
    for k in (1, 2, 5, 60, 400):
        result = single_linkage.cluster(data, single_linkage.Parameters(k=k), job)
        assert canonical(result.labels) == canonical(fcluster(merges, k, "maxclust"))
        if distance := float(result.measures["cut_distance"][0]):
            by_distance = single_linkage.cluster(data, single_linkage.Parameters(distance), job)
            assert canonical(by_distance.labels) == canonical(result.labels)


def test_wishart_takes_the_highest_cut_with_k_clusters(job):
    for seed in range(24):
        data, _, matrix = hierarchies.hard_dataset(seed, "euclidean", 60)
        k, min_points, rows = 1 + seed % 4, 1 + seed % 5, np.arange(len(data))
        mutual = hierarchies.mutual_reachability(
            matrix, hierarchies.core_distances(matrix, min_points, data.weights)
        )
        cuts = []
        for level in [*hierarchies.single_link_levels(mutual), 0]:
            parts = hierarchies.components(mutual <= level, rows)
            if len(parts) > k and cuts:
                break
            cuts.append(parts)
            if len(parts) >= k:
                break
        expected = np.full(len(data), -1)
        for number, part in enumerate(max(cuts, key=len)):
            expected[part] = number
        result = single_linkage.cluster(data, single_linkage.Parameters(k=k, min_points=min_points), job)
        assert canonical(result.labels) == canonical(expected), seed
