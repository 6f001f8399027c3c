"""Means and deviations per partition, for `standardize` and `missing => 'mean'`.

Sums are taken in fixed point, so they are the same for any order of the rows and any cut into blocks.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.precision import is_rounding
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.runtime.job import Job

_BLOCK_VALUES = 1 << 19
# A term of at most 1 is split into three whole numbers of this size, so 2**33 terms fit.
_DIGIT = 2.0**30

# Features, the partition of each row, and weights.
Block = tuple[NDArray[Any], Ints, Floats | None]


class Scaling(NamedTuple):
    """One row per partition. A standardized feature is (x - mean) / deviation."""

    mean: Matrix
    deviation: Matrix

    def without_zeros(self, precision: Floats | float = 0.0) -> "Scaling":
        """Keep a constant feature from being blown up. One that varies only within its `precision` is constant."""
        size = np.abs(self.mean)
        deviation = np.where(
            is_rounding(self.deviation, size, precision), np.maximum(size, 1), self.deviation
        )
        return Scaling(self.mean, np.where(self.deviation > 0, deviation, 1.0))

    def apply(self, features: Matrix, partition: Ints) -> Matrix:
        # Halved first, because the difference of two huge values can overflow.
        return (features / 2 - self.mean[partition] / 2) / self.deviation[partition] * 2


def _slices(features: NDArray[Any], starts: Ints, job: Job) -> Iterator[tuple[slice, Ints]]:
    """Rows, and the partition of each."""
    step = max(1, _BLOCK_VALUES // features.shape[1])
    for start in range(0, len(features), step):
        end = min(start + step, len(features))
        yield slice(start, end), np.searchsorted(starts, np.arange(start, end), "right") - 1
        job.check()


def measure(features: NDArray[Any], weights: Floats | None, starts: Ints, job: Job) -> Scaling:
    def blocks() -> Iterator[Block]:
        for rows, partition in _slices(features, starts, job):
            yield features[rows], partition, None if weights is None else weights[rows]

    return measure_blocks(blocks, len(starts) - 1, features.shape[1], job)


def measure_blocks(blocks: Callable[[], Iterable[Block]], partitions: int, dims: int, job: Job) -> Scaling:
    """Weighted means and population deviations of the finite values; NaN where a partition has none."""
    shape = (partitions, dims)
    job.reserve(16 * math.prod(shape), "the means")
    job.budget.require(128 * math.prod(shape), "the means")

    def prepared() -> Iterator[tuple[Matrix, Ints, Floats]]:
        for features, partition, weights in blocks():
            known = np.ones(len(features)) if weights is None else np.where(np.isfinite(weights), weights, 0)
            yield np.array(features, np.float64), np.array(partition), known

    low, high, heaviest = np.full(shape, math.inf), np.full(shape, -math.inf), np.zeros(partitions)
    for block in prepared():
        _widen(*block, low, high, heaviest)

    def average(centre: Matrix, squared: bool) -> Matrix:
        digits = np.zeros((math.prod(shape), 6), np.int64)
        for block in prepared():
            _accumulate(*block, heaviest, centre, unit, squared, digits)
        total, mass = (digits[:, k] + (digits[:, k + 1] + digits[:, k + 2] / _DIGIT) / _DIGIT for k in (0, 3))
        return (total / mass).reshape(shape)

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
                low[own, k], high[own, k] = (
                    min(low[own, k], features[row, k]),
                    max(high[own, k], features[row, k]),
                )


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
                term, mass = weight * gap * (gap if squared else 1.0), weight
                for place in range(3):
                    term, mass = term * _DIGIT, mass * _DIGIT
                    digits[own * dims + k, place] += int(term)
                    digits[own * dims + k, 3 + place] += int(mass)
                    term, mass = term - int(term), mass - int(mass)


def fill_with_means(features: NDArray[Any], means: Matrix, starts: Ints, job: Job) -> None:
    for rows, partition in _slices(features, starts, job):
        np.copyto(features[rows], means[partition], "same_kind", ~np.isfinite(features[rows]))


def apply_scaling(features: Matrix, scaling: Scaling, starts: Ints, job: Job) -> None:
    for rows, partition in _slices(features, starts, job):
        features[rows] = scaling.apply(features[rows], partition)
