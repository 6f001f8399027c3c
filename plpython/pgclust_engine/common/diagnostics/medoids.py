"""Each cluster's medoid: the row with the least weighted sum of distances to the others.

That sum is convex in the position, so its tangent at one row bounds it from below at all rows, as does the triangle
inequality. Few rows then need a sum of their own. On the earth, a convex function of the chord that is just
short of the arc stands in for it.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.diagnostics.groups import Groups
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.metrics.distance import (
    CHEBYSHEV,
    COSINE,
    MANHATTAN,
    DistanceSpec,
    distance_from_proxy,
    proxy,
)
from pgclust_engine.runtime.job import Job

# A cluster's search ends after this many coordinates, but not before this many rows were tried.
_MOST_WORK, _FEWEST_TRIES = 1 << 29, 128
# A distance on the earth costs as much as this many coordinates.
_ARC_WORK = 32
# Metres. The earth is curved more than this everywhere.
_FLATTEST_RADIUS = 6.42e6
# Sums this close are equal, and the first row wins.
_TIE = 1e-12


class Medoids(NamedTuple):
    """Each group's medoid."""

    rows: Ints
    # The mean and the largest distance of the cluster's rows from it.
    mean_distance: Floats
    radius: Floats
    # False where the search ended before all other rows were ruled out.
    proven: Mask


class _MedoidSearch(NamedTuple):
    spec: DistanceSpec
    coords: Matrix
    weights: Floats
    groups: Groups
    centres: Matrix
    quick: bool
    # For each row, at most its mean distance; infinite once it is settled.
    bounds: Floats
    distances: Floats
    # For each group.
    slopes: Matrix


def find_medoids(
    spec: DistanceSpec,
    coords: Matrix,
    weights: Floats,
    groups: Groups,
    centres: Matrix,
    wanted: Ints,
    quick: bool,
    job: Job,
) -> Medoids:
    """Find the medoids of the `wanted` groups. `quick` takes the row nearest to the group's mean in `centres`."""
    count = len(centres)
    job.reserve(16 * len(coords) + count * (8 * spec.dims + 25), "the medoids")
    unknown = np.full(count, np.nan)
    found = Medoids(np.full(count, -1), unknown, unknown.copy(), np.ones(count, np.bool_))
    scratch = np.zeros(len(coords)), np.empty(len(coords)), np.empty((count, spec.dims))
    search = _MedoidSearch(spec, coords, weights, groups, centres, quick, *scratch)
    job.split(_search_groups, len(wanted), max(1, len(wanted) // 256), search, wanted, found)
    return found


@kernel
def _search_groups(
    stop: Stop, first: int, last: int, search: _MedoidSearch, wanted: Ints, found: Medoids
) -> None:
    spec, coords = search.spec, search.coords
    cost = _ARC_WORK if spec.metric < COSINE else spec.dims
    for group in wanted[first:last]:
        start, end = search.groups.starts[group], search.groups.starts[group + 1]
        rows = search.groups.rows[start:end]
        bounds, distances = search.bounds[start:end], search.distances[start:end]
        slope, total, best = search.slopes[group], 0.0, 1.7e308
        for row in rows:
            total += search.weights[row]
        for tries in range(len(rows) + 1):
            # In turn, the open row nearest to the mean and the one with the lowest bound.
            tried, least = -1, math.inf
            for position in range(len(rows)):
                if bounds[position] <= best * (1 + 1e-9) and not stopped(stop):
                    rank = (
                        bounds[position]
                        if tries & 1
                        else proxy(spec, coords, rows[position], search.centres, group)
                    )
                    if tried < 0 or rank < least:
                        tried, least = position, rank
            if tried < 0:
                break
            if (tries and search.quick) or (tries >= _FEWEST_TRIES and tries * len(rows) * cost > _MOST_WORK):
                found.proven[group] = False
                break
            row = rows[tried]
            mean, height, farthest = _measure(stop, search, rows, row, total, distances, slope)
            wins_tie = mean <= best * (1 + _TIE) and row < found.rows[group]
            if found.rows[group] < 0 or mean < best * (1 - _TIE) or wins_tie:
                best, found.rows[group] = min(mean, 1.7e308), row
                found.mean_distance[group], found.radius[group] = mean, farthest
            for position in range(len(rows)):
                if stopped(stop):
                    return
                bound = height
                for k in range(spec.dims):
                    bound += slope[k] * (coords[rows[position], k] - coords[row, k])
                if spec.metric != COSINE:
                    bound = max(bound, abs(mean - distances[position]))
                bounds[position] = math.inf if distances[position] == 0 else max(bounds[position], bound)


@helper
def _measure(
    stop: Stop, search: _MedoidSearch, rows: Ints, row: int, total: float, distances: Floats, slope: Floats
) -> tuple[float, float, float]:
    """A row's mean distance, the tangent's height there, and its largest distance. Fills `distances` and `slope`."""
    spec, coords = search.spec, search.coords
    mean, height, farthest = 0.0, 0.0, 0.0
    for k in range(spec.dims):
        slope[k] = 0
    for position in range(len(rows)):
        if stopped(stop):
            break
        other = rows[position]
        share = search.weights[other] / total if total > 0 else 1 / len(rows)
        known = proxy(spec, coords, row, coords, other)
        distance = distances[position] = distance_from_proxy(spec, known, coords, row, coords, other)
        mean, farthest = mean + share * distance, max(farthest, distance)
        straight, bend = (
            (math.sqrt(known), known / _FLATTEST_RADIUS**2) if spec.metric < COSINE else (distance, 0.0)
        )
        height += share * straight * (1 + bend / 24)
        for k in range(spec.dims):
            offset = coords[row, k] - coords[other, k]
            if spec.metric == COSINE:
                slope[k] -= share * coords[other, k]
            elif spec.metric == MANHATTAN:
                slope[k] += share * np.sign(offset)
            elif spec.metric == CHEBYSHEV:
                if abs(offset) == distance:
                    slope[k] += share * np.sign(offset)
                    break
            elif straight > 0:
                slope[k] += share * (offset / straight) * (1 + bend / 8)
    return mean, height, farthest
