"""Each row's nearest centre, kept up to date as the centres move.

Hamerly's bounds (2010) spare most rows the search. The others are measured a block at a time, with the rows side by
side so that the loops use vector instructions. Distances come from differences, never from dot products, and the
result is that of a plain search with ties to the first centre.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Concatenate, NamedTuple, ParamSpec

import numpy as np

from pgclust_engine.common.centres.solo import Solo
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import Kernel, allocating_kernel, helper, inline, kernel
from pgclust_engine.kernels.routines import compiled_as, routine, step
from pgclust_engine.runtime.job import Job

P = ParamSpec("P")

BLOCK_ROWS = 128
# The padding keeps a block's lines out of each other's cache sets.
BLOCK_WIDTH = BLOCK_ROWS + 8
# Below this many operations, a few milliseconds, threads cost more than they save.
SMALL_WORK = 1 << 23
_MARGIN = 1e-10


class Nearest(NamedTuple):
    """Each row's nearest centre, and its squared distance from that."""

    points: Matrix
    centres: Matrix
    labels: Ints
    squares: Floats
    # No other centre is nearer than this. Until the centres move, the second nearest is this near.
    lower: Floats


class Totals(NamedTuple):
    """Sums over each centre's rows."""

    weight: Floats
    cost: Floats
    # Of the differences from the centre, which keep the digits that sums of coordinates would lose.
    pull: Matrix
    # The farthest row with any weight, or -1 where all lie on the centre.
    farthest: Ints
    # That row's squared distance.
    largest: Floats


def over_rows(
    job: Job,
    task: Kernel[Concatenate[Stop, int, int, P], None],
    rows: int,
    row_work: int,
    *args: P.args,
    **kwargs: P.kwargs,
) -> None:
    """Run a kernel over all rows: on threads, unless the work is too small for them."""
    if rows * row_work <= SMALL_WORK:
        task(job.stop, 0, rows, *args, **kwargs)
        job.check()
    else:
        job.split(task, rows, max(BLOCK_ROWS, SMALL_WORK // 2 // row_work, rows // 256), *args, **kwargs)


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
def _search_block(stop: Stop, block: Matrix, rows: Ints, filled: int, state: Nearest) -> None:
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


@helper
def _assign_rows(
    stop: Stop, start: int, end: int, state: Nearest, spacing: Floats, drift: float, block: Matrix
) -> None:
    """Without `spacing`, the distance from each centre to the next, the rows have no bounds yet."""
    points, centres, labels, squares, lower = state
    waiting, filled = stack_ints(BLOCK_ROWS), 0
    for position in range(start, end):
        if stopped(stop):
            return
        row, settled = unsigned(position), False
        if len(spacing):
            label, square = unsigned(labels[row]), 0.0
            for axis in range(points.shape[1]):
                difference = points[row, axis] - centres[label, axis]
                square += difference * difference
            squares[row] = square
            lower[row] -= drift
            # Within half the way from its centre to the next one, a row cannot change sides.
            bound = max(lower[row], spacing[label] / 2)
            settled = square < bound * bound
        if not settled:
            load_row(block, filled, points, row)
            waiting[filled] = row
            filled += 1
        if filled == BLOCK_ROWS or row == end - 1:
            _search_block(stop, block, waiting, filled, state)
            filled = 0


@allocating_kernel
def _assign(stop: Stop, start: int, end: int, state: Nearest, spacing: Floats, drift: float) -> None:
    _assign_rows(stop, start, end, state, spacing, drift, np.empty((state.points.shape[1], BLOCK_WIDTH)))


def _update_alone(state: Nearest, spacing: Floats, drift: float, job: Solo) -> None:
    _assign_rows(job.stop, 0, len(state.points), state, spacing, drift, job.block)


@compiled_as(_update_alone)
def _update(state: Nearest, spacing: Floats, drift: float, job: Job) -> None:
    over_rows(job, _assign, len(state.points), state.centres.size + 16, state, spacing, drift)


@routine
def assign(points: Matrix, centres: Matrix, job: Job) -> Nearest:
    """Find each row's nearest centre. Both must be in units (see `units`), with at least one centre."""
    rows = len(points)
    state = Nearest(points, centres, np.empty(rows, np.int64), np.empty(rows), np.empty(rows))
    _update(state, state.lower[:0], 0.0, job)
    return state


@kernel
def _assign_one(
    stop: Stop, point: Matrix, centres: Matrix, label: Ints, found: Floats, block: Matrix
) -> tuple[int, float]:
    _assign_rows(stop, 0, 1, Nearest(point, centres, label, found[:1], found[1:]), found[:0], 0.0, block)
    return label[0], found[0]


def assigner_of_one(point: Matrix, centres: Matrix) -> Callable[[], tuple[int, float]]:
    """Return a cheap `assign` for the one row that `point` holds at the time. It gives the centre and the square."""
    room = np.empty(1, np.int64), np.empty(2), np.empty((centres.shape[1], BLOCK_WIDTH))
    return partial(_assign_one.compiled, np.zeros(1, np.int64), point, centres, *room)


@routine
def reassign(state: Nearest, longest: float, job: Job) -> None:
    """Assign the rows again, now that the centres have moved. `longest` is the square of the longest move."""
    # One block is searched sooner than its bounds are found.
    spacing = (
        assign(state.centres, state.centres, job).lower if len(state.points) > BLOCK_ROWS else state.lower[:0]
    )
    _update(state, spacing, math.sqrt(longest) * (1 + _MARGIN), job)


@step
def _add_up(stop: Stop, state: Nearest, weights: Floats, totals: Totals, afresh: bool) -> None:
    points, centres, labels, squares, _ = state
    weight, cost, pull, farthest, largest = totals
    for centre in range(len(centres)):
        largest[centre] = 0
        if afresh:
            weight[centre], cost[centre], farthest[centre] = 0, 0, -1
            for axis in range(points.shape[1]):
                pull[centre, axis] = 0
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


@compiled_as(lambda state, weights, totals, afresh, job: _add_up(job.stop, state, weights, totals, afresh))
def add_up(state: Nearest, weights: Floats, totals: Totals, afresh: bool, job: Job) -> None:
    """Sum over each centre's rows, from zero or else onto the sums of other rows."""
    if state.points.size <= SMALL_WORK // 4:
        _add_up(job.stop, state, weights, totals, afresh)
    else:
        job.run(_add_up, state, weights, totals, afresh)


@routine
def new_totals(centres: Matrix) -> Totals:
    """Room for the sums of these centres."""
    k, dims = centres.shape
    return Totals(np.empty(k), np.empty(k), np.empty((k, dims)), np.empty(k, np.int64), np.empty(k))


class Assignment:
    """`Nearest` as an object that follows its centres, for code that is never compiled."""

    def __init__(self, points: Matrix, centres: Matrix, job: Job) -> None:
        self._state = assign(points, centres, job)
        self.points, self.centres, self.labels, self.squares, self.lower = self._state

    @staticmethod
    def size(rows: int, k: int, dims: int, job: Job) -> int:
        """The bytes that an assignment needs, with its totals and its moved centres."""
        return 24 * rows + 8 * (6 * k * (dims + 2) + job.threads * BLOCK_WIDTH * dims)

    def move(self, centres: Matrix, job: Job) -> None:
        """Move the centres, and assign the rows again."""
        longest = np.square(centres - self.centres).sum(axis=1).max()
        self._state, self.centres = self._state._replace(centres=centres), centres
        reassign(self._state, longest, job)

    def totals(self, weights: Floats, job: Job, earlier: Totals | None = None) -> Totals:
        """Sum over each centre's rows. With `earlier`, the sums continue those of other rows, in place."""
        totals = earlier or new_totals(self.centres)
        add_up(self._state, weights, totals, earlier is None, job)
        return totals
