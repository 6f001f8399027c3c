"""Bounds on the proxies of wide rows, from float32 arithmetic on whole blocks. They only ever rule pairs out."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Matrix32
from pgclust_engine.kernels.distance import EUCLIDEAN, MANHATTAN, Ruler
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.job import Job

_FLOAT32_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-30
_MAX_SIZE = 1e30
# The float64 rounding of a cosine.
_COSINE_ROUNDING = 1e-10
_BLOCK_VALUES = 1 << 18
_PRODUCT_STEP = 1 << 29
_DIFFERENCE_STEP = 1 << 26
_STRIP = 256


class Vectors(NamedTuple):
    """With e an entry of `estimate`, a pair's proxy is from `base + base + e` to that plus `slack + slack`."""

    values: Matrix32
    base: Floats
    slack: Floats


class Estimator:
    """`ruler` is the one under which the estimates are proxies."""

    def __init__(self, coords: Matrix, ruler: Ruler, job: Job) -> None:
        self._job = job
        self.ruler = ruler
        self._squares = ruler.metric <= EUCLIDEAN
        # Offsets from the middle keep more digits than the features would.
        sample = coords[:: max(1, coords.size // _BLOCK_VALUES), : ruler.dims]
        self._centre = np.median(sample * ruler.scale, axis=0)

    def vectors(self, coords: Matrix, rows: Ints) -> Vectors:
        dims = self.ruler.dims
        values, sizes = np.empty((len(rows), dims), np.float32), np.empty(len(rows))
        step = max(1, _BLOCK_VALUES // dims)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            with np.errstate(over="ignore"):
                offsets = coords[rows[part], :dims] * self.ruler.scale - self._centre
                sizes[part] = np.vecdot(offsets, offsets) if self._squares else np.abs(offsets).sum(axis=1)
            offsets[sizes[part] > _MAX_SIZE] = 0
            values[part] = offsets
            self._job.check()
        # Nothing is known about a row that float32 cannot hold.
        error = np.where(sizes > _MAX_SIZE, 1e300, sizes * ((dims + 8) * _FLOAT32_ROUNDING * 1.01))
        error += _COSINE_ROUNDING if self.ruler.metric < EUCLIDEAN else _UNDERFLOW
        return Vectors(values, np.minimum(sizes, _MAX_SIZE) * self._squares - error, 2 * error)

    def estimate(self, left: Matrix32, right: Matrix32, out: Matrix32) -> None:
        """Fill `out[i, j]` for each row i of `left` and j of `right`."""
        work = (_PRODUCT_STEP if self._squares else _DIFFERENCE_STEP) // left.size
        step = max(min(work, -(-len(right) // self._job.threads)), 16)
        doubled = left * np.float32(-2)
        _differences.load()

        def fill(start: int) -> None:
            part = right[start : start + step]
            if self._squares:
                np.matmul(doubled, part.T, out=out[: len(left), start : start + len(part)])
            else:
                _differences(self.ruler.metric == MANHATTAN, left, part.T.copy(), start, out)

        for _ in self._job.map(fill, range(0, len(right), step)):
            pass


@kernel
def _differences(summed: bool, left: Matrix32, columns: Matrix32, offset: int, out: Matrix32) -> None:
    for start in range(0, columns.shape[1], _STRIP):
        count = min(_STRIP, columns.shape[1] - start)
        for i in range(len(left)):
            totals = out[i, offset + start : offset + start + count]
            for j in range(count):
                totals[j] = 0
            for k in range(len(columns)):
                value = left[i, k]
                for j in range(count):
                    gap = abs(columns[k, unsigned(start + j)] - value)
                    # `max` would compile to masked stores, which are slow on some CPUs.
                    totals[j] = totals[j] + gap if summed else np.fmax(totals[j], gap)
