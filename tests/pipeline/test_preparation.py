"""Filling, skipping and standardizing, against plain NumPy."""

import numpy as np
import pytest

from in_process import ArraySource, Listener
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.dataset import prepare
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.runtime.errors import NullValue
from pgclust_engine.runtime.job import Job


def prepared(source, job):
    return prepare(read_rows(source, job), source, job)


def expected_partition(points, weights, fills):
    """The usable rows of one partition, and their features as an algorithm should see them."""
    points = points.astype(float)
    if fills:
        known = np.isfinite(points)
        shares = np.nan_to_num(weights)[:, None] * known
        points = np.where(
            known, points, (np.where(known, points, 0) * shares).sum(axis=0) / shares.sum(axis=0)
        )
    usable = np.isfinite(points).all(axis=1) & np.isfinite(weights)
    mean = np.average(points[usable], axis=0, weights=weights[usable])
    deviation = np.sqrt(np.average((points[usable] - mean) ** 2, axis=0, weights=weights[usable]))
    return usable, (points[usable] - mean) / deviation


@pytest.mark.parametrize("missing", ["skip", "mean"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_each_partition_is_filled_and_standardized_by_its_own_weighted_rows(job, missing, dtype):
    for seed in range(10):
        random = np.random.default_rng(seed)
        partition, weights = random.integers(0, 3, 400), random.choice([0.5, 1, 3, 3, np.nan], 400)
        points = (random.normal(size=(400, 3)) * [1, 50, 0.1] + partition[:, None] * 7).astype(dtype)
        points[random.random(points.shape) < 0.05] = random.choice([np.nan, np.inf])
        source = ArraySource(points, weight=weights, partition=partition, missing=missing, standardize=True)
        found = prepared(source, job)
        for number in range(3):
            own = np.flatnonzero(partition == number)
            usable, features = expected_partition(points[own], weights[own], missing == "mean")
            start, end = found.data.bounds[number : number + 2]
            assert found.rows.ids[start:end].tolist() == (own[usable] + 1).tolist()
            np.testing.assert_allclose(found.data.partition(number).space.features, features, atol=1e-4)


def test_skipped_rows_are_counted_once_and_their_columns_are_named():
    points = [(1, 1, 1), (0, 0, 0), (np.nan, 1, 1), (1, 1, np.inf), (2, 2, 2)]
    with Job(host=Listener()) as job:
        found = prepared(ArraySource(points, weight=[1, 1, np.nan, 1, 1]), job)
        assert found.rows.ids.tolist() == [1, 2, 5]
        assert job.host.warnings[0][0] == 'skipped 2 rows with a missing value in "weight", "x0", "x2"'
        assert prepared(ArraySource(points, metric=Metric.cosine), job).rows.ids.tolist() == [1, 5]
        assert "1 were found" in job.host.warnings[1][1]


def test_missing_error_names_the_column_and_the_key(job):
    points = np.ones((300, 2))
    points[250, 1] = np.nan
    source = ArraySource(points, keys=[f"k{n}" for n in range(300)], missing="error")
    with pytest.raises(NullValue, match='column "x1" has a missing value in the row with key "k250"'):
        prepared(source, job)


def test_a_partition_that_standardizing_turns_into_zero_vectors_keeps_only_its_scaling(job):
    points = [(5.0, 5), (5, 5), (np.nan, 1), (1, 2), (3, 1)]
    found = prepared(
        ArraySource(points, partition=[0, 0, 1, 2, 2], metric=Metric.cosine, standardize=True), job
    )
    assert found.rows.ids.tolist() == [4, 5]
    assert found.preparation.groups == [("2",), ("0",)]
    assert found.preparation.scaling.mean.tolist() == [[2, 1.5], [5, 5]]


def test_no_rows_give_an_empty_dataset(job):
    found = prepared(ArraySource(np.empty((0, 2)), standardize=True, missing="mean"), job)
    assert (len(found.data), found.preparation.groups) == (0, [])
