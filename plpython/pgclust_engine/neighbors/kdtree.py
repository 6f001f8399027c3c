"""A forest of k-d trees with tight boxes, one tree per partition, and its nearest-row query."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.kernels.metrics.distance import (
    COSINE,
    DistanceSpec,
    axis_difference,
    boxed_columns,
    distance_from_proxy,
    least_distance,
    near_proxy,
    outer_proxy,
    proxy,
)
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job

LEAF_ROWS = 32
# Below this depth nodes are halved by position, so no tree is deeper than MAX_DEPTH.
_HALVING_DEPTH = 80
MAX_DEPTH = 128
_SAMPLE = 16
_BRIEF_VALUES = 2**16


class KDTree(NamedTuple):
    """A forest as flat arrays. Node p is the root of partition p, and may be empty. Children follow their parent."""

    coords: Matrix  # in tree order
    origin: Ints  # each row's number in the input
    start: Ints
    end: Ints
    left: Ints  # -1 in a leaf; the right child is left + 1
    parent: Ints  # -1 in a root
    low: Matrix
    high: Matrix
    levels: Ints  # the nodes of depth k are levels[k] to levels[k + 1]


class TreeQueries(NamedTuple):
    """Searches within a radius: one for each of `rows` of `coords`, in the tree under its root."""

    spec: DistanceSpec
    radius: float
    tree: KDTree
    coords: Matrix
    rows: Ints
    roots: Ints


def build_tree(
    coords: Matrix,
    spec: DistanceSpec,
    job: Job,
    *,
    starts: Ints | None = None,
    rows: Ints | None = None,
    eps: float | None = None,
    cell_side: float = 0.0,
    leaf_rows: int | None = None,
) -> KDTree:
    """Index `rows` of `coords` (default: all), which are cut into partitions at `starts`.

    `eps` weighs time against space. With a `cell_side`, cuts fall on the walls of a grid down to its cells.
    Unless `leaf_rows` is given, the forest has at most rows / 4 + partitions nodes, which bounds its memory.
    """
    index = np.arange(len(coords)) if rows is None else rows.copy()
    columns = boxed_columns(spec)
    memory = job.reserve(len(index) * 8 * (coords.shape[1] + 1), "the k-d tree")
    coords = take(coords, index, job)
    starts = np.array([0, len(index)]) if starts is None else starts
    # A time difference of time_eps weighs as much as a distance of eps. Without eps, time is cut first.
    side = math.inf if eps is None else axis_difference(spec, outer_proxy(spec, eps))
    time_weight = min(max(side / max(spec.time_eps, 0.5), 1e-300), 1e250)

    start, end, parent = starts[:-1].copy(), starts[1:].copy(), np.full(len(starts) - 1, -1)
    built: list[tuple[Ints, Ints, Ints, Ints, Matrix, Matrix]] = []
    levels, halving = [0], False
    most_nodes = len(index) / 4 + len(start) if leaf_rows is None else math.inf
    while len(start):
        # Twice, because the levels are copied into one array at the end.
        memory.grow(2 * len(start) * 8 * (2 * columns + 4))
        low, high = np.empty((len(start), columns)), np.empty((len(start), columns))
        middle, sizes = np.empty(len(start), np.int64), end - start
        grain = max(1, len(start) * 16384 // max(1, int(sizes.sum())))
        # Whatever this level's cuts are, halving from the next on puts at most n / 8 nodes below one of n rows.
        nodes = levels[-1] + len(start) + sizes[sizes > LEAF_ROWS].sum() / 8
        halving = halving or bool(nodes > most_nodes) or len(built) >= _HALVING_DEPTH
        cuts = _Cuts(spec.dims, time_weight, cell_side, leaf_rows or LEAF_ROWS, halving)
        with job.brief(coords.size < _BRIEF_VALUES):
            job.split(_split_nodes, len(start), grain, coords, index, start, end, cuts, low, high, middle)
        inner = np.flatnonzero(middle >= 0)
        left = np.full(len(start), -1)
        left[inner] = levels[-1] + len(start) + 2 * np.arange(len(inner))
        built.append((start, end, left, parent, low, high))
        parent = np.repeat(levels[-1] + inner, 2)
        levels.append(levels[-1] + len(start))
        start = np.column_stack([start[inner], middle[inner]]).ravel()
        end = np.column_stack([middle[inner], end[inner]]).ravel()
    start, end, left, parent, low, high = (np.concatenate(field) for field in zip(*built, strict=True))
    return KDTree(coords, index, start, end, left, parent, low, high, np.array(levels))


class _Cuts(NamedTuple):
    dims: int
    time_weight: float
    cell_side: float
    leaf_rows: int
    by_position: bool


@kernel
def _split_nodes(
    stop: Stop,
    first: int,
    last: int,
    coords: Matrix,
    index: Ints,
    start: Ints,
    end: Ints,
    cuts: _Cuts,
    low: Matrix,
    high: Matrix,
    middle: Ints,
) -> None:
    for node in range(first, last):
        _fit_box(stop, coords, start[node], end[node], low, high, node)
        middle[node] = -1
        if end[node] - start[node] <= cuts.leaf_rows or stopped(stop):
            continue
        axis, widest = 0, 0.0
        for k in range(low.shape[1]):
            width = (high[node, k] - low[node, k]) * (cuts.time_weight if k == cuts.dims else 1.0)
            if width > widest:
                axis, widest = k, width
        if widest == 0 or cuts.by_position:
            middle[node] = (start[node] + end[node]) // 2
            continue
        # Cutting at a value, near the mean, never parts equal values, which keeps coarse data's boxes apart.
        cut = 0.0
        for sample in range(_SAMPLE):
            cut += coords[start[node] + (end[node] - start[node]) * sample // _SAMPLE, axis] / _SAMPLE
        if not low[node, axis] < cut <= high[node, axis]:
            cut = max(low[node, axis] / 2 + high[node, axis] / 2, np.nextafter(low[node, axis], math.inf))
        if cuts.cell_side > 0 and axis < cuts.dims:
            wall = np.rint(cut / cuts.cell_side) * cuts.cell_side
            cut = wall if low[node, axis] < wall <= high[node, axis] else cut
        middle[node] = _partition(stop, coords, index, start[node], end[node], axis, cut)


@helper
def _fit_box(stop: Stop, coords: Matrix, start: int, end: int, low: Matrix, high: Matrix, node: int) -> None:
    for k in range(low.shape[1]):
        low[node, k], high[node, k] = math.inf, -math.inf
    # A column at a time keeps the bounds in registers; 256 rows at a time stay in the cache.
    for first in range(start, end, 256):
        if stopped(stop):
            return
        for k in range(low.shape[1]):
            least, most = low[node, k], high[node, k]
            for row in range(first, min(first + 256, end)):
                value = coords[unsigned(row), k]
                least = value if value < least else least
                most = value if value > most else most
            low[node, k], high[node, k] = least, most


@helper
def _partition(stop: Stop, coords: Matrix, index: Ints, start: int, end: int, axis: int, cut: float) -> int:
    """Move the rows below the cut to the front. Every row is swapped, as a branch would be mispredicted."""
    front, axis = unsigned(start), unsigned(axis)
    for row in range(start, end):
        if row & 0xFFFF == 0 and stopped(stop):
            break
        row = unsigned(row)
        below = coords[row, axis] < cut
        for k in range(coords.shape[1]):
            coords[row, k], coords[front, k] = coords[front, k], coords[row, k]
        index[row], index[front] = index[front], index[row]
        front = unsigned(front + below)
    return front


@inline
def node_distance(spec: DistanceSpec, tree: KDTree, position: int, node: int, near: float) -> float:
    """Bound from below the distance from a row of the tree to a node's rows, given their `near_proxy`.

    Rows that differ only in time are all equally far, and only their exact distance can rule them out together.
    """
    if spec.time_eps == math.inf or spec.metric >= COSINE:
        return least_distance(spec, near)
    for k in range(spec.dims):
        if tree.low[node, k] < tree.high[node, k]:
            return least_distance(spec, near)
    return distance_from_proxy(spec, near, tree.coords, position, tree.coords, tree.start[node])


@helper
def nearest_row(
    spec: DistanceSpec, tree: KDTree, root: int, queries: Matrix, query: int, radius: float
) -> tuple[int, float]:
    """Find the nearest row within `radius`: its position in the tree (or -1) and its distance. Ties go to the first."""
    best, bound = -1, min(outer_proxy(spec, radius), 1.7e308)
    waiting = stack_ints(MAX_DEPTH)
    waiting[0], count = root, 1
    while count:
        count -= 1
        node = waiting[count]
        if near_proxy(spec, queries, queries, query, tree.low, tree.high, node) > bound:
            continue
        left = tree.left[node]
        if left >= 0:
            to_left = near_proxy(spec, queries, queries, query, tree.low, tree.high, left)
            to_right = near_proxy(spec, queries, queries, query, tree.low, tree.high, left + 1)
            waiting[count], waiting[count + 1] = left + (to_left <= to_right), left + (to_left > to_right)
            count += 2
            continue
        for row in range(tree.start[node], tree.end[node]):
            known = proxy(spec, queries, query, tree.coords, row)
            if known <= bound:
                distance = distance_from_proxy(spec, known, queries, query, tree.coords, row)
                if distance < radius or (
                    distance == radius and (best < 0 or tree.origin[row] < tree.origin[best])
                ):
                    best, radius, bound = row, distance, outer_proxy(spec, distance)
    return best, radius


@kernel
def _nearest_rows(
    stop: Stop, start: int, end: int, asked: TreeQueries, found: Ints, distances: Floats
) -> None:
    spec, radius, tree, queries, rows, roots = asked
    for query in range(start, end):
        if stopped(stop):
            return
        best, distance = nearest_row(spec, tree, roots[query], queries, rows[query], radius)
        found[query], distances[query] = (tree.origin[best], distance) if best >= 0 else (-1, math.inf)


def nearest(
    tree: KDTree,
    spec: DistanceSpec,
    queries: Matrix,
    job: Job,
    *,
    radius: float = math.inf,
    rows: Ints | None = None,
    roots: Ints | None = None,
) -> tuple[Ints, Floats]:
    """For `rows` of `queries`, the nearest indexed row within `radius` (or -1) and its distance.

    `roots` gives the partition to search for each.
    """
    rows = np.arange(len(queries)) if rows is None else rows
    roots = np.zeros(len(rows), np.int64) if roots is None else roots
    found, distances = np.empty(len(rows), np.int64), np.empty(len(rows))
    asked = TreeQueries(spec, radius, tree, queries, rows, roots)
    job.split(_nearest_rows, len(rows), 4096, asked, found, distances)
    return found, distances
