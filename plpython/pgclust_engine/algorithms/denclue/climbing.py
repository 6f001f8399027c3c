"""Density attractors, and the paths that join them."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.algorithms.denclue.field import GRAIN, MAX_DIMS, NEAR, DensityField, density_at, measure
from pgclust_engine.common import dbscan
from pgclust_engine.common.contract import Dataset
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.kernels.union_find import find, flatten, union, union_pairs
from pgclust_engine.neighbors.knn import k_nearest
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

# In sigmas: the first step of a climb, how near a path must pass to take a cube's attractor, how near two ends must
# be to count as one attractor, and the spacing of the tests along a path.
_CLOSE = 0.5
_TOLERANCE = 1e-3
_MOST_STEPS = 300
_PATH_NEIGHBOURS = 10


class Attractors(NamedTuple):
    """The peaks of the density, the highest first, and the one that each start climbs to."""

    centres: Matrix
    densities: Floats
    of_start: Ints


@kernel
def _climb(
    stop: Stop,
    start: int,
    end: int,
    field: DensityField,
    heights: Floats,
    ends: Matrix,
    tops: Floats,
    links: Ints,
) -> None:
    """Move each of `ends` uphill. With `links`, they are the cubes, and stop next to any higher cube."""
    dims, sigma = ends.shape[1], field.sigma / field.scale
    trial = stack_floats(MAX_DIMS)[:dims]
    shift, way = stack_floats(MAX_DIMS), stack_floats(MAX_DIMS)
    for row in range(start, end):
        above = heights[row] if len(links) else math.inf
        top, stride, length = -1.0, _CLOSE, math.inf
        for k in range(dims):
            trial[k] = ends[row, k]
        for step in range(_MOST_STEPS):
            if stopped(stop):
                return
            density, guide, squared = density_at(field, trial, shift, heights, above)
            if density > top:
                if step and guide >= 0 and squared <= _CLOSE * _CLOSE:
                    links[row] = guide
                    break
                top, length = density, 0.0
                for k in range(dims):
                    ends[row, k], way[k] = trial[k], shift[k]
                    length += shift[k] * shift[k]
                length, stride = math.sqrt(length), min(stride * 1.25, _CLOSE)
                if length < _TOLERANCE * _TOLERANCE:
                    break
            elif stride <= max(length, _TOLERANCE):
                break
            else:
                stride /= 4
            if max(length, stride) < _TOLERANCE:
                break
            # A step to the mean always gains. A longer one crosses flat ground sooner, and is undone if it loses.
            for k in range(dims):
                trial[k] = ends[row, k] + way[k] * max(stride / length, 1.0) * sigma
        tops[row] = top


def _components(points: Matrix, radius: float, job: Job) -> Ints:
    """For each point, the first of those that steps of at most `radius` connect it to."""
    parameters = dbscan.Parameters(max(radius, math.ulp(0)), 1)
    labels = dbscan.find_density(Dataset(Space(points)), parameters, job).component
    first = np.full(len(points), len(points))
    np.minimum.at(first, labels, np.arange(len(points)))
    return take(first, labels, job)


def _merged(field: DensityField, ends: Matrix, tops: Floats, job: Job) -> Attractors:
    order = stable_order(-tops, job)
    ends = take(ends, order, job)
    ranks = np.arange(len(ends))
    leader = ranks if field.square_wave else _components(ends, _CLOSE * field.sigma / field.scale, job)
    leads = leader == ranks
    of_start = np.empty(len(ends), np.int64)
    of_start[order] = (np.cumsum(leads) - 1)[leader]
    return Attractors(ends[leads], tops[order[leads]], of_start)


def climb_from(field: DensityField, starts: Matrix, job: Job) -> Attractors:
    """Climb from each start to its attractor."""
    ends, tops = starts.copy(), np.empty(len(starts))
    job.split(_climb, len(ends), 16, field, field.weights, ends, tops, np.empty(0, np.int64))
    return _merged(field, ends, tops, job)


def climb_from_cubes(field: DensityField, heights: Floats, job: Job) -> Attractors:
    """Climb from each cube to its attractor. `heights` are the cubes' densities."""
    ends, tops, cubes = field.tree.coords.copy(), heights.copy(), np.arange(len(heights))
    if field.square_wave:
        links = measure(field, ends, job, heights)[1]
    else:
        links = cubes.copy()
        job.split(_climb, len(ends), GRAIN, field, heights, ends, tops, links)
    while not np.array_equal(onward := take(links, links, job), links):
        links = onward
        job.check()
    arrived = links == cubes
    found = _merged(field, ends[arrived], tops[arrived], job)
    return found._replace(of_start=take(found.of_start[np.cumsum(arrived) - 1], links, job))


@kernel
def _join_by_paths(
    stop: Stop,
    start: int,
    end: int,
    field: DensityField,
    xi: float,
    points: Matrix,
    attractor: Ints,
    a: Ints,
    b: Ints,
    lengths: Floats,
    parent: Ints,
) -> None:
    dims = points.shape[1]
    at, shift = stack_floats(MAX_DIMS)[:dims], stack_floats(MAX_DIMS)
    for pair in range(start, end):
        if find(parent, attractor[a[pair]]) == find(parent, attractor[b[pair]]):
            continue
        steps, is_dense = int(lengths[pair] / _CLOSE) + 2, True
        for step in range(1, steps):
            if stopped(stop):
                return
            for k in range(dims):
                at[k] = points[a[pair], k] + (points[b[pair], k] - points[a[pair], k]) * (step / steps)
            if density_at(field, at, shift, field.weights, math.inf)[0] < xi:
                is_dense = False
                break
        if is_dense:
            union(parent, attractor[a[pair]], attractor[b[pair]])


def _join_near(
    field: DensityField, xi: float, points: Matrix, attractor: Ints, parent: Ints, job: Job
) -> None:
    """Unite, in `parent`, the attractors of near dense points between which the density stays at least xi."""
    if len(points) < 2:
        return
    sigma = field.sigma / field.scale
    with job.scope():
        near, distances = k_nearest(Space(points), _PATH_NEIGHBOURS + 1, job, radius=2 * NEAR * sigma)
        for some in job.slices(len(points), near.shape[1]):
            a, rank = np.nonzero((near[some] >= 0) & (attractor[near[some]] != attractor[some, None]))
            a = a + some.start
            paths = (a, near[a, rank], distances[a, rank] / sigma)
            job.split(_join_by_paths, len(a), GRAIN, field, xi, points, attractor, *paths, parent)


def multi_centre_clusters(
    field: DensityField, found: Attractors, xi: float, heights: Floats | None, job: Job
) -> Ints:
    """A label for each attractor that reaches xi.

    Given their `heights`, the starts are the cubes, and paths may lead through them. Otherwise paths are straight.
    """
    count = int(np.count_nonzero(found.densities >= xi))
    parent = np.arange(count)
    if count > 1 and not field.square_wave:
        _join_near(field, xi, found.centres[:count], parent.copy(), parent, job)
    if count > 1 and heights is not None:
        dense = np.flatnonzero((heights >= xi) & (found.of_start < count))
        points, attractor = take(field.tree.coords, dense, job), take(found.of_start, dense, job)
        if field.square_wave:
            leader = _components(points, field.sigma / field.scale, job)
            job.split(union_pairs, len(dense), 1 << 16, parent, attractor, take(attractor, leader, job))
        else:
            _join_near(field, xi, points, attractor, parent, job)
    flatten(parent)
    return parent
