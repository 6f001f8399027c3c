"""Each row's nearest centre, kept up to date as the centres move.

Hamerly's bounds (2010) spare most rows the search. The others are measured a block at a time, with the rows side by
side so that the loops use vector instructions. Distances come from differences, never from dot products, and the
result is that of a plain search with ties to the first centre.
"""

import math
from typing import Concatenate, NamedTuple, ParamSpec

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import Kernel, allocating_kernel, helper, inline, kernel
from pgclust_engine.runtime.job import Job

P = ParamSpec("P")

BLOCK_ROWS = 128
# The padding keeps a block's lines out of each other's cache sets.
BLOCK_WIDTH = BLOCK_ROWS + 8
# Below this many operations, a few milliseconds, threads cost more than they save.
_SMALL_WORK = 1 << 23
_MARGIN = 1e-10


class _State(NamedTuple):
    """The arrays of an `Assignment`, as kernels take them."""

    points: Matrix
    centres: Matrix
    labels: Ints
    squares: Floats
    lower: Floats


def over_rows(
    job: Job,
    task: Kernel[Concatenate[Stop, int, int, P], None],
    rows: int,
    row_work: int,
    *args: P.args,
    **kwargs: P.kwargs,
) -> None:
    """Run a kernel over all rows: on threads, unless the work is too small for them."""
    if rows * row_work <= _SMALL_WORK:
        task(job.stop, 0, rows, *args, **kwargs)
        job.check()
    else:
        job.split(task, rows, max(BLOCK_ROWS, _SMALL_WORK // 2 // row_work, rows // 256), *args, **kwargs)


@inline
def load_row(block: Matrix, slot: int, points: Matrix, row: int) -> None:
    """Copy a row into a column of a block."""
    for axis in range(points.shape[1]):
        block[axis, unsigned(slot)] = points[unsigned(row), axis]


@inline
def block_squares(block: Matrix, filled: int, centres: Matrix, centre: int, out: Floats) -> None:
    """The squared distance from one centre to each row of a block."""
    dims = centres.shape[1]
    # One or two axes first, so that pairs remain.
    a, b, head = centres[centre, 0], centres[centre, min(1, dims - 1)], 2 - dims % 2
    if head == 1:
        for slot in range(filled):
            out[slot] = (block[0, slot] - a) * (block[0, slot] - a)
    else:
        for slot in range(filled):
            x, y = block[0, slot] - a, block[1, slot] - b
            out[slot] = x * x + y * y
    for axis in range(head, dims, 2):
        a, b = centres[centre, axis], centres[centre, axis + 1]
        for slot in range(filled):
            x, y = block[axis, slot] - a, block[axis + 1, slot] - b
            out[slot] = out[slot] + x * x + y * y


@helper
def _search_block(stop: Stop, block: Matrix, rows: Ints, filled: int, state: _State) -> None:
    _, centres, labels, squares, lower = state
    found, best, second = stack_floats(BLOCK_ROWS), stack_floats(BLOCK_ROWS), stack_floats(BLOCK_ROWS)
    winner = stack_floats(BLOCK_ROWS)
    for slot in range(filled):
        best[slot], second[slot], winner[slot] = math.inf, math.inf, 0
    for centre in range(len(centres)):
        if stopped(stop):
            return
        block_squares(block, filled, centres, centre, found)
        # With `min`, or an integer winner, this compiles to masked stores, which are slow on some CPUs.
        for slot in range(filled):
            square, held, runner_up, leader = found[slot], best[slot], second[slot], winner[slot]
            closer = square < held
            second[slot] = np.fmin(runner_up, held if closer else square)
            best[slot] = np.fmin(held, square)
            winner[slot] = leader + (centre - leader) * closer
    for slot in range(filled):
        row = unsigned(rows[slot])
        labels[row], squares[row] = int(winner[slot]), best[slot]
        lower[row] = math.sqrt(second[slot]) * (1 - _MARGIN)


@allocating_kernel
def _assign(stop: Stop, start: int, end: int, state: _State, clearance: Floats, drift: float) -> None:
    """A row with label -1 has no bounds yet."""
    points, centres, labels, squares, lower = state
    block, waiting, filled = np.empty((points.shape[1], BLOCK_WIDTH)), stack_ints(BLOCK_ROWS), 0
    for position in range(start, end):
        if stopped(stop):
            return
        row, settled = unsigned(position), False
        label = labels[row]
        if label >= 0:
            square = 0.0
            for axis in range(points.shape[1]):
                difference = points[row, axis] - centres[label, axis]
                square += difference * difference
            squares[row] = square
            lower[row] -= drift
            bound = max(lower[row], clearance[label])
            settled = square < bound * bound
        if not settled:
            load_row(block, filled, points, row)
            waiting[filled] = row
            filled += 1
        if filled == BLOCK_ROWS or row == end - 1:
            _search_block(stop, block, waiting, filled, state)
            filled = 0


class Assignment:
    """Each row's nearest centre. Points and centres must be in units (see `units`), with at least one centre."""

    def __init__(self, points: Matrix, centres: Matrix, job: Job) -> None:
        self.points = points
        self.centres = centres
        self.labels = np.full(len(points), -1)
        self.squares = np.empty(len(points))
        # No other centre is nearer than this. Until the centres move, the second nearest is this near.
        self.lower = np.empty(len(points))
        self._update(np.zeros(len(centres)), 0.0, job)

    @staticmethod
    def size(rows: int, k: int, dims: int, job: Job) -> int:
        """The bytes that an assignment needs, with its totals and its moved centres."""
        return 24 * rows + 8 * (6 * k * (dims + 2) + job.threads * BLOCK_WIDTH * dims)

    def move(self, centres: Matrix, job: Job) -> None:
        """Move the centres, and assign the rows again."""
        drift = math.sqrt(np.square(centres - self.centres).sum(axis=1).max())
        self.centres = centres
        # Within half the way from its centre to the next one, a row cannot change sides.
        self._update(Assignment(centres, centres, job).lower / 2, drift * (1 + _MARGIN), job)

    def _state(self) -> _State:
        return _State(self.points, self.centres, self.labels, self.squares, self.lower)

    def _update(self, clearance: Floats, drift: float, job: Job) -> None:
        over_rows(job, _assign, len(self.points), self.centres.size + 16, self._state(), clearance, drift)

    def totals(self, weights: Floats, job: Job, earlier: "Totals | None" = None) -> "Totals":
        """Sum over each centre's rows. With `earlier`, the sums continue those of other rows, in place."""
        k, dims = self.centres.shape
        totals = earlier or Totals(np.zeros(k), np.zeros(k), np.zeros((k, dims)), np.full(k, -1))
        arguments = self._state(), weights, np.zeros(k), totals
        if self.points.size <= _SMALL_WORK // 4:
            _add_up(job.stop, *arguments)
        else:
            job.run(_add_up, *arguments)
        return totals


class Totals(NamedTuple):
    """Sums over each centre's rows."""

    weight: Floats
    cost: Floats
    # Of the differences from the centre, which keep the digits that sums of coordinates would lose.
    pull: Matrix
    # The farthest row with any weight, or -1 where all lie on the centre.
    farthest: Ints


@kernel
def _add_up(stop: Stop, state: _State, weights: Floats, largest: Floats, totals: Totals) -> None:
    points, centres, labels, squares, _ = state
    weight, cost, pull, farthest = totals
    for row in range(len(points)):
        if stopped(stop):
            return
        label, own = unsigned(labels[row]), weights[row]
        if own == 0:
            continue
        weight[label] += own
        cost[label] += own * squares[row]
        for axis in range(points.shape[1]):
            pull[label, axis] += own * (points[row, axis] - centres[label, axis])
        if squares[row] > largest[label]:
            largest[label], farthest[label] = squares[row], row
