"""Distances between rows and boxes, for every metric.

Rows are laid out by `neighbors.space`. A *proxy* is cheap, grows with the distance, and can be bounded by boxes:
the sum of squares, the sum, or the maximum of the differences. It only ever prunes or accepts with a margin;
`distance` alone decides. Rows too far apart in time are infinitely far apart.
"""

import math
import sys
from typing import NamedTuple

from pgclust_engine.kernels.arrays import Floats, Matrix, Stop
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.kernels.metrics.geodesy import MEAN_RADIUS, TIGHTEST_RADIUS, geodesic, great_circle

# The order matters: up to EUCLIDEAN the proxy sums squares.
GEODESIC, HAVERSINE, COSINE, EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(6)

_RELATIVE_MARGIN = 1e-14
_METRE_MARGIN = 1e-7
# The earth is nowhere flatter than a sphere of this radius.
_FLATTEST_RADIUS = 6.41e6
# The largest radius. Infinity stands for rows apart in time, which no radius reaches.
LARGEST = sys.float_info.max


class DistanceSpec(NamedTuple):
    """How kernels measure the distance of two rows."""

    metric: int
    dims: int
    # A power of two that multiplies each difference. It changes no digit, and keeps squares in range.
    scale: float
    # Where finite, column `dims` holds the time.
    time_eps: float


class Radius(NamedTuple):
    """A radius, with the proxies up to which a pair is surely within it and past which it surely is not."""

    eps: float
    inner: float
    outer: float


@inline
def boxed_columns(spec: DistanceSpec) -> int:
    """Count the columns that a box bounds: the dimensions, and the time if there is one."""
    return spec.dims + (spec.time_eps < math.inf)


@inline
def add_difference(spec: DistanceSpec, total: float, difference: float) -> float:
    """Add one column's difference to a proxy."""
    difference *= spec.scale
    if spec.metric <= EUCLIDEAN:
        return total + difference * difference
    return total + abs(difference) if spec.metric == MANHATTAN else max(total, abs(difference))


@inline
def proxy(spec: DistanceSpec, a: Matrix, i: int, b: Matrix, j: int) -> float:
    """Compute the proxy of row i of `a` and row j of `b`."""
    i, j, dims = unsigned(i), unsigned(j), spec.dims
    if spec.time_eps < math.inf and abs(a[i, dims] - b[j, dims]) > spec.time_eps:
        return math.inf
    if dims == 2:
        return add_difference(spec, add_difference(spec, 0.0, a[i, 0] - b[j, 0]), a[i, 1] - b[j, 1])
    total = 0.0
    for k in range(dims):
        total = add_difference(spec, total, a[i, k] - b[j, k])
    return total


@inline
def near_proxy(
    spec: DistanceSpec, low_a: Matrix, high_a: Matrix, i: int, low_b: Matrix, high_b: Matrix, j: int
) -> float:
    """Bound from below the proxy of any two rows from two boxes. A row is a box whose corners are equal."""
    i, j, dims = unsigned(i), unsigned(j), spec.dims
    if spec.time_eps < math.inf:
        wait = max(low_a[i, dims] - high_b[j, dims], low_b[j, dims] - high_a[i, dims])
        if wait > spec.time_eps:
            return math.inf
    total = 0.0
    for k in range(dims):
        gap = max(low_a[i, k] - high_b[j, k], low_b[j, k] - high_a[i, k])
        total = add_difference(spec, total, max(gap, 0.0))
    return total


@inline
def far_proxy(
    spec: DistanceSpec, low_a: Matrix, high_a: Matrix, i: int, low_b: Matrix, high_b: Matrix, j: int
) -> float:
    """Bound from above the proxy of any two rows from two boxes."""
    i, j, dims = unsigned(i), unsigned(j), spec.dims
    if spec.time_eps < math.inf:
        wait = max(high_a[i, dims] - low_b[j, dims], high_b[j, dims] - low_a[i, dims])
        if wait > spec.time_eps:
            return math.inf
    total = 0.0
    for k in range(dims):
        total = add_difference(spec, total, max(high_a[i, k] - low_b[j, k], high_b[j, k] - low_a[i, k]))
    return total


@inline
def distance_from_proxy(spec: DistanceSpec, known: float, a: Matrix, i: int, b: Matrix, j: int) -> float:
    """The distance of two rows whose proxy is known."""
    if spec.metric == EUCLIDEAN:
        return math.sqrt(known) / spec.scale
    if spec.metric > EUCLIDEAN or known == 0 or known == math.inf:
        return known / spec.scale
    return _curved_distance(spec, a, i, b, j)


@helper
def distance(spec: DistanceSpec, a: Matrix, i: int, b: Matrix, j: int) -> float:
    """Compute the exact distance of row i of `a` and row j of `b`."""
    return distance_from_proxy(spec, proxy(spec, a, i, b, j), a, i, b, j)


@helper
def _curved_distance(spec: DistanceSpec, a: Matrix, i: int, b: Matrix, j: int) -> float:
    if spec.metric == COSINE:
        product, a_squared, b_squared = 0.0, 0.0, 0.0
        for k in range(a.shape[1] - spec.dims, a.shape[1]):
            product += a[i, k] * b[j, k]
            a_squared += a[i, k] * a[i, k]
            b_squared += b[j, k] * b[j, k]
        return min(max(1 - product / math.sqrt(a_squared * b_squared), 0.0), 2.0)
    p, q = (a[i, 0], a[i, 1], a[i, 2]), (b[j, 0], b[j, 1], b[j, 2])
    return geodesic(p, q) if spec.metric == GEODESIC else great_circle(p, q)


@inline
def outer_proxy(spec: DistanceSpec, radius: float) -> float:
    """Return a proxy that no pair within `radius` exceeds."""
    if spec.metric > EUCLIDEAN:
        return radius * spec.scale
    if spec.metric == COSINE:
        return 2 * (radius + (spec.dims + 4) * 1e-15)
    if spec.metric == EUCLIDEAN:
        return (radius * spec.scale) * (radius * spec.scale) * (1 + _RELATIVE_MARGIN)
    # A chord is never longer than its arc.
    return (radius + _METRE_MARGIN) * (radius + _METRE_MARGIN) * (1 + _RELATIVE_MARGIN)


@helper
def inner_proxy(spec: DistanceSpec, radius: float) -> float:
    """Return a proxy up to which every pair is within `radius`."""
    if spec.metric > EUCLIDEAN:
        return radius * spec.scale
    if spec.metric == COSINE:
        return 2 * max(radius - (spec.dims + 4) * 1e-15, 0.0)
    if spec.metric == EUCLIDEAN:
        return (radius * spec.scale) * (radius * spec.scale) * (1 - _RELATIVE_MARGIN)
    if radius > math.pi * MEAN_RADIUS * 1.001:
        return (3 * MEAN_RADIUS) ** 2
    bend = TIGHTEST_RADIUS if spec.metric == GEODESIC else MEAN_RADIUS
    chord = 2 * bend * math.sin(min(radius / (2 * bend), math.pi / 2))
    return max(chord - _METRE_MARGIN, 0.0) ** 2 * (1 - _RELATIVE_MARGIN)


@inline
def least_distance(spec: DistanceSpec, known: float) -> float:
    """Bound from below the distance of a pair with at least this proxy. For the flat metrics it is exact."""
    if spec.metric == EUCLIDEAN:
        return math.sqrt(known) / spec.scale
    if spec.metric > EUCLIDEAN:
        return known / spec.scale
    if spec.metric == COSINE:
        return max(known / 2 - (spec.dims + 4) * 2e-15, 0.0)
    return max(math.sqrt(known) * (1 - 1e-13 + known * (1 / (24 * _FLATTEST_RADIUS**2))) - 1e-6, 0.0)


def axis_difference(spec: DistanceSpec, known: float, axes: int = 1) -> float:
    """The difference that gives this proxy when each of `axes` columns has it."""
    if spec.metric != CHEBYSHEV:
        known /= axes
    return (math.sqrt(known) if spec.metric <= EUCLIDEAN else known) / spec.scale


def radius_of(spec: DistanceSpec, eps: float) -> Radius:
    """Turn eps into a `Radius`."""
    # Infinity stands for rows apart in time, which no radius reaches.
    largest = 1.7e308
    return Radius(eps, min(inner_proxy(spec, eps), largest), min(outer_proxy(spec, eps), largest))


@inline
def within(spec: DistanceSpec, radius: Radius, a: Matrix, i: int, b: Matrix, j: int) -> bool:
    """The one predicate: are these rows neighbours?"""
    known = proxy(spec, a, i, b, j)
    inside = known <= radius.inner
    # Not `and`: a branch on each half would be mispredicted, while the margin between them is almost never hit.
    if inside != (known <= radius.outer):
        return distance(spec, a, i, b, j) <= radius.eps
    return inside


@kernel
def pair_distances(
    stop: Stop, start: int, end: int, spec: DistanceSpec, a: Matrix, b: Matrix, out: Floats
) -> None:
    """Write the distance from each row of `a` to the same row of `b` into `out`."""
    for row in range(start, end):
        out[row] = distance(spec, a, row, b, row)
