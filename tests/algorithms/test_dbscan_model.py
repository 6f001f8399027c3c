import numpy as np
import pytest

import oracles
from pgclust_engine.algorithms import dbscan
from pgclust_engine.common.contract import BORDER, CORE, NOISE, Dataset
from pgclust_engine.common.model_arrays import DamagedModel
from pgclust_engine.neighbors.space import Metric, Space


def dataset(points, metric, times, partition, partitions):
    space = Space(points, Metric[metric], times, np.inf if times is None else 2.0)
    return Dataset(space, starts=np.searchsorted(partition, np.arange(partitions + 1)))


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_fitted_rows_repeat_the_fit_and_new_rows_join_the_nearest_core(metric, job):
    rng = np.random.default_rng(oracles.METRICS.index(metric))
    for _ in range(4 if metric == "geodesic" else 40):
        points, eps, matrix = oracles.hard_input(rng, metric)
        count = len(points)
        times = rng.integers(0, 6, count).astype(float) if rng.random() < 0.3 else None
        partition = np.sort(rng.integers(0, rng.choice([1, 3]), count))
        old = np.flatnonzero((rng.random(count) < 0.6) | (np.diff(partition, prepend=-1) > 0))
        partition = np.unique(partition, return_inverse=True)[1]
        groups = partition[-1] + 1
        parameters = dbscan.Parameters(eps, int(rng.integers(1, 6)), borders=bool(rng.random() < 0.6))
        fitted = dataset(points[old], metric, None if times is None else times[old], partition[old], groups)
        everything = dataset(points, metric, times, partition, groups)
        with job.scope():
            fit = dbscan.cluster(fitted, parameters, job)
            predicted = dbscan.prepare(fit.model(), everything, parameters, job)(everything)

        assert predicted.labels[old].tolist() == fit.labels.tolist()
        assert predicted.kinds[old].tolist() == fit.kinds.tolist()
        moment = np.zeros(count) if times is None else times
        for row in range(count):
            comparable = partition[old] == partition[row]
            if (comparable & (points[old] == points[row]).all(axis=1) & (moment[old] == moment[row])).any():
                continue
            near = (fit.kinds == CORE) & comparable & (matrix[row, old] <= eps)
            near &= abs(moment[old] - moment[row]) <= 2
            label = fit.labels[near][matrix[row, old][near].argmin()] if near.any() else -1
            assert (predicted.labels[row], predicted.kinds[row]) == (label, BORDER if near.any() else NOISE)


@pytest.mark.parametrize("dims", [1, 40])
def test_a_row_between_two_clusters_joins_the_nearer_and_a_tie_the_first(dims, job):
    def line(*values):
        return Dataset(Space(np.pad(np.array(values)[:, None], ((0, 0), (0, dims - 1)))))

    parameters = dbscan.Parameters(2.0, 2)
    fit = dbscan.cluster(line(*np.linspace(4, 3, 2100), *np.linspace(0, -1, 600)), parameters, job)
    new = line(1.25, 1.5, 1.75, 6.0, 6.001)
    right, left = fit.labels[0], fit.labels[-1]
    predicted = dbscan.prepare(fit.model(), new, parameters, job)(new)
    assert predicted.labels.tolist() == [left, right, right, right, -1]


@pytest.mark.parametrize(
    "change",
    [
        {"starts": np.array([0, 9])},
        {"starts": np.array([0, 1, 2])},
        {"starts": np.array([1, 2])},
        {"labels": np.array([0])},
        {"labels": np.array([0.0, 0.0])},
        {"features": np.array([[1.0, 1.0], [np.nan, 1.0]])},
        {"features": np.array([[1.0, 1.0], [0.0, 0.0]])},
        {"features": np.ones((2, 3))},
        {"times": np.array([0.0, np.inf])},
    ],
)
def test_a_damaged_model_is_refused(change, job):
    data = Dataset(Space(np.array([[1.0, 1.0], [1.0, 2.0]]), Metric.cosine, np.zeros(2), 1.0))
    parameters = dbscan.Parameters(1.0, 1)
    model = dbscan.cluster(data, parameters, job).model()
    assert dbscan.prepare(model, data, parameters, job)(data).kinds.tolist() == [CORE, CORE]
    with pytest.raises(DamagedModel):
        dbscan.prepare(model | change, data, parameters, job)
