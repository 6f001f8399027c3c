"""The cells around a cell, as runs along the last axis: each run is one range of keys."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.cells.frame import Frame
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.runtime.errors import LimitExceeded

MAX_RUNS = 10_000


class Stencil(NamedTuple):
    """The runs of cells around a cell, the nearest first."""

    # The difference of keys to each run's middle cell, the cells to either side of it, and its squared distance.
    middles: Ints
    halves: Ints
    squares: Ints

    @property
    def cells(self) -> int:
        """The number of cells in all runs."""
        return int((2 * self.halves + 1).sum())

    @property
    def grain(self) -> int:
        """How many cells to look around between two chances to cancel."""
        return max(1, (1 << 19) // (16 * len(self.halves) + self.cells))


def touching(frame: Frame) -> Stencil:
    """The cells that share a face, an edge or a corner."""
    middles, squares = np.zeros(1, np.int64), np.zeros(1, np.int64)
    for stride in frame.strides[:-1]:
        middles = np.add.outer(middles, [-stride, 0, stride]).ravel()
        squares = np.add.outer(squares, [1, 0, 1]).ravel()
    return _nearest_first(middles, np.ones_like(middles), squares)


def ball(frame: Frame, radius: float, span: int = 1) -> Stencil:
    """The cells whose centres are within `radius` cells.

    With a `span`, cells are blocks of that many finer cells a side, and the stencil has every block in which
    one of those can be so near.
    """
    limit = math.floor(radius * radius * (1 + 1e-12))
    extent = (math.isqrt(limit) + span - 1) // span
    steps = np.arange(-extent, extent + 1)
    step_squares = np.maximum((abs(steps) - 1) * span + 1, 0) ** 2
    middles, squares = np.zeros(1, np.int64), np.zeros(1, np.int64)
    for stride in frame.strides[:-1]:
        if np.searchsorted(np.sort(step_squares), limit - squares, "right").sum() > MAX_RUNS:
            raise too_many_neighbours(radius)
        run, step = np.nonzero(np.add.outer(squares, step_squares) <= limit)
        middles, squares = middles[run] + steps[step] * stride, squares[run] + step_squares[step]
    half_lengths = np.searchsorted(step_squares[extent:], limit - squares, "right") - 1
    return _nearest_first(middles, half_lengths, squares)


def too_many_neighbours(radius: float) -> LimitExceeded:
    """Make the error for an eps that spans too many cells."""
    return LimitExceeded(
        f"eps spans {radius:.4g} cells, too many for this number of dimensions",
        hint="Use a larger cell_size, or dbscan, which needs no cells.",
    )


def _nearest_first(middles: Ints, halves: Ints, squares: Ints) -> Stencil:
    order = np.argsort(squares, kind="stable")
    return Stencil(middles[order], halves[order], squares[order])
