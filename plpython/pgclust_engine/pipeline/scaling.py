"""Means and deviations per partition, for `standardize` and `missing => 'mean'`.

Sums are taken in fixed point, so they are the same for any order of the rows and any cut into batches.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pgclust_engine.common.precision import is_rounding
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.pipeline.rows import Rows, in_slices
from pgclust_engine.runtime.job import Job

# A term of at most 1 is split into three whole numbers of this size, so 2**33 terms fit.
_DIGIT = 2.0**30


class Scaling(NamedTuple):
    """One row per partition. A standardized feature is (x - mean) / deviation."""

    mean: Matrix
    deviation: Matrix

    def without_zeros(self, precision: Floats | float = 0.0) -> "Scaling":
        """Keep a constant feature from being blown up. One that varies only within its `precision` is constant."""
        size = np.abs(self.mean)
        is_constant = is_rounding(self.deviation, size, precision)
        deviation = np.where(is_constant, np.maximum(size, 1), self.deviation)
        return Scaling(self.mean, np.where(self.deviation > 0, deviation, 1.0))


def measure(batches: Callable[[], Iterable[Rows]], partitions: int, dims: int, job: Job) -> Scaling:
    """Return the weighted means and population deviations of the finite values; NaN where a partition has none."""
    shape = (partitions, dims)
    job.reserve(16 * math.prod(shape), "the means")
    job.budget.require(128 * math.prod(shape), "the means")

    def columns() -> Iterator[tuple[Matrix, Ints, Floats]]:
        for rows in batches():
            weights = np.ones(len(rows)) if rows.weights is None else np.nan_to_num(rows.weights, posinf=0)
            yield np.require(rows.features, np.float64, ["C", "W"]), rows.partitions, weights

    low, high, heaviest = np.full(shape, math.inf), np.full(shape, -math.inf), np.zeros(partitions)
    for batch in columns():
        _widen(*batch, low, high, heaviest)

    def average(centre: Matrix, squared: bool) -> Matrix:
        digits = np.zeros((math.prod(shape), 6), np.int64)
        for batch in columns():
            _accumulate(*batch, heaviest, centre, unit, squared, digits)
        total, weight = (
            digits[:, k] + (digits[:, k + 1] + digits[:, k + 2] / _DIGIT) / _DIGIT for k in (0, 3)
        )
        return (total / weight).reshape(shape)

    with np.errstate(all="ignore"):
        # In units of a power of two above half the range, no square leaves the range of a float.
        unit = np.ldexp(1.0, np.frexp(np.nan_to_num(high / 2 - low / 2))[1].clip(max=1023))
        middle = np.where(low == high, low, low / 2 + high / 2)
        first = middle + average(middle, False) * unit * 2
        # Far outliers leave the middle, and so the first mean, with few of the digits that matter.
        mean = first + average(first, False) * unit * 2
        return Scaling(mean, np.sqrt(average(mean, True)) * 2 * unit)


@kernel
def _widen(
    features: Matrix, partition: Ints, weights: Floats, low: Matrix, high: Matrix, heaviest: Floats
) -> None:
    for row in range(len(features)):
        own = partition[row]
        heaviest[own] = max(heaviest[own], weights[row])
        for k in range(features.shape[1]):
            if math.isfinite(features[row, k]):
                low[own, k] = min(low[own, k], features[row, k])
                high[own, k] = max(high[own, k], features[row, k])


@kernel
def _accumulate(
    features: Matrix,
    partition: Ints,
    weights: Floats,
    heaviest: Floats,
    centre: Matrix,
    unit: Matrix,
    squared: bool,
    digits: IntMatrix,
) -> None:
    dims = features.shape[1]
    for row in range(len(features)):
        own = partition[row]
        # A partition without any weight is measured as if every row counted once.
        weight = weights[row] / heaviest[own] if heaviest[own] > 0 else 1.0
        for k in range(dims):
            gap = (features[row, k] / 2 - centre[own, k] / 2) / unit[own, k]
            if math.isfinite(gap):
                term, share = weight * gap * (gap if squared else 1.0), weight
                for digit in range(3):
                    term, share = term * _DIGIT, share * _DIGIT
                    digits[own * dims + k, digit] += int(term)
                    digits[own * dims + k, 3 + digit] += int(share)
                    term, share = term - int(term), share - int(share)


def standardize(rows: Rows, scaling: Scaling, job: Job) -> None:
    """Scale the features of rows in place, as float64."""
    if rows.features.dtype != np.float64:
        rows["features"] = rows.features.astype(np.float64)
    for batch in in_slices(rows, job):
        mean, deviation = scaling.mean[batch.partitions], scaling.deviation[batch.partitions]
        with np.errstate(all="ignore"):
            batch.features[:] = standardized(batch.features, mean, deviation)


def standardized(value: Any, mean: Any, deviation: Any) -> Any:
    """Scale a number, or an array. It is halved first, because the difference of two huge values can overflow."""
    return (value / 2 - mean / 2) / deviation * 2
