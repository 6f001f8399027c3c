"""A grid file's blocks: the bounding box, halved again and again across its longest side.

A row's key has one bit for each halving, so a block is a range of keys.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.cells.frame import GRAIN, Box
from pgclust_engine.common.cells.sparse import admit, positions_in
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_ints, unsigned
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.runtime.job import Job

MAX_DIMS = 8
BITS = 60
# Copies of a row fill a block only this many halvings deep for each axis. Deeper, they would shrink it to a point.
_COPY_HALVINGS = 3


class Blocks(NamedTuple):
    """The occupied blocks, by ascending keys."""

    firsts: Ints
    depths: Ints

    @property
    def lasts(self) -> Ints:
        """The last key of each block."""
        return self.firsts + (1 << (BITS - self.depths)) - 1


def halving_axes(box: Box) -> Ints:
    """The axis that is halved at each depth; of equally long sides, the first."""
    fractions, exponents = np.frexp(box.half_sides)
    if not fractions.any():
        return np.zeros(BITS, np.int64)
    axes = np.repeat(np.flatnonzero(fractions), BITS)
    halvings = np.arange(len(axes)) % BITS
    return axes[np.lexsort((-fractions[axes], halvings - exponents[axes]))[:BITS]]


def keys_of(points: Matrix, box: Box, job: Job) -> Ints:
    """Compute each row's key, or -1 outside the box."""
    axes, keys = halving_axes(box), np.empty(len(points), np.int64)
    earlier_halvings = np.tril(axes[:, None] == axes, -1).sum(axis=1)
    shifts = BITS - 1 - earlier_halvings
    job.split(_interleave, len(points), GRAIN, points, box, axes, shifts, keys)
    return keys


def split(keys: Ints, counts: Floats, box: Box, capacity: int, job: Job) -> Blocks:
    """Halves every block with more than `capacity` of the distinct, ascending keys, which have `counts` rows."""
    rows_before = np.zeros(len(keys) + 1)
    for some in job.slices(len(keys), 4):
        rows_before[1:][some] = rows_before[some.start] + np.cumsum(counts[some])
    copy_depth = _COPY_HALVINGS * np.count_nonzero(box.half_sides)
    # A block's first key, and its range in `keys`.
    blocks, done, total = np.array([[0, 0, len(keys)]]), [], 0
    for depth in range(BITS + 1):
        _, starts, ends = blocks.T
        full = (rows_before[ends] - rows_before[starts] if depth < copy_depth else ends - starts) > capacity
        done.append(np.column_stack([blocks[~full, :2], np.full(np.count_nonzero(~full), depth)]))
        total += len(done[-1])
        if not full.any():
            break
        with job.scope():
            admit(total + int(np.count_nonzero(full)), job, "Use a larger block_size.")
        halves = [_halves(keys, blocks[some][full[some]], depth) for some in job.slices(len(full), 4)]
        blocks = np.concatenate(halves)
    admit(total, job, "Use a larger block_size.")
    firsts, starts, depths = np.concatenate(done).T
    order = stable_order(starts, job)
    return Blocks(take(firsts, order, job), take(depths, order, job))


def _halves(keys: Ints, blocks: IntMatrix, depth: int) -> IntMatrix:
    firsts, starts, ends = blocks.T
    middles = firsts + (1 << (BITS - 1 - depth))
    cuts = np.searchsorted(keys, middles)
    halves = np.column_stack([firsts, starts, cuts, middles, cuts, ends]).reshape(-1, 3)
    return np.asarray(halves[halves[:, 1] < halves[:, 2]])


def neighbours(blocks: Blocks, box: Box, job: Job) -> Iterator[tuple[Ints, Ints]]:
    """Pairs of blocks that share a piece of a face. The smaller finds the other, which covers its whole face."""
    axes, lasts = halving_axes(box), blocks.lasts
    for some in job.slices(len(lasts), 4):
        firsts, depths = blocks.firsts[some], blocks.depths[some]
        for axis in np.unique(axes):
            bits = int((1 << (BITS - 1 - np.flatnonzero(axes == axis))).sum()) & -(1 << (BITS - depths))
            along, unit = firsts & bits, bits & -bits
            for moved, inside in (((along | ~bits) + unit, along != bits), (along - unit, along != 0)):
                found = positions_in(blocks.firsts, lasts, firsts & ~bits | moved & bits, job)
                pairs = np.flatnonzero(inside & (found >= 0) & (blocks.depths[found] <= depths))
                yield pairs + some.start, found[pairs]


def bounds(blocks: Blocks, box: Box, job: Job) -> tuple[Matrix, Matrix]:
    """Compute the lower and the upper corner of each block."""
    axes = halving_axes(box)
    lower, sides = np.zeros((len(box.low), len(blocks.firsts))), np.ones((len(box.low), len(blocks.firsts)))
    for depth, axis in enumerate(axes[: blocks.depths.max()]):
        sides[axis] /= 1 + (blocks.depths > depth)
        lower[axis] += sides[axis] * (blocks.firsts >> (BITS - 1 - depth) & 1)
        job.check()
    low, high = (box.low * (1 - shares.T) + box.high * shares.T for shares in (lower, lower + sides))
    return low, high


@kernel
def _interleave(
    stop: Stop, start: int, end: int, points: Matrix, box: Box, axes: Ints, shifts: Ints, keys: Ints
) -> None:
    low, high = box
    steps = stack_ints(MAX_DIMS)
    for row in range(start, end):
        inside = True
        for axis in range(len(low)):
            x, half = points[row, axis], high[axis] / 2 - low[axis] / 2
            inside &= low[axis] <= x <= high[axis]
            share = (x / 2 - low[axis] / 2) / half if inside and half > 0 else 0.0
            steps[axis] = min(int(share * 2.0**BITS), 2**BITS - 1)
        key = 0
        for depth in range(BITS):
            key = key << 1 | steps[unsigned(axes[depth])] >> shifts[depth] & 1
        keys[row] = key if inside else -1
