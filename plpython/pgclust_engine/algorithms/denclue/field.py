"""The cube map, and the local density function that it defines."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree, build_tree
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

MAX_DIMS = 16
# In sigmas. A row farther away would add less than exp(-8) of its weight.
NEAR = 4.0
GRAIN = 256
# The tree's order is the order of the sums, and so decides the densities' last digits.
_LEAF_CUBES = 32


class CubeMap(NamedTuple):
    """The populated cubes, in the order of their first rows."""

    means: Matrix
    weights: Floats
    of_row: Ints


class DensityField(NamedTuple):
    """The cubes that define a density function, numbered by their positions in the tree."""

    tree: KDTree
    weights: Floats
    # A power of two that multiplies each difference, and sigma times it.
    scale: float
    sigma: float
    square_wave: bool


def cube_map(points: Matrix, weights: Floats, side: float, job: Job) -> CubeMap:
    """Sum rows of positive weight into cubes. With a side of 0, a cube holds the copies of one row."""
    count, dims = points.shape
    with job.reserve(count * (16 * dims + 40), "the cube map"):
        corners = np.empty_like(points)
        for rows in job.slices(count, dims):
            with np.errstate(all="ignore"):
                steps = points[rows] / side
                corners[rows] = np.where(np.abs(steps) < 2**52, np.floor(steps) * side, points[rows]) + 0.0
        first = first_copies(Space(corners), np.array([0, count]), job)
        leads = first == np.arange(count)
        of_row = take(np.cumsum(leads) - 1, first, job)
        means = take(points, np.flatnonzero(leads), job)
        totals, shifts = np.zeros(len(means)), np.zeros_like(means)
        for rows in job.slices(count, dims):
            np.add.at(totals, of_row[rows], weights[rows])
        for rows in job.slices(count, dims):
            own = of_row[rows]
            shares = weights[rows] / totals[own]
            for k in range(dims):
                np.add.at(shifts[:, k], own, shares * (points[rows, k] - means[own, k]))
        means += shifts
    job.reserve(8 * count + len(means) * (8 * dims + 8), "the cube map")
    return CubeMap(means, totals, of_row)


def field_of(means: Matrix, weights: Floats, sigma: float, square_wave: bool, job: Job) -> DensityField:
    """Index the cubes, to evaluate their density at this sigma."""
    spec = Space(means).distance_spec(sigma)
    tree = build_tree(means, spec, job, leaf_rows=_LEAF_CUBES)
    job.reserve(8 * len(means), "the cube map")
    return DensityField(tree, take(weights, tree.origin, job), spec.scale, sigma * spec.scale, square_wave)


@helper
def density_at(
    field: DensityField, at: Floats, shift: Floats, heights: Floats, above: float
) -> tuple[float, int, float]:
    """The local density, a guide among the near cubes (or -1), and its squared distance in sigmas.

    The guide is the nearest cube whose height is `above`; under the square wave, the highest. `shift` gets the way
    to the mean of the near cubes, weighted by influence, in sigmas. It points along the gradient.
    """
    tree, scale, dims = field.tree, field.scale, len(at)
    unit = 1 / (field.sigma * field.sigma)
    bound = (1 + 1e-12 if field.square_wave else NEAR * NEAR) / unit
    density, guide, best = 0.0, -1, math.inf
    for k in range(dims):
        shift[k] = 0.0
    waiting = stack_ints(MAX_DEPTH)
    waiting[0], count = 0, 1
    while count:
        count -= 1
        node, squared = unsigned(waiting[count]), 0.0
        for k in range(dims):
            difference = max(max(tree.low[node, k] - at[k], at[k] - tree.high[node, k]), 0.0) * scale
            squared += difference * difference
        if squared > bound:
            continue
        if tree.left[node] >= 0:
            waiting[count], waiting[count + 1] = tree.left[node] + 1, tree.left[node]
            count += 2
            continue
        for cube in range(tree.start[node], tree.end[node]):
            cube, squared = unsigned(cube), 0.0
            for k in range(dims):
                difference = (tree.coords[cube, k] - at[k]) * scale
                squared += difference * difference
            if squared > bound:
                continue
            if field.square_wave:
                # The predicate of dbscan.
                if math.sqrt(squared) <= field.sigma:
                    density += field.weights[cube]
                    if -heights[cube] < best or (
                        -heights[cube] == best and tree.origin[cube] < tree.origin[guide]
                    ):
                        guide, best = cube, -heights[cube]
                continue
            influence = field.weights[cube] * math.exp(-0.5 * unit * squared)
            density += influence
            for k in range(dims):
                shift[k] += influence * ((tree.coords[cube, k] - at[k]) * scale)
            if squared < best and heights[cube] > above:
                guide, best = cube, squared
    if density > 0:
        for k in range(dims):
            shift[k] = shift[k] / density / field.sigma
    return density, guide, best * unit


@kernel
def _measure(
    stop: Stop,
    start: int,
    end: int,
    field: DensityField,
    points: Matrix,
    heights: Floats,
    densities: Floats,
    guides: Ints,
) -> None:
    shift = stack_floats(MAX_DIMS)
    for row in range(start, end):
        if stopped(stop):
            return
        densities[row], guides[row], _ = density_at(field, points[row], shift, heights, -1.0)


def measure(
    field: DensityField, points: Matrix, job: Job, heights: Floats | None = None
) -> tuple[Floats, Ints]:
    """The density and the guide of each point."""
    densities, guides = np.empty(len(points)), np.empty(len(points), np.int64)
    heights = field.weights if heights is None else heights
    with job.brief(points.size * len(heights) < 2**21):
        job.split(_measure, len(points), GRAIN, field, points, heights, densities, guides)
    return densities, guides


def measure_rows(field: DensityField, points: Matrix, heights: Floats, job: Job) -> tuple[Floats, Ints]:
    """`measure` many rows: copies only once, and in an order that keeps the cubes in the cache."""
    job.reserve(16 * len(points), "the densities")
    densities, guides = np.empty(len(points)), np.empty(len(points), np.int64)
    with job.scope():
        job.reserve(56 * len(points), "the densities")
        space = Space(points)
        first = first_copies(space, np.array([0, len(points)]), job)
        distinct = np.flatnonzero(first == np.arange(len(first)))
        ordered = build_tree(points, space.distance_spec(1.0), job, rows=distinct, leaf_rows=1024)
        found = measure(field, ordered.coords, job, heights)
        put(densities, ordered.origin, found[0], job)
        put(guides, ordered.origin, found[1], job)
        return take(densities, first, job), take(guides, first, job)
