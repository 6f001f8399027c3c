"""A grid's occupied cells, as ascending keys with a value each."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.cells.frame import GRAIN
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.sorting import stable_sort, take
from pgclust_engine.runtime.errors import LimitExceeded, OutOfRange
from pgclust_engine.runtime.job import Job

# One NumPy step over this many cells still ends in time for a cancel.
MAX_CELLS = 8_000_000
# A cell's key and value, and the arrays that merging by density keeps for it.
BYTES_PER_CELL = 128
# Sums of decimal weights that should reach a threshold do, whatever their rounding.
ROUNDING = 1 - 1e-12
# It leaves room for a wavelet's gain.
_MAX_WEIGHT = 1e306


class Cells(NamedTuple):
    """Ascending keys, and the value of each."""

    keys: Ints
    values: Floats


def tally(keys: Ints, values: Floats | None, job: Job) -> Cells:
    """The sum of the values, or the count, of each distinct key. `keys` becomes each entry's position among them."""
    with job.reserve(40 * len(keys), "sorting the cells"):
        ascending, order = stable_sort(keys.copy(), job)
        sums = np.zeros(len(keys))
        count = job.run(_collapse, ascending, order, np.empty(0) if values is None else values, sums, keys)
        return Cells(ascending[:count].copy(), sums[:count].copy())


def admit(count: int, job: Job, hint: str = "Use larger cells, or use dbscan.") -> None:
    """Reserve the memory for so many cells, or refuse them."""
    if count > MAX_CELLS:
        raise LimitExceeded(
            f"the grid has {count} occupied cells, more than the limit of {MAX_CELLS}", hint=hint
        )
    job.reserve(BYTES_PER_CELL * count, "the cells")


def typical_weight(weights: Floats | None) -> float:
    """The ratio of variance to mean in a cell's total weight, if rows fall at random."""
    if weights is None or not (heaviest := float(weights.max())):
        return 1.0
    sums = np.zeros(2)
    for some in np.array_split(weights, math.ceil(len(weights) / GRAIN)):
        sums += np.square(some / heaviest).sum(), (some / heaviest).sum()
    if sums[1] > _MAX_WEIGHT / heaviest:
        raise OutOfRange(f"the weights add up to more than {_MAX_WEIGHT:g}", hint="Scale the weights down.")
    return heaviest * float(sums[0] / sums[1])


def positions_in(firsts: Ints, lasts: Ints, keys: Ints, job: Job) -> Ints:
    """The range that holds each key, or -1. Ranges ascend, and include both ends. It overwrites `keys`."""
    job.split(_search, len(keys), GRAIN, firsts, lasts, keys)
    return keys


def labels_at(labels: Ints, positions: Ints, job: Job) -> Ints:
    """Look up the label at each position. Position -1 is noise."""
    return take(np.append(labels, -1), positions, job)


@inline
def first_at_least(keys: Ints, key: int) -> int:
    """Find the first of the ascending keys that is not below `key`, by bisection without branches."""
    low, count = 0, len(keys)
    while count > 1:
        half = count >> 1
        low += half * (keys[unsigned(low + half - 1)] < key)
        count -= half
    return low + int(count == 1 and keys[low] < key)


@kernel
def _collapse(stop: Stop, ascending: Ints, order: Ints, values: Floats, sums: Floats, positions: Ints) -> int:
    count = 0
    for entry in range(len(ascending)):
        if stopped(stop):
            break
        if count == 0 or ascending[entry] != ascending[count - 1]:
            ascending[count] = ascending[entry]
            count += 1
        sums[count - 1] += values[order[entry]] if len(values) else 1.0
        positions[order[entry]] = count - 1
    return count


@kernel
def _search(stop: Stop, start: int, end: int, firsts: Ints, lasts: Ints, keys: Ints) -> None:
    for entry in range(start, end):
        position = first_at_least(lasts, keys[entry])
        keys[entry] = position if position < len(lasts) and firsts[position] <= keys[entry] else -1
