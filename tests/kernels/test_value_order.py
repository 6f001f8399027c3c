import numpy as np
import pytest

from pgclust_engine.common.numbering import cluster_numbers, number_few
from pgclust_engine.kernels.value_order import sort_few, value_order


@pytest.mark.parametrize("seed", range(20))
def test_rows_sort_as_python_sorts_tuples(seed, job):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 200), random.integers(1, 6)
    features = random.choice([-0.0, 0.0, -1.5, 1.0, 1e-300, random.normal()], shape)
    expected = sorted(range(len(features)), key=lambda row: tuple(features[row]))
    for starts in None, np.array([0, len(features)]):
        assert value_order(features, job, starts).tolist() == expected

    half = len(features) // 2
    by_half = sorted(expected, key=lambda row: row >= half)
    assert value_order(features, job, np.array([0, half, len(features)])).tolist() == by_half

    few, order = features.copy(), np.empty(len(features), np.int64)
    assert sort_few(np.ones(len(few), np.uint8), np.ones(1, np.uint8), np.full(shape[1], 9.0), few, order)
    assert order.tolist() == expected
    assert np.array_equal(few, features[expected])


@pytest.mark.parametrize("starts", [None, np.array([0, 7])])
def test_missing_values_leave_the_other_rows_in_order(job, starts):
    features = np.array([[2, 1], [np.nan, 5], [1, 3], [1, np.nan], [np.nan, 4], [1, 2], [-np.nan, 0]])
    order = value_order(features, job, starts)
    assert sorted(order) == list(range(7))
    assert [row for row in order if row in (0, 2, 5)] == [5, 2, 0]


@pytest.mark.parametrize("seed", range(20))
def test_few_rows_are_numbered_as_many_are(seed, job):
    random = np.random.default_rng(seed)
    labels = random.integers(-1, 12, random.integers(1, 60))
    rows, numbers = random.permutation(len(labels)), np.empty_like(labels)
    number_few(labels, rows, numbers)
    assert numbers[rows].tolist() == cluster_numbers(labels, None, job)[labels].tolist()
