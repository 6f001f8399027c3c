"""A regular grid that is never stored: each cell is known by one number, its key."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.arguments import dimension_limit, show
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job

MAX_KEYS = 2**61
# Beyond this a float no longer tells neighbouring cells apart.
MAX_SIDE = 2**48
GRAIN = 1 << 16
# Room for the wavelet's taps, even along a constant feature.
_MIN_SIDE = 5


class Box(NamedTuple):
    """The lowest and the highest corner of a box."""

    low: Floats
    high: Floats

    @property
    def half_sides(self) -> Floats:
        """Half of each side, because the difference of two huge values can overflow."""
        return self.high / 2 - self.low / 2

    def sides_in_cells(self, size: float) -> Floats:
        """Count the cells of this size that cover each side."""
        with np.errstate(over="ignore"):
            return np.floor(self.half_sides / size * 2) + 1


class Frame(NamedTuple):
    """A grid. Along each axis x lies in cell floor(((x - origin) / size + shift) * scale).

    Cells from -margin to below shape + margin have keys. A step of up to `margin` cells from inside the shape is
    therefore a fixed difference of keys.
    """

    origin: Floats
    size: float
    shift: float
    scale: float
    shape: Ints
    margin: int

    @property
    def radixes(self) -> Ints:
        """The number of cells with keys along each axis."""
        return self.shape + 2 * self.margin

    @property
    def strides(self) -> Ints:
        """The difference of keys that one step along each axis makes."""
        return np.append(np.cumprod(self.radixes[:0:-1])[::-1], 1)

    @property
    def cell_size(self) -> float:
        """The side of a cell, in the features' units."""
        return self.size / self.scale

    def cells(self, keys: Ints, job: Job) -> IntMatrix:
        """Decode keys into the cells' coordinates."""
        cells = np.empty((len(keys), len(self.shape)), np.int64)
        for some in job.slices(len(keys), 4):
            cells[some] = keys[some, None] // self.strides % self.radixes - self.margin
        return cells

    def keys(self, cells: IntMatrix) -> Ints:
        """Encode the cells' coordinates as keys."""
        return np.asarray((cells + self.margin) @ self.strides)

    def corner(self, cells: IntMatrix | Matrix) -> Matrix:
        """The lower corners of cells, in the features' units."""
        with np.errstate(over="ignore"):
            return np.asarray((self.origin / 2 + (cells / self.scale - self.shift) / 2 * self.size) * 2)


def grid_dimension_limit(name: str, limit: int) -> Callable[[int, object], None]:
    """Make the `check_dimensions` of a grid method."""
    detail = "The work on a grid grows exponentially with its dimensions."
    return dimension_limit(name, limit, "Use hdbscan, dbscan or kmeans, or give fewer features.", detail)


def bounding_box(points: Matrix, job: Job) -> Box:
    """Find the smallest box that holds all points."""
    box = Box(points[0].copy(), points[0].copy())
    job.run(_widen, points, box.low, box.high)
    return box


def fits(box: Box, size: float, margin: int) -> bool:
    """Whether every cell of this size in the box can have a key."""
    sides = np.maximum(box.sides_in_cells(size), _MIN_SIDE).tolist()
    return max(sides) <= MAX_SIDE and math.prod(int(side) + 2 * margin for side in sides) <= MAX_KEYS


def frame_over(box: Box, size: float, margin: int) -> Frame:
    """Lay a grid over the box, or refuse cells that are too small."""
    if not size > 0 or not fits(box, size, margin):
        raise LimitExceeded(
            f"cells of size {show(size)} are too small for the range of the features",
            detail=f"A grid has at most {MAX_KEYS:.1e} cells, empty ones included, and {MAX_SIDE:.1e} in a line.",
            hint="Use larger cells, leave out far outliers, or use dbscan.",
        )
    shape = np.maximum(box.sides_in_cells(size), _MIN_SIDE).astype(np.int64)
    return Frame(box.low, size, 0.0, 1.0, shape, margin)


def keys_of(points: Matrix, frame: Frame, job: Job) -> Ints:
    """The key of each row's cell, or -1 outside the frame."""
    keys = np.empty(len(points), np.int64)
    job.split(_quantize, len(points), GRAIN, points, frame, keys)
    return keys


@kernel
def _widen(stop: Stop, points: Matrix, low: Floats, high: Floats) -> None:
    for row in range(len(points)):
        if stopped(stop):
            return
        for axis in range(len(low)):
            if points[row, axis] < low[axis]:
                low[axis] = points[row, axis]
            elif points[row, axis] > high[axis]:
                high[axis] = points[row, axis]


@kernel
def _quantize(stop: Stop, start: int, end: int, points: Matrix, frame: Frame, keys: Ints) -> None:
    for row in range(start, end):
        key = 0
        for axis in range(len(frame.shape)):
            offset = (points[row, axis] / 2 - frame.origin[axis] / 2) / frame.size * 2
            cell = np.floor((offset + frame.shift) * frame.scale) + frame.margin
            radix = frame.shape[axis] + 2 * frame.margin
            if not 0 <= cell < radix:
                key = -1
                break
            key = key * radix + int(cell)
        keys[row] = key
