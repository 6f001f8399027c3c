"""NumPy's sums and copies for routines. Compiled, they add in NumPy's order, so a tie falls the same way in both."""

import numpy as np

from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, unsigned
from pgclust_engine.kernels.jit import helper
from pgclust_engine.kernels.routines import compiled_as

_LANES, _RUN = 8, 128
# Halving a length reaches a run long before this.
_DEEPEST = 64


@helper
def _sum_of_run(values: Floats, start: int, end: int) -> float:
    found, rest = 0.0, end - (end - start) % _LANES
    if rest > start:
        lanes = stack_floats(_LANES)
        for lane in range(_LANES):
            lanes[lane] = 0.0
        for first in range(start, rest, _LANES):
            for lane in range(_LANES):
                lanes[lane] += values[unsigned(first + lane)]
        found = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + (
            (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
        )
    for at in range(rest, end):
        found += values[unsigned(at)]
    return found


@helper
def pairwise_sum(values: Floats) -> float:
    """Add the sums of the two halves, down to short runs. This is `total` for compiled code."""
    # For each range that is being halved: its end, or -1 once its second half is begun, and its first half's sum.
    ends, firsts = stack_ints(_DEEPEST), stack_floats(_DEEPEST)
    start, end, depth = 0, len(values), 0
    while True:
        while end - start > _RUN:
            ends[depth] = end
            end, depth = start + (end - start) // (2 * _LANES) * _LANES, depth + 1
        found = _sum_of_run(values, start, end)
        while depth and ends[depth - 1] < 0:
            depth -= 1
            found += firsts[depth]
        if depth == 0:
            return found
        start, end = end, ends[depth - 1]
        ends[depth - 1], firsts[depth - 1] = -1, found


@compiled_as(lambda values: pairwise_sum(values))
def total(values: Floats) -> float:
    """Add up the values."""
    return float(values.sum())


@helper
def squared_gap(a: Floats, b: Floats, squares: Floats) -> float:
    """The squared distance of two rows, in compiled code. `squares` is room of the same length."""
    for axis in range(len(squares)):
        squares[axis] = (a[axis] - b[axis]) * (a[axis] - b[axis])
    return pairwise_sum(squares)


def _accumulate(values: Floats, running: Floats) -> None:
    held = 0.0
    for at in range(len(values)):
        running[at] = held = held + values[at]


@compiled_as(_accumulate)
def accumulate(values: Floats, running: Floats) -> None:
    """Write the running sum of the values."""
    np.cumsum(values, out=running)


def _copy_into(target: Floats, values: Floats) -> None:
    for at in range(len(target)):
        target[at] = values[at]


@compiled_as(_copy_into)
def copy_into(target: Floats, values: Floats) -> None:
    """`target[:] = values`, which numba takes seconds to compile."""
    target[:] = values


def _fill(target: Floats, value: float) -> None:
    for at in range(len(target)):
        target[at] = value


@compiled_as(_fill)
def fill(target: Floats, value: float) -> None:
    """`target[:] = value`."""
    target[:] = value
