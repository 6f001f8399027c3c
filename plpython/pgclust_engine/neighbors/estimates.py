"""Bounds on the proxies of wide rows, from float32 arithmetic on whole blocks. They only ever rule pairs out."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix32
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.metrics.distance import EUCLIDEAN, MANHATTAN, DistanceSpec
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
# The error of a row that is too far out for float32.
UNKNOWN = 1e300
_BLOCK_VALUES = 1 << 17
# What `estimate` needs on each thread.
BYTES_PER_THREAD = 4 * _BLOCK_VALUES
_PRODUCT_STEP = 1 << 29
_DIFFERENCE_STEP = 1 << 26
_STRIP = 256


class Bounds(NamedTuple):
    """With e an entry of `estimate`, a pair's proxy is from `base + base + e` to that plus `slack + slack`."""

    base: Floats
    slack: Floats


class Estimator:
    """Estimates from any rows to those of a space. `spec` is the one under which they are proxies.

    It works on offsets from a centre, which keep more digits than the features would. They are made a block at a
    time, and never kept. Any thread may call the methods that work on one block.
    """

    def __init__(self, space: Space, members: Ints | None, spec: DistanceSpec, job: Job) -> None:
        self._space, self._members, self._job = space, members, job
        self.spec = spec
        self.rows = wide_rows(space, job)
        self._squares = spec.metric <= EUCLIDEAN
        self._step = max(1, _BLOCK_VALUES // spec.dims)
        _write_offsets.load()
        if not self._squares:
            _differences.load()

    def source(self, space: Space) -> WideRows:
        """Return the rows of this space or another in the form that `offsets` reads."""
        return self.rows if space is self._space else wide_rows(space, self._job)

    def offsets(self, source: WideRows, rows: Ints, centre: Floats) -> Matrix32:
        """Convert the rows of one block to float32."""
        values = np.empty((len(rows), self.spec.dims), np.float32)
        _write_offsets(self.spec.scale, source, rows, centre, values)
        return values

    def block_bounds(self, offsets: Matrix32) -> Bounds:
        """Bound the error that each row of one block brings into an estimate."""
        if self._squares:
            sizes = np.einsum("ij,ij->i", offsets, offsets, dtype=np.float64)
        else:
            sizes = np.abs(offsets).sum(axis=1, dtype=np.float64)
        # Nothing is known about a row that float32 cannot hold.
        known = sizes < _MAX_OFFSET ** (1 + self._squares)
        error = np.where(known, sizes * ((self.spec.dims + 12) * _FLOAT32_ROUNDING * 1.01), UNKNOWN)
        error += _COSINE_ROUNDING if self.spec.metric < EUCLIDEAN else _UNDERFLOW
        return Bounds(sizes * (known & self._squares) - error, 2 * error)

    def against(self, left: Matrix32) -> Callable[[Matrix32, Matrix32, int], object]:
        """Return `fill(right, out, column)`, which writes one block's estimates into `out` from that column on."""
        if not self._squares:
            is_manhattan = self.spec.metric == MANHATTAN
            return lambda right, out, column: _differences(is_manhattan, left, right.T.copy(), column, out)
        doubled = left * np.float32(-2)
        return lambda right, out, column: np.matmul(
            doubled, right.T, out=out[: len(left), column : column + len(right)]
        )

    @cached_property
    def _middle(self) -> Floats:
        sample = self._space.select(sample_rows(len(self._space), self._step)).lay_out()[:, : self.spec.dims]
        return np.asarray(np.median(sample * self.spec.scale, axis=0))

    def bounds(self, source: WideRows, rows: Ints) -> Bounds:
        """Bound the error that each of any number of rows brings into `estimate`."""
        found = Bounds(np.empty(len(rows)), np.empty(len(rows)))
        for part in self._job.slices(len(rows), 2 * self.spec.dims):
            offsets = self.offsets(source, rows[part], self._middle)
            found.base[part], found.slack[part] = self.block_bounds(offsets)
        return found

    @cached_property
    def member_bounds(self) -> Bounds:
        """The `bounds` of the members, which are all rows by default."""
        return self.bounds(self.rows, np.arange(len(self._space)) if self._members is None else self._members)

    def estimate(self, source: WideRows, left: Ints, right: Ints, out: Matrix32) -> None:
        """Fill `out[i, j]`, on all threads, for a few rows `left[i]` of `source` and the space's rows `right[j]`."""
        middle = self._middle
        work = (_PRODUCT_STEP if self._squares else _DIFFERENCE_STEP) // (len(left) * self.spec.dims)
        step = max(min(work, -(-len(right) // self._job.threads)), 16)
        fill = self.against(self.offsets(source, left, middle))

        def fill_from(first: int) -> None:
            last = min(first + step, len(right))
            for start in range(first, last, self._step):
                block = right[start : min(start + self._step, last)]
                fill(self.offsets(self.rows, block, middle), out, start)

        for _ in self._job.map(fill_from, range(0, len(right), step)):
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
                    difference = abs(columns[k, unsigned(start + j)] - value)
                    # `max` would compile to masked stores, which are slow on some CPUs.
                    totals[j] = totals[j] + difference if summed else np.fmax(totals[j], difference)
