"""Bounds on the proxies of wide rows, from float32 arithmetic on whole blocks. They only ever rule pairs out."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix32
from pgclust_engine.kernels.distance import EUCLIDEAN, MANHATTAN, DistanceSpec
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.neighbors.space import Space
from pgclust_engine.neighbors.wide_rows import WideRows, wide_rows
from pgclust_engine.runtime.job import Job

_FLOAT32_ROUNDING = 2.0**-24
_UNDERFLOW = 1e-30
# Larger offsets could overflow a float32 product.
_MAX_OFFSET = 2.0**50
# The float64 rounding of a cosine.
_COSINE_ROUNDING = 1e-10
_BLOCK_VALUES = 1 << 17
_PRODUCT_STEP = 1 << 29
_DIFFERENCE_STEP = 1 << 26
_STRIP = 256


class Bounds(NamedTuple):
    """With e an entry of `estimate`, a pair's proxy is from `base + base + e` to that plus `slack + slack`."""

    base: Floats
    slack: Floats


class Estimator:
    """Estimates towards the rows of a space. `spec` is the one under which they are proxies.

    It works on offsets from the middle, which keep more digits than the features would. They are made a block at a
    time, and never kept.
    """

    def __init__(self, space: Space, spec: DistanceSpec, job: Job) -> None:
        self._job = job
        self.spec = spec
        self.rows = wide_rows(space, job)
        self._squares = spec.metric <= EUCLIDEAN
        self._step = max(1, _BLOCK_VALUES // spec.dims)
        job.reserve(4 * _BLOCK_VALUES * job.threads, "the rows in float4")
        sample = space.select(sample_rows(len(space), self._step)).lay_out()[:, : spec.dims]
        self._centre = np.median(sample * spec.scale, axis=0)
        _write_offsets.load()
        _differences.load()

    def offsets(self, source: WideRows, rows: Ints) -> Matrix32:
        """A few rows in float32. Several threads may call this at once."""
        values = np.empty((len(rows), self.spec.dims), np.float32)
        _write_offsets(self.spec.scale, source, rows, self._centre, values)
        return values

    def bounds(self, source: WideRows, rows: Ints) -> Bounds:
        sizes = np.empty(len(rows))
        for start in range(0, len(rows), self._step):
            offsets = self.offsets(source, rows[start : start + self._step]).astype(np.float64)
            size = np.vecdot(offsets, offsets) if self._squares else np.abs(offsets).sum(axis=1)
            sizes[start : start + self._step] = np.where(
                np.abs(offsets).max(axis=1) < _MAX_OFFSET, size, np.inf
            )
            self._job.check()
        # Nothing is known about a row that float32 cannot hold.
        error = np.where(sizes == np.inf, 1e300, sizes * ((self.spec.dims + 12) * _FLOAT32_ROUNDING * 1.01))
        error += _COSINE_ROUNDING if self.spec.metric < EUCLIDEAN else _UNDERFLOW
        return Bounds(np.where(sizes == np.inf, 0, sizes) * self._squares - error, 2 * error)

    def estimate(self, left: Matrix32, right: Ints, out: Matrix32) -> None:
        """Fill `out[i, j]` for each row i of `left` and each of the space's rows `right[j]`."""
        work = (_PRODUCT_STEP if self._squares else _DIFFERENCE_STEP) // left.size
        step = max(min(work, -(-len(right) // self._job.threads)), 16)
        doubled = left * np.float32(-2)

        def fill(first: int) -> None:
            last = min(first + step, len(right))
            for start in range(first, last, self._step):
                part = self.offsets(self.rows, right[start : min(start + self._step, last)])
                if self._squares:
                    np.matmul(doubled, part.T, out=out[: len(left), start : start + len(part)])
                else:
                    _differences(self.spec.metric == MANHATTAN, left, part.T.copy(), start, out)

        for _ in self._job.map(fill, range(0, len(right), step)):
            pass


@kernel
def _write_offsets(scale: float, source: WideRows, rows: Ints, centre: Floats, out: Matrix32) -> None:
    for at in range(len(rows)):
        row, first, second = unsigned(rows[at]), scale, 1.0
        if len(source.factors):
            first, second = source.factors[row, 0], source.factors[row, 1] / source.factors[row, 2]
        if len(source.singles):
            for k in range(len(centre)):
                out[at, k] = _clipped(source.singles[row, k] * first * second - centre[k])
        else:
            for k in range(len(centre)):
                out[at, k] = _clipped(source.doubles[row, k] * first * second - centre[k])


@inline
def _clipped(offset: float) -> float:
    offset = offset if offset < _MAX_OFFSET else _MAX_OFFSET
    return offset if offset > -_MAX_OFFSET else -_MAX_OFFSET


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
