"""DBSCAN on a grid of cells whose diagonal is eps, after Gunawan (2013) and Gan and Tao (2015).

A cell with enough rows is core outright, all core rows of a cell are connected, and cells are joined by a
closest-pair test. Up to three dimensions a cell is one integer, and its neighbours are a few runs of the sorted
cells. Where that fails (more dimensions, time, a range too wide, crowded cells) and for the approximation, the
cells are held in a k-d tree whose cuts are their walls.
"""

import itertools
import math
from functools import lru_cache, partial, reduce
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.kernels.metrics.distance import (
    EUCLIDEAN,
    DistanceSpec,
    Radius,
    add_difference,
    axis_difference,
    distance_from_proxy,
    near_proxy,
    outer_proxy,
    proxy,
    radius_of,
    within,
)
from pgclust_engine.kernels.sorting import stable_sort, take
from pgclust_engine.kernels.union_find import find, flatten, union
from pgclust_engine.neighbors.density import (
    Density,
    DensityRules,
    WeightUnits,
    add_weight,
    reordered,
    weight_within,
)
from pgclust_engine.neighbors.index import Index, Purpose, Request
from pgclust_engine.neighbors.indexes.kdtree import KDTreeIndex, tree_density
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

MAX_SORTED_DIMS = 3
# With at most this many cells on an axis, rounding moves a row by less than the slack, in cells.
_MAX_AXIS_CELLS = 2**30
_SLACK = 1e-6
# The closest-pair test is quadratic at worst, so larger cells need the tree.
_CROWDED_ROWS = 4096
# Cells at most four away on two leading axes.
_MAX_RUNS = 81
_RUN_ENDS = 2 * _MAX_RUNS
_CORNERS = 2 * MAX_SORTED_DIMS
_GRAIN = 8192


class _Grid(NamedTuple):
    spec: DistanceSpec
    radius: Radius
    coords: Matrix  # in cell order
    origin: Ints  # each row's number in the input
    keys: Ints  # one per cell, ascending, and a last one above all
    starts: Ints  # cell c is rows starts[c] to starts[c + 1]
    runs: IntMatrix  # a cell's neighbours have keys from key + runs[r, 0] to below key + runs[r, 1]


class _Cores(NamedTuple):
    """The core rows alone, so that those of a run of cells are adjacent."""

    coords: Matrix
    origin: Ints
    starts: Ints
    parent: Ints  # by cell: the disjoint sets of the cells whose core rows are connected


def suits_grid(space: Space) -> bool:
    """Whether a cell of this space can be one integer."""
    return space.dims <= MAX_SORTED_DIMS and space.times is None


class GridIndex(KDTreeIndex):
    """The grid speeds up DBSCAN alone, and leaves other questions to the tree."""

    method = "grid"

    @staticmethod
    def suits(request: Request) -> bool:
        return request.purpose is Purpose.density and suits_grid(request.space)

    def density(self, rules: DensityRules) -> Density:
        job, spec, radius = self.job, self.spec, radius_of(self.spec, self.radius)
        side = axis_difference(spec, radius.inner, spec.dims) * (1 - _SLACK)
        if suits_grid(self.space) and rules.rho == 0 and 1e-300 < side < 1e300:
            with job.scope():
                grid = _sort_into_cells(self, rules, radius, side)
                if grid is not None:
                    return _cluster_cells(grid, rules, job)
        return tree_density(self, rules, job, cell_side=side)


def _sort_into_cells(index: Index, rules: DensityRules, radius: Radius, side: float) -> _Grid | None:
    job, spec, count = index.job, index.spec, len(index.space)
    job.reserve(count * (16 * index.space.width + 60 + 8 * bool(len(rules.weights.units))), "the grid")
    job.phase("indexing")
    coords = index.space.coords(job)
    corners = np.empty((-(-count // 65536), 2 * spec.dims))
    job.split(_bound, count, 65536, coords, corners)
    low, high = corners[:, : spec.dims].min(axis=0), corners[:, spec.dims :].max(axis=0)
    widest = axis_difference(spec, radius.outer) / side + _SLACK
    extents = [(most - least) / side for least, most in zip(low.tolist(), high.tolist(), strict=True)]
    if max(extents) > _MAX_AXIS_CELLS or widest >= 4:
        return None
    # The margin keeps a cell's neighbours from wrapping into the next line of cells, or the next partition.
    span = int(widest) + 1
    sizes = [int(extent) + 2 + span for extent in extents]
    if math.prod(sizes) * len(index.starts) >= 2**62:
        return None
    strides = np.array([math.prod(sizes[axis + 1 :]) for axis in range(spec.dims)])

    keys = np.empty(count, np.int64)
    job.split(_cell_keys, count, 65536, coords, low, side, strides, keys)
    if len(index.starts) > 2:
        keys += np.repeat(np.arange(len(index.starts) - 1) * math.prod(sizes), np.diff(index.starts))
    keys, order = stable_sort(keys, job)
    cell_keys, starts = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    cells, fullest = job.run(_list_cells, keys, cell_keys, starts)
    del keys
    if fullest > _CROWDED_ROWS:
        return None
    lines = _neighbour_lines(spec, radius, side, span)
    runs = (lines[:, :-1] @ strides[:-1])[:, None] + lines[:, -1:] * (-1, 1) + (0, 1)
    in_cell_order = take(coords, order, job)
    return _Grid(spec, radius, in_cell_order, order, cell_keys[: cells + 1], starts[: cells + 1], runs)


@lru_cache(8)
def _neighbour_lines(spec: DistanceSpec, radius: Radius, side: float, span: int) -> IntMatrix:
    """The lines of cells that can hold a neighbour, nearest first: the steps to each, and last its reach both ways."""
    lines = []
    leading = itertools.product(range(-span, span + 1), repeat=spec.dims - 1)
    for line in sorted(leading, key=lambda line: sum(step * step for step in line)):
        for last in range(span, -1, -1):
            differences = (max(abs(step) - 1 - _SLACK, 0) * side for step in (*line, last))
            if reduce(partial(add_difference, spec), differences, 0.0) <= radius.outer:
                lines.append((*line, last))
                break
    return np.array(lines)


@kernel
def _bound(stop: Stop, start: int, end: int, coords: Matrix, corners: Matrix) -> None:
    dims = corners.shape[1] // 2
    for k in range(dims):
        least, most = math.inf, -math.inf
        for row in range(start, end):
            value = coords[unsigned(row), k]
            least = value if value < least else least
            most = value if value > most else most
        corners[start // 65536, k], corners[start // 65536, dims + k] = least, most


@kernel
def _cell_keys(
    stop: Stop, start: int, end: int, coords: Matrix, low: Floats, side: float, strides: Ints, keys: Ints
) -> None:
    for row in range(start, end):
        key = 0
        for k in range(len(strides)):
            key += int((coords[unsigned(row), k] - low[k]) / side) * strides[k]
        keys[row] = key


@kernel
def _list_cells(stop: Stop, keys: Ints, cell_keys: Ints, starts: Ints) -> tuple[int, int]:
    cells, previous, fullest = 0, -1, 0
    for row in range(len(keys)):
        cell_keys[cells], starts[cells] = keys[row], row
        cells = unsigned(cells + (keys[row] != previous))
        previous = keys[row]
    cell_keys[cells], starts[cells] = 2**63 - 1, len(keys)
    for cell in range(cells):
        fullest = max(fullest, starts[cell + 1] - starts[cell])
    return cells, fullest


def _cluster_cells(grid: _Grid, rules: DensityRules, job: Job) -> Density:
    count, cells = len(grid.origin), len(grid.keys) - 1
    job.phase("counting neighbours")
    weights = reordered(rules.weights, grid.origin, job)
    is_core = np.empty(count, np.bool_)
    job.split(_mark_cores, cells, _GRAIN, grid, weights, is_core)
    if rules.known_core is not None:
        is_core |= take(rules.known_core, grid.origin, job)

    job.phase("joining core rows")
    parts = (is_core[start:end] for start, end in itertools.pairwise([*grid.starts[:-1:_GRAIN], count]))
    before = np.array([0, *itertools.accumulate(map(np.count_nonzero, parts))])
    size = int(before[-1])
    coords, origin = np.empty((size, grid.coords.shape[1])), np.empty(size, np.int64)
    cores = _Cores(coords, origin, np.empty(cells + 1, np.int64), np.arange(cells))
    job.split(_gather_cores, cells, _GRAIN, grid, is_core, before, cores)
    cores.starts[cells] = size
    job.split(_join_cells, cells, _GRAIN // 4, grid, cores)
    flatten(cores.parent)

    job.phase("assigning borders")
    codes = np.empty(count, np.int64)
    job.split(_label_cells, cells, _GRAIN, grid, is_core, cores, rules.borders, codes)
    core = (codes.astype(np.uint8) & 1).view(np.bool_)
    codes >>= 1
    return Density(core, codes)


@helper
def _seek(grid: _Grid, cell: int, ends: Ints) -> None:
    """Set `ends` to where each run of a cell starts and ends, as cell numbers."""
    for end in range(2 * len(grid.runs)):
        ends[end] = np.searchsorted(grid.keys, grid.keys[cell] + grid.runs[end // 2, end % 2])


@inline
def _advance(grid: _Grid, cell: int, run: int, ends: Ints) -> tuple[int, int]:
    """The cells of one run. Cells are visited in order, so the ends only move forward."""
    key, keys, run = grid.keys[unsigned(cell)], grid.keys, unsigned(run)
    first, last = unsigned(ends[2 * run]), unsigned(ends[2 * run + 1])
    low, high = key + grid.runs[run, 0], key + grid.runs[run, 1]
    # Most moves are of at most two cells, which need no branch.
    for _ in range(2):
        first = unsigned(first + (keys[first] < low))
        last = unsigned(last + (keys[last] < high))
    while keys[first] < low:
        first = unsigned(first + 1)
    while keys[last] < high:
        last = unsigned(last + 1)
    ends[2 * run], ends[2 * run + 1] = first, last
    return first, last


@inline
def _count_in_plane(
    spec: DistanceSpec, radius: Radius, coords: Matrix, row: int, start: int, end: int
) -> int:
    """The commonest count, in a loop without a branch; -1 if a pair is too close to eps for the proxy."""
    plane = DistanceSpec(EUCLIDEAN, 2, spec.scale, math.inf)
    surely, perhaps, other = 0, 0, start
    while other < end:
        known = proxy(plane, coords, row, coords, other)
        surely += known <= radius.inner
        perhaps += known <= radius.outer
        other += 1
    return surely if surely == perhaps else -1


@kernel
def _mark_cores(stop: Stop, first: int, last: int, grid: _Grid, weights: WeightUnits, core: Mask) -> None:
    spec, radius, starts, ends = grid.spec, grid.radius, grid.starts, stack_ints(_RUN_ENDS)
    is_plane = spec.metric == EUCLIDEAN and spec.dims == 2 and len(weights.units) == 0
    _seek(grid, first, ends)
    for cell in range(first, last):
        if stopped(stop):
            return
        own = 0
        for row in range(starts[cell], starts[cell + 1]):
            own = add_weight(weights, own, row)
        undecided = own < weights.need
        if undecided:
            around = 0
            for run in range(len(grid.runs)):
                low, high = _advance(grid, cell, run, ends)
                around += starts[high] - starts[low]
            undecided = around >= weights.need or len(weights.units) > 0
        for row in range(starts[cell], starts[cell + 1]):
            total = own
            if undecided:
                total = 0
                for run in range(len(grid.runs)):
                    low, high = starts[unsigned(ends[2 * run])], starts[unsigned(ends[2 * run + 1])]
                    found = _count_in_plane(spec, radius, grid.coords, row, low, high) if is_plane else -1
                    if found < 0:
                        found = weight_within(spec, radius, grid.coords, row, low, high, weights)
                    total += found
                    if total >= weights.need:
                        break
            core[row] = total >= weights.need


@kernel
def _gather_cores(
    stop: Stop, first: int, last: int, grid: _Grid, core: Mask, before: Ints, cores: _Cores
) -> None:
    """`before` has the number of core rows ahead of each `_GRAIN` cells."""
    count = before[first // _GRAIN]
    for cell in range(first, last):
        cores.starts[cell] = count
        for row in range(grid.starts[cell], grid.starts[cell + 1]):
            if core[row]:
                for k in range(grid.coords.shape[1]):
                    cores.coords[count, k] = grid.coords[row, k]
                cores.origin[count] = grid.origin[row]
                count += 1


@helper
def _any_pair_within(
    spec: DistanceSpec, radius: Radius, coords: Matrix, a: int, a_end: int, b: int, b_end: int
) -> bool:
    """The closest-pair test. Once the first row has failed, only rows near the other cell's box are tried."""
    corners = stack_floats(_CORNERS)
    low, high = corners[None, :MAX_SORTED_DIMS], corners[None, MAX_SORTED_DIMS:]
    boxed = False
    for i in range(a, a_end):
        if boxed and near_proxy(spec, coords, coords, i, low, high, 0) > radius.outer:
            continue
        for j in range(b, b_end):
            if within(spec, radius, coords, i, coords, j):
                return True
        if i == a and a_end - a > 3 and b_end - b > 3:
            boxed = True
            for k in range(spec.dims):
                low[0, k], high[0, k] = math.inf, -math.inf
                for j in range(b, b_end):
                    low[0, k], high[0, k] = min(low[0, k], coords[j, k]), max(high[0, k], coords[j, k])
    return False


@kernel
def _join_cells(stop: Stop, first: int, last: int, grid: _Grid, cores: _Cores) -> None:
    starts, parent, ends = cores.starts, cores.parent, stack_ints(_RUN_ENDS)
    _seek(grid, first, ends)
    for cell in range(first, last):
        if starts[cell] == starts[cell + 1]:
            continue
        if stopped(stop):
            return
        # Earlier cells are joined already, so one link to them usually settles the rest.
        root = find(parent, cell)
        for run in range(len(grid.runs)):
            if grid.runs[run, 0] > 0:
                continue
            low, high = _advance(grid, cell, run, ends)
            for step in range(min(high, cell) - low):
                other = unsigned(min(high, cell) - 1 - step)
                if starts[other] == starts[other + 1] or find(parent, other) == root:
                    continue
                a, a_end, b, b_end = starts[cell], starts[cell + 1], starts[other], starts[other + 1]
                if _any_pair_within(grid.spec, grid.radius, cores.coords, a, a_end, b, b_end):
                    union(parent, cell, other)
                    root = find(parent, cell)


@kernel
def _label_cells(
    stop: Stop, first: int, last: int, grid: _Grid, is_core: Mask, cores: _Cores, borders: bool, codes: Ints
) -> None:
    """A row's code is its component, and a last bit for a core row: each scattered write misses the cache."""
    spec, radius, parent = grid.spec, grid.radius, cores.parent
    coords, starts, ends = grid.coords, cores.starts, stack_ints(_RUN_ENDS)
    _seek(grid, first, ends)
    for cell in range(first, last):
        if stopped(stop):
            return
        around = 0
        if borders and starts[cell + 1] - starts[cell] < grid.starts[cell + 1] - grid.starts[cell]:
            for run in range(len(grid.runs)):
                low, high = _advance(grid, cell, run, ends)
                around += starts[high] - starts[low]
        for row in range(grid.starts[cell], grid.starts[cell + 1]):
            component = parent[cell] if is_core[row] else -1
            if around and not is_core[row]:
                best, best_run, least, bound = -1, 0, radius.eps, radius.outer
                for run in range(len(grid.runs)):
                    for core in range(starts[unsigned(ends[2 * run])], starts[unsigned(ends[2 * run + 1])]):
                        known = proxy(spec, coords, row, cores.coords, core)
                        if known <= bound:
                            distance = distance_from_proxy(spec, known, coords, row, cores.coords, core)
                            earlier = best < 0 or cores.origin[core] < cores.origin[best]
                            if distance < least or (distance == least and earlier):
                                best, best_run = core, run
                                least, bound = distance, outer_proxy(spec, distance)
                if best >= 0:
                    home = ends[2 * best_run]
                    while starts[home + 1] <= best:
                        home += 1
                    component = parent[home]
            codes[grid.origin[row]] = 2 * component + is_core[row]
