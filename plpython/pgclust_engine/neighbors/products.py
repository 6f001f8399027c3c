"""Neighbours among wide rows. A float32 matrix product settles nearly every pair of a tile, and the pairs that
its rounding error leaves in doubt go to the exact predicate.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Matrix32
from pgclust_engine.kernels.distance import DistanceSpec, Radius, within
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.neighbors.space import Metric, Space

_FLOAT32_ROUNDING = 2.0**-24
# Longer vectors could overflow a float32 product, and shorter gaps could underflow in it.
_MAX_SQUARED_LENGTH = 1e36
_UNDERFLOW = 1e-30
_STRIP = 64


class _Block(NamedTuple):
    rows: Ints
    vectors: Matrix32
    squared_lengths: Floats


class ProductFilter:
    def __init__(self, space: Space, spec: DistanceSpec, reach: Radius, partition: Ints) -> None:
        self._space = space
        self._spec = spec
        self._reach = reach
        self._partition = partition
        self._times = np.empty(0) if space.times is None else space.times
        self._last_left: _Block | None = None
        _sift.load()
        _check_doubtful.load()

    def pairs(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """The neighbours of one tile. Several threads may call this at once."""
        x = self._last_left
        if x is None or x.rows is not left:
            x = self._last_left = self._block(left, left[0])
        y = self._block(right, left[0])
        with np.errstate(all="ignore"):
            products = x.vectors @ y.vectors.T
        a, b = np.empty(products.size, np.int64), np.empty(products.size, np.int64)
        found, doubtful = _sift(self._spec, self._reach, x, y, products, self._partition, self._times, a, b)
        if doubtful:
            rows_a, places_a = np.unique(a[-doubtful:], return_inverse=True)
            rows_b, places_b = np.unique(b[-doubtful:], return_inverse=True)
            laid_a, laid_b = self._space.select(rows_a).lay_out(), self._space.select(rows_b).lay_out()
            found = _check_doubtful(self._spec, self._reach, laid_a, places_a, laid_b, places_b, found, a, b)
        return a[:found].copy(), b[:found].copy()

    def _block(self, rows: Ints, origin: int) -> _Block:
        """Vectors whose squared distance is the proxy: unit vectors, or offsets from a row, which keep digits."""
        features = self._space.features
        values = features[rows].astype(np.float64, copy=False)
        with np.errstate(all="ignore"):
            if self._space.metric is Metric.cosine:
                if features.dtype == np.float64:
                    values /= np.abs(values).max(axis=1, keepdims=True)
                values *= 1 / np.sqrt(np.vecdot(values, values))[:, None]
            else:
                values -= features[origin]
                values *= self._spec.scale
            lengths = np.vecdot(values, values)
            lengths[lengths > _MAX_SQUARED_LENGTH] = math.nan
            return _Block(rows, values.astype(np.float32), lengths)


@kernel
def _sift(
    spec: DistanceSpec,
    reach: Radius,
    x: _Block,
    y: _Block,
    products: Matrix32,
    partition: Ints,
    times: Floats,
    a: Ints,
    b: Ints,
) -> tuple[int, int]:
    """Write sure pairs from the front of `a` and `b`, and doubtful ones from the back. A NaN is doubtful."""
    error = (spec.dims + 8) * _FLOAT32_ROUNDING * 1.01
    outer, inner = reach.outer + _UNDERFLOW, reach.inner - _UNDERFLOW
    sure, doubtful = 0, 0
    for i in range(len(x.rows)):
        row, length = x.rows[i], x.squared_lengths[i]
        for strip in range(i + 1 if x.rows[0] == y.rows[0] else 0, len(y.rows), _STRIP):
            end = min(strip + _STRIP, len(y.rows))
            # This loop is vectorized, and clears most strips.
            far = 0
            for j in range(strip, end):
                far += (length + y.squared_lengths[unsigned(j)]) * (1 - error) - 2.0 * products[
                    i, unsigned(j)
                ] > outer
            if far == end - strip:
                continue
            for j in range(strip, end):
                lengths, other = length + y.squared_lengths[j], y.rows[j]
                if lengths * (1 - error) - 2.0 * products[i, j] > outer or partition[row] != partition[other]:
                    continue
                if len(times) and abs(times[row] - times[other]) > spec.time_eps:
                    continue
                if lengths * (1 + error) - 2.0 * products[i, j] <= inner:
                    a[sure], b[sure] = row, other
                    sure += 1
                else:
                    doubtful += 1
                    a[len(a) - doubtful], b[len(b) - doubtful] = row, other
    return sure, doubtful


@kernel
def _check_doubtful(
    spec: DistanceSpec,
    reach: Radius,
    x: Matrix,
    places_x: Ints,
    y: Matrix,
    places_y: Ints,
    found: int,
    a: Ints,
    b: Ints,
) -> int:
    first = len(a) - len(places_x)
    for pair in range(len(places_x)):
        if within(spec, reach, x, places_x[pair], y, places_y[pair]):
            a[found], b[found] = a[first + pair], b[first + pair]
            found += 1
    return found
