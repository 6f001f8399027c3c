from dataclasses import replace

import numpy as np
import pytest
from minisom import MiniSom
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from pgclust_engine.algorithms import neural_gas, som
from pgclust_engine.algorithms.neural_gas.growth import Rules, grow
from pgclust_engine.common.centres import network
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.errors import LimitExceeded

PARAMETERS = {
    som: som.Parameters(width=None, height=None, k=None, epochs=30, radius=0.3, seed=0),
    neural_gas: neural_gas.Parameters(None, Rules(100, 50, 0.2, 0.006), seed=0),
}
both = pytest.mark.parametrize("module", PARAMETERS, ids=["som", "neural_gas"])


def fit(module, points, job, metric=Metric.euclidean, weights=None, **changes):
    data = Dataset(Space(np.ascontiguousarray(points, np.float64), metric), weights=weights)
    found = module.cluster(data, replace(PARAMETERS[module], **changes), job)
    columns = {**found.tables["units"](), **found.tables["edges"]()}
    return found, {name: getattr(column, "values", column) for name, column in columns.items()}


def blobs(rows, dims, count=4, seed=0):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % count
    return random.normal(size=(rows, dims)) + 20 * labels[:, None] * random.choice([-1, 1], dims), labels


def linked_rings():
    random = np.random.default_rng(0)
    ring, angle = np.arange(1000) % 2, random.uniform(0, 2 * np.pi, 1000)
    points = np.column_stack([np.cos(angle) + ring, np.sin(angle) * (1 - ring), np.sin(angle) * ring])
    return points + random.normal(size=(1000, 3)) * 0.05, ring


@both
@pytest.mark.parametrize("metric", [Metric.euclidean, Metric.cosine])
def test_the_tables_describe_the_labels(job, module, metric):
    points = blobs(400, 3)[0]
    found, table = fit(module, points, job, metric)
    gaps, units = cdist(points, table["centre"], metric.name), found.measures["unit"].astype(int)
    assert found.measures["distance"] == pytest.approx(gaps.min(axis=1), abs=1e-12)
    assert found.measures["distance"] == pytest.approx(gaps[np.arange(400), units], abs=1e-12)
    assert (found.labels == table["cluster"][units]).all()
    assert (table["n"] == np.bincount(units, minlength=len(table["n"]))).all()
    lengths = cdist(table["centre"], table["centre"], metric.name)[table["unit_a"], table["unit_b"]]
    assert table["length"] == pytest.approx(lengths, abs=1e-12)
    unit = table["unit_a"][0]
    touching = (table["unit_a"] == unit) | (table["unit_b"] == unit)
    assert table["spacing"][unit] == pytest.approx(lengths[touching].mean())


@both
@pytest.mark.parametrize("rows", [600, 40_000])
def test_rows_without_weight_draw_no_units(job, module, rows):
    points, labels = blobs(rows, 2, count=2)
    small = {"width": 4, "height": 3} if module is som else {"max_units": 12}
    _, table = fit(module, points, job, weights=(labels == 0) * 1.0, **small)
    assert np.abs(table["centre"]).max() < 4


@both
def test_a_damaged_model_is_refused(job, module):
    points = blobs(200, 2)[0]
    model = dict(fit(module, points, job)[0].model())
    for name in model:
        with pytest.raises(DamagedModel):
            network.predict(model | {name: model[name][:1]}, Dataset(Space(points)), None, job)


@pytest.mark.parametrize(
    "points",
    [np.random.default_rng(0).uniform(size=(1000, 2)), blobs(1000, 6)[0], linked_rings()[0]],
    ids=["square", "blobs", "rings"],
)
def test_a_map_quantizes_as_well_as_minisom(job, points):
    theirs = MiniSom(8, 6, points.shape[1], sigma=1, random_seed=0)
    theirs.pca_weights_init(points)
    theirs.train(points, 5000, random_order=True)
    found, _ = fit(som, points, job, width=8, height=6)
    assert found.measures["distance"].mean() < 1.03 * theirs.quantization_error(points)


def test_a_grid_unfolds_over_a_rectangle(job):
    points = np.random.default_rng(0).uniform(size=(3000, 2)) * [2, 1]
    _, table = fit(som, points, job, width=10, height=5)
    grid = table["centre"].reshape(5, 10, 2)
    assert (np.diff(grid[:, :, 0], axis=1) > 0).all()
    assert (np.diff(grid[:, :, 1], axis=0) > 0).all()
    steps = [
        np.abs(table[axis][table["unit_a"]] - table[axis][table["unit_b"]]) for axis in ("grid_x", "grid_y")
    ]
    assert (steps[0] + steps[1]).tolist() == [1] * (9 * 5 + 10 * 4)


@pytest.mark.parametrize("shape", [{"width": 12, "height": 1}, {"width": 1, "height": 12}])
def test_a_line_follows_an_arc_in_order(job, shape):
    angle = np.linspace(0.1, 3, 500)
    found, _ = fit(som, np.column_stack([np.cos(angle), np.sin(angle)]), job, **shape)
    steps = np.diff(found.measures["unit"])
    assert steps[steps != 0].tolist() in ([1] * 11, [-1] * 11)


def test_the_default_map_takes_the_shape_of_the_rows(job):
    points = np.column_stack(np.divmod(np.arange(400), 20))
    for stretch, shape in (([1, 1], (10, 10)), ([1, 9], (20, 5)), ([1, 0], (100, 1))):
        _, table = fit(som, points * stretch, job)
        assert (table["grid_x"].max() + 1, table["grid_y"].max() + 1) == shape


def test_k_groups_the_units(job):
    points, labels = blobs(800, 3)
    assert adjusted_rand_score(labels, fit(som, points, job, k=4)[0].labels) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_gas_parts_linked_rings_and_its_components_are_the_clusters(job, seed):
    points, ring = linked_rings()
    found, table = fit(neural_gas, points, job, seed=seed)
    assert adjusted_rand_score(ring, found.labels) == 1
    count = len(table["unit"])
    graph = coo_array((table["length"], (table["unit_a"], table["unit_b"])), (count, count))
    assert adjusted_rand_score(connected_components(graph, directed=False)[1], table["cluster"]) == 1


@pytest.mark.parametrize("name", ["fcps_chainlink", "fcps_hepta"])
def test_the_gas_finds_the_published_classes(job, shared_data, name):
    rows = np.loadtxt(shared_data / "labelled" / f"{name}.csv", delimiter=",", skiprows=1)
    assert adjusted_rand_score(rows[:, -1], fit(neural_gas, rows[:, :-1], job)[0].labels) == 1


@pytest.mark.parametrize(
    ("rows", "dims"), [(12, 2), (60, 2), (400, 1), (400, 2), (5000, 1), (5000, 2), (2000, 30)]
)
def test_the_gas_neither_splits_nor_joins_plain_blobs(job, rows, dims):
    points, labels = blobs(rows, dims)
    assert adjusted_rand_score(labels, fit(neural_gas, points, job)[0].labels) == 1


def test_growth_alone_spreads_the_units_over_the_rows(job):
    points = np.random.default_rng(0).uniform(size=(4000, 2))
    units = grow(network.Training(Dataset(Space(points)), 0, job), 100, PARAMETERS[neural_gas].rules, job)
    assert len(units) == 100
    # A square lattice of 100 has a mean distance of 0.038, and 100 random places have 0.05.
    assert cdist(points, units).min(axis=1).mean() < 0.043


@pytest.mark.parametrize(
    "rules", [Rules(1, 1, 1.0, 1.0), Rules(200, 10**9, 0.0, 0.0), Rules(300, 10**9, 0.2, 0.0)]
)
def test_extreme_rules_keep_the_network_in_bounds(job, rules):
    points = np.random.default_rng(0).normal(size=(3000, 60))
    found, table = fit(neural_gas, points, job, max_units=60, rules=rules)
    assert np.isfinite(table["centre"]).all()
    assert found.measures["distance"] == pytest.approx(cdist(points, table["centre"]).min(axis=1))


def test_a_cloud_in_many_dimensions_stays_whole(job):
    points = np.random.default_rng(0).uniform(size=(12_000, 50))
    assert len(set(fit(neural_gas, points, job)[0].labels.tolist())) == 1


def test_a_lower_max_age_cuts_a_thin_bridge(job):
    random = np.random.default_rng(0)
    bridge = np.column_stack([np.linspace(1, 2, 30), np.full(30, 0.5)])
    points = np.vstack([random.random((2000, 2)), random.random((2000, 2)) + np.array([2, 0]), bridge])
    for max_age, joined in ((1000, True), (10, False)):
        labels = fit(neural_gas, points, job, max_units=40, rules=Rules(100, max_age, 0.2, 0.006))[0].labels
        assert (np.median(labels[:2000]) == np.median(labels[2000:4000])) == joined


def test_too_many_units_for_the_dimensions_are_refused(job):
    with pytest.raises(LimitExceeded, match="at most 8000 units, not 10000"):
        fit(som, np.eye(5, 1000), job, width=100, height=100)
