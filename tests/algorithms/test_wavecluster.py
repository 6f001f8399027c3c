import numpy as np
import pytest
import pywt
from scipy import ndimage

from grids import blobs, dataset, groups, lumpy
from pgclust_engine.algorithms.wavecluster import Parameters, cluster


@pytest.mark.parametrize(("wavelet", "name", "centre"), [("haar", "haar", 1), ("cdf22", "bior2.2", -1.5)])
def test_coefficients_and_components_are_those_of_pywavelets_on_a_dense_grid(wavelet, name, centre, job):
    rng = np.random.default_rng(1)
    for _ in range(40):
        dims, level = int(rng.integers(1, 5)), int(rng.integers(0, 4))
        points, size = lumpy(rng, dims, 300), rng.uniform(0.1, 0.4) * dims
        weights = rng.integers(0, 4, 300).astype(float) if rng.random() < 0.5 else None
        threshold = rng.uniform(0.3, 6)
        position = (points - points.min(axis=0)) / size
        grid = np.zeros(position.max(axis=0).astype(int) + 1)
        np.add.at(grid, tuple(position.astype(int).T), 1 if weights is None else weights)
        for _ in range(level):
            grid = pywt.dwtn(grid, name, "zero")["a" * dims] * 2 ** (dims / 2)
            # The centre of coefficient k is at 2k + centre on the finer grid.
            position = (position - centre + 1) / 2
        components = ndimage.label(grid >= threshold, np.ones((3,) * dims))[0] - 1

        result = cluster(dataset(points, weights), Parameters(size, threshold, wavelet, level), job)

        table, ours = result.tables["cells"](), np.zeros(grid.shape)
        ours[tuple(table["cell"].T)] = table["value"]
        np.testing.assert_allclose(ours, grid, atol=1e-9)
        assert groups(table["cluster"].values) == groups(components[tuple(table["cell"].T)])
        assert groups(result.labels) == groups(components[tuple(position.astype(int).T)])


@pytest.mark.parametrize("wavelet", ["haar", "cdf22"])
@pytest.mark.parametrize("level", [1, 2, 3])
def test_cells_are_centred_on_the_rows_that_they_count(wavelet, level, job):
    points = np.random.default_rng(0).normal(size=(4000, 2)) * 5
    table = cluster(dataset(points), Parameters(0.5, 1, wavelet, level), job).tables["cells"]()
    centres = (table["lower"].values + table["upper"].values) / 2
    np.testing.assert_allclose(np.average(centres, 0, table["value"]), points.mean(axis=0), atol=0.06)


@pytest.mark.parametrize("threshold", [None, 3.0])
def test_the_table_of_levels_has_each_levels_own_clusters_and_their_parents(threshold, job):
    data = dataset(blobs(2000, 2, 5, 0.05)[0])
    table = cluster(data, Parameters(0.4, threshold), job).tables["levels"]()
    levels = sorted(set(table["level"].tolist()))
    labels = {
        level: cluster(
            data, Parameters(0.4, threshold and threshold * 4 ** (level - 1), level=level), job
        ).labels
        for level in [*levels, levels[-1] + 1]
    }
    assert levels[:4] == [1, 2, 3, 4]
    for level, component, parent, n in zip(
        *(table[c] for c in ("level", "component", "parent", "n")), strict=True
    ):
        rows = labels[level] == component
        assert n == rows.sum()
        above = labels[level + 1][rows]
        if level < levels[-1]:
            assert parent == (np.bincount(above[above >= 0]).argmax() if (above >= 0).any() else None)
    assert ((table["cluster"].values >= 0) == (table["level"] == 1)).all()
