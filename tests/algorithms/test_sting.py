import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

from grids import blobs, dataset, groups, lumpy
from pgclust_engine.algorithms.sting import Parameters, cluster, predict
from pgclust_engine.common.contract import BORDER, CORE, NOISE


def test_it_is_dbscan_on_the_centres_of_the_cells_whatever_is_pruned(job):
    rng = np.random.default_rng(2)
    for _ in range(60):
        dims = int(rng.integers(1, 7))
        points, size = lumpy(rng, dims, 200), rng.uniform(0.1, 0.3) * dims
        radius, need = rng.uniform(1, 6 if dims < 4 else 2.5), int(rng.integers(1, 15))
        weights = rng.integers(0, 3, 200).astype(float)
        cells = np.floor((points - points.min(axis=0)) / size)
        squares = np.square(cells[:, None] - cells).sum(axis=2)
        near = squares <= radius**2
        core = near @ weights >= need

        result = cluster(dataset(points, weights), Parameters(radius * size, need, size), job)

        assert (result.kinds == np.select([core, near[:, core].any(axis=1)], [CORE, BORDER], NOISE)).all()
        assert groups(result.labels[core]) == groups(connected_components(near[core][:, core])[1])
        for row in np.flatnonzero(result.kinds == BORDER):
            assert result.labels[row] in result.labels[core & (squares[row] == squares[row, core].min())]


def test_it_approaches_dbscan_as_cells_shrink(job):
    points = blobs(3000, 2, 6, 0.3)[0]
    exact = DBSCAN(0.6, min_samples=8).fit(points)
    core = np.isin(np.arange(len(points)), exact.core_sample_indices_)
    results = [cluster(dataset(points), Parameters(0.6, 8, 0.6 / cells), job) for cells in (2, 16, 1000)]
    wrong = [np.count_nonzero((result.kinds == CORE) != core) for result in results]
    assert wrong[0] > wrong[1] > wrong[2]
    assert wrong[2] <= 2
    assert adjusted_rand_score(exact.labels_, results[2].labels) > 0.995


def test_every_cell_has_the_statistics_of_its_rows_and_only_children_of_relevant_cells_are_examined(job):
    points = blobs(400, 2, 3, 0.1)[0] + 1e9
    weights = np.random.default_rng(0).uniform(0.5, 2, 400)
    table = cluster(dataset(points, weights), Parameters(1, 10), job).tables["cells"]()
    column = {name: getattr(values, "values", values) for name, values in table.items()}
    for cell, parent in enumerate(column["parent"]):
        rows = ((points >= column["lower"][cell]) & (points < column["upper"][cell])).all(axis=1)
        inside = points[rows] - 1e9
        mean = np.average(inside, 0, weights[rows])
        assert (column["n"][cell], column["weight"][cell]) == (rows.sum(), pytest.approx(weights[rows].sum()))
        np.testing.assert_allclose(column["mean"][cell] - 1e9, mean, atol=1e-6)
        deviation = np.sqrt(np.average((inside - mean) ** 2, 0, weights[rows]))
        np.testing.assert_allclose(column["deviation"][cell], deviation, atol=1e-9)
        assert (column["minimum"][cell] == points[rows].min(axis=0)).all()
        assert (column["maximum"][cell] == points[rows].max(axis=0)).all()
        assert column["examined"][cell] == (parent is None or column["relevant"][parent])
        assert parent is None or column["level"][parent] == column["level"][cell] - 1
    assert column["n"][0] == 400
    assert 20 < np.count_nonzero(~column["examined"]) < len(column["n"]) / 2


def test_a_cell_knows_the_kind_of_each_features_distribution(job):
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(size=900), rng.uniform(size=900), rng.exponential(size=900)])
    table = cluster(dataset(points), Parameters(1, 5), job).tables["cells"]()
    assert table["distribution"][0].tolist() == ["normal", "uniform", "none"]
    assert table["distribution"][table["n"].argmin()].tolist() == [None] * 3


def test_small_regions_are_dropped_and_new_rows_beyond_the_fitted_ones_can_be_borders(job):
    data = dataset([0, 1, 2, 3, 20, 20])
    assert groups(cluster(data, Parameters(2, 2), job).labels) == {frozenset(range(4)), frozenset([4, 5])}
    fit = cluster(data, Parameters(2, 2, min_cells=2), job)
    assert fit.labels.tolist() == [0, 0, 0, 0, -1, -1]
    new = predict(fit.model(), dataset([-2.5, -1.5, 0.5, 5.5, 6.5, 1e300]), Parameters(), job)
    assert new.kinds.tolist() == [NOISE, BORDER, CORE, BORDER, NOISE, NOISE]
