"""The nearest entry to one point at a time, where the cost of each call counts."""

import math
import struct
from collections.abc import Sequence

import numpy as np

from pgclust_engine.algorithms.birch.summary import TreeSummary
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import kernel

NOT_FINITE = -2


class Lookup:
    """A tree's entries, sorted along their widest axis and searched outwards from a point."""

    def __init__(self, tree: TreeSummary) -> None:
        means = tree.means
        axis = int(means.std(axis=0).argmax())
        order = np.argsort(means[:, axis])
        self.dims = tree.dims
        self.size = means.nbytes + order.nbytes + 1024
        self._point = np.empty(tree.dims)
        self._write = struct.Struct(f"{tree.dims}d").pack_into
        self._search = _nearest_entry.compiled
        self._arguments = self._point, means[order], order, axis, tree.exponent

    def nearest(self, point: Sequence[float]) -> int:
        """Find the nearest entry; ties go to the first. Raises struct.error for anything but `dims` numbers."""
        self._write(self._point.data, 0, *point)
        return self._search(*self._arguments)


@kernel
def _nearest_entry(point: Floats, means: Matrix, numbers: Ints, axis: int, exponent: int) -> int:
    for at in range(len(point)):
        if not math.isfinite(point[at]):
            return NOT_FINITE
        point[at] = math.ldexp(point[at], -exponent)
    low = int(np.searchsorted(means[:, axis], point[axis]))
    best, least = len(means), math.inf
    for first, end, step in ((low, len(means), 1), (low - 1, -1, -1)):
        for position in range(first, end, step):
            row = unsigned(position)
            if (means[row, axis] - point[axis]) ** 2 > least:
                break
            square = 0.0
            for at in range(len(point)):
                square += (means[row, at] - point[at]) ** 2
            if square < least or (square == least and numbers[row] < best):
                best, least = numbers[row], square
    return best
