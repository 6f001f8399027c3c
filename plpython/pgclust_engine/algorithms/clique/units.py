"""Dense units, subspace by subspace. Each subspace adds one feature to its parent, and each unit one interval."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.common.cells.merging import merge_pairs
from pgclust_engine.common.cells.summary import consecutive
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Stop, WordMatrix, Words
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.runtime.job import Job

# Of a subspace's units, as they are counted: the dense units of its parent, times the intervals.
MAX_CANDIDATES = 1 << 23


@dataclass(eq=False)
class Subspace:
    """Some features, and their dense units."""

    parent: "Subspace | None"
    # The feature that it adds to its parent's.
    axis: int
    # Ascending: the position of the parent's unit times the radix, plus the interval.
    keys: Ints
    # The number of intervals, and one for values outside them.
    radix: int
    # The cluster of each unit, or -1.
    labels: Ints

    def __post_init__(self) -> None:
        self.axes: tuple[int, ...] = (*(self.parent.axes if self.parent else ()), self.axis)

    @property
    def path(self) -> list["Subspace"]:
        """Its ancestors, from the one of a single feature down to itself."""
        return [*(self.parent.path if self.parent else []), self]

    def intervals(self) -> IntMatrix:
        """Decode each unit into a row of intervals, in lexicographic order."""
        columns, positions = [], np.arange(len(self.keys))
        for subspace in reversed(self.path):
            positions, column = np.divmod(subspace.keys[positions], self.radix)
            columns.append(column)
        return np.column_stack(columns[::-1])

    def find(self, intervals: IntMatrix) -> Ints:
        """The position of each of these units among the dense ones, or -1."""
        positions = np.zeros(len(intervals), np.int64)
        for subspace, column in zip(self.path, intervals.T, strict=True):
            keys = positions * self.radix + column
            positions = np.searchsorted(subspace.keys, keys).clip(max=len(subspace.keys) - 1)
            positions[subspace.keys[positions] != keys] = -1
        return positions

    def components(self, job: Job) -> Ints:
        """Number the connected components of units that share a face."""
        count = len(self.keys)
        if count == 1:
            return np.zeros(1, np.int64)
        intervals, steps = self.intervals(), np.eye(len(self.axes), dtype=np.int64)
        below = np.empty(intervals.shape, np.int64)
        for some in job.slices(count, 4 * len(steps) ** 2):
            # Interval -1 is the one outside the unit before, and so is never found.
            before = (intervals[some, None] - steps).reshape(-1, len(steps))
            below[some] = self.find(before).reshape(-1, len(steps))
        later = np.ascontiguousarray(np.nonzero(below >= 0)[0])
        return consecutive(merge_pairs(later, below[below >= 0], count, job).clusters(count))


def candidate_count(parent: Subspace | None, radix: int) -> int:
    """Count the units that add one interval to a dense unit of `parent`."""
    return (len(parent.keys) if parent else 1) * radix


class Locator:
    """Finds the rows' dense units. It remembers the last path, which the next subspace mostly shares."""

    def __init__(self, codes: WordMatrix, job: Job) -> None:
        self._codes = codes
        self._job = job
        self._path: list[Subspace] = []
        job.reserve(8 * codes.shape[1], "the rows' units")
        self._positions = [np.zeros(codes.shape[1], np.int64)]

    def positions(self, subspace: Subspace | None) -> Ints:
        """Each row's unit, or -1. It is valid until the next call."""
        path, job = subspace.path if subspace else [], self._job
        for depth, step in enumerate(path):
            if self._path[depth : depth + 1] == [step]:
                continue
            if len(self._positions) == depth + 1:
                job.reserve(self._positions[0].nbytes, "the rows' units")
                self._positions.append(np.empty_like(self._positions[0]))
            size = candidate_count(step.parent, step.radix)
            job.budget.require(8 * size, "the candidate units")
            table = np.full(size, -1)
            table[step.keys] = np.arange(len(step.keys))
            above, below = self._positions[depth : depth + 2]
            job.run(_narrow, above, self._codes[step.axis], step.radix, table, below)
            self._path[depth:] = [step]
        return self._positions[len(path)]

    def weigh(self, parent: Subspace | None, axis: int, radix: int, weights: Floats | None) -> Floats:
        """The weight of every unit that adds an interval of `axis` to a dense unit of `parent`, by key."""
        positions, size = self.positions(parent), candidate_count(parent, radix)
        self._job.budget.require(9 * size, "the candidate units")
        sums = np.zeros(size)
        weights = np.empty(0) if weights is None else weights
        self._job.run(_weigh, positions, self._codes[axis], radix, weights, sums)
        return sums


@kernel
def _narrow(stop: Stop, positions: Ints, codes: Words, radix: int, table: Ints, narrowed: Ints) -> None:
    for row in range(len(positions)):
        if stopped(stop):
            return
        narrowed[row] = table[positions[row] * radix + codes[row]] if positions[row] >= 0 else -1


@kernel
def _weigh(stop: Stop, positions: Ints, codes: Words, radix: int, weights: Floats, sums: Floats) -> None:
    for row in range(len(positions)):
        if stopped(stop):
            return
        if positions[row] >= 0:
            sums[positions[row] * radix + codes[row]] += weights[row] if len(weights) else 1.0
