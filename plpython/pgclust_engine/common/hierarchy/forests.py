"""The spanning forest of each partition: of a large one through an index, and of small ones from all their pairs.

For a few hundred rows, measuring every pair takes less time than setting up an index does.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.hierarchy.reachability import is_brief, reachability_graph
from pgclust_engine.common.hierarchy.spanning_tree import Edges, spanning_forest
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import allocating_kernel, helper
from pgclust_engine.kernels.metrics.distance import (
    COSINE,
    LARGEST,
    DistanceSpec,
    distance,
    distance_from_proxy,
    least_distance,
    proxy,
)
from pgclust_engine.kernels.sorting import merge_order
from pgclust_engine.neighbors.density import WeightUnits, weight_units, weights_of_copies
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.heaps import Heaps, finish, offer
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

# A partition is small while its rows squared, times its dimensions and so many more, stay below this.
_SMALL_WORK, _WORK_BESIDE_AXES = 1 << 23, 22
# The simple operations that a pair takes at most beside its axes, and those of a distance on the globe.
_PAIR_WORK, _GLOBE_WORK = 100, 3000
_PAIR_BYTES = 9
# Between these powers of two, no square of a difference leaves the range of a float.
_ORDINARY_EXPONENT = 200


class Forests(NamedTuple):
    """A minimum spanning forest for each partition, under mutual reachability. Identical rows share one position."""

    # By row.
    positions: Ints
    # By position: its first row, and its core distance, which is infinite past the radius.
    rows: Ints
    cores: Floats
    # Partition p has the positions from starts[p] to starts[p + 1], and edge_counts[p] edges from starts[p] on.
    starts: Ints
    edge_counts: Ints
    # By ascending level within a partition. Their ends count from the partition's first position.
    edges: Edges


def small_rows(data: Dataset, job: Job) -> int:
    """The most rows of a partition that needs no index. All threads' pairs fit in a quarter of the budget."""
    pairs = min(
        _SMALL_WORK // (data.space.dims + _WORK_BESIDE_AXES),
        job.budget.free // (4 * job.threads * _PAIR_BYTES),
    )
    return 0 if data.shapes else math.isqrt(pairs)


def spanning_forests(data: Dataset, min_points: int, max_eps: float, job: Job) -> Forests:
    """Find the core distances and the forest of one partition, or of several with at most `small_rows` each."""
    with job.scope():
        if data.starts is not None or len(data) <= small_rows(data, job):
            return _from_all_pairs(data, min_points, min(max_eps, LARGEST), job)
        with job.brief(is_brief(data)):
            graph = reachability_graph(data, min_points, max_eps, job)
            edges, starts = spanning_forest(graph, job), np.array([0, len(graph.rows)])
        return Forests(graph.positions, graph.rows, graph.cores, starts, np.array([len(edges.a)]), edges)


def _from_all_pairs(data: Dataset, min_points: int, radius: float, job: Job) -> Forests:
    space, bounds, partitions = data.space, data.bounds, 1 if data.starts is None else len(data.starts) - 1
    largest = len(data) if partitions == 1 else int(np.diff(bounds).max())
    pairs_size = _PAIR_BYTES * min(partitions, job.threads) * largest**2
    job.reserve(pairs_size + len(data) * (128 + 16 * space.width), "the distances")
    first = first_copies(space, bounds, job)
    (rows,) = (first == np.arange(len(first))).nonzero()
    positions, count = first if len(rows) == len(first) else rows.searchsorted(first), len(rows)
    edges = Edges(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))
    found = Forests(
        positions, rows, np.empty(count), rows.searchsorted(bounds), np.empty(partitions, np.int64), edges
    )
    weights = weight_units(data.weights, min_points)
    if count < len(first):
        weights = weights_of_copies(weights, positions)
    spec = DistanceSpec(
        space.metric.value, space.dims, 1.0, math.inf if space.times is None else space.time_eps
    )
    work = count * largest * (2 * space.dims + (_GLOBE_WORK if space.metric.in_metres else _PAIR_WORK))
    scales, coords = _scales(space, bounds, job), space.coords(job)
    job.share(work, _link_partitions, partitions, spec, scales, radius, coords, weights, found)
    return found


def _scales(space: Space, bounds: Ints, job: Job) -> Floats:
    """The scale of each partition's `spanning_spec`, or 1 where that gives the same digits."""
    scales, exponents = np.ones(len(bounds) - 1), np.frexp(space.features.ravel())[1]
    if max(exponents[exponents.argmax()], -exponents[exponents.argmin()]) > _ORDINARY_EXPONENT:
        extreme = np.flatnonzero(np.abs(exponents) > _ORDINARY_EXPONENT)
        for partition in np.unique(bounds.searchsorted(extreme // space.features.shape[1], "right") - 1):
            scales[partition] = space.select(slice(*bounds[partition : partition + 2])).spanning_spec().scale
            job.check()
    return scales


@allocating_kernel
def _link_partitions(
    stop: Stop,
    first: int,
    last: int,
    unscaled: DistanceSpec,
    scales: Floats,
    radius: float,
    coords: Matrix,
    weights: WeightUnits,
    found: Forests,
) -> None:
    for partition in range(first, last):
        if stopped(stop):
            return
        start, end = found.starts[partition], found.starts[partition + 1]
        spec = DistanceSpec(unscaled.metric, unscaled.dims, scales[partition], unscaled.time_eps)
        count, rows, cores = end - start, found.rows[start:end], found.cores[start:end]
        pairs = _Pairs(
            spec, radius, coords, rows, np.empty((count, count)), np.empty((count, count), np.bool_)
        )
        floats, ints = np.empty((1, count + 1)), np.empty((3, count + 1), np.int64)
        own = WeightUnits(weights.units[start:end], weights.need)
        _bound_all(stop, pairs)
        _find_cores(stop, pairs, Heaps(own, rows, floats, ints, False, 1, cores))
        sources, levels = ints[0, :count], floats[0, :count]
        _grow_trees(stop, pairs, cores, sources, levels, ints[1, :count])
        merge_order(stop, levels, ints[1], ints[2])
        edge = start
        for position in ints[1, :count]:
            if levels[position] < math.inf:
                found.edges.a[edge], found.edges.b[edge] = position, sources[position]
                found.edges.levels[edge] = levels[position]
                edge += 1
        found.edge_counts[partition] = edge - start


class _Pairs(NamedTuple):
    """The distinct rows of one partition, and the distance of each two, which is infinite past the radius.

    Distances on the globe are slow to measure, so a lower bound stands in for each until it could decide something.
    """

    spec: DistanceSpec
    radius: float
    coords: Matrix
    rows: Ints
    distances: Matrix
    is_exact: NDArray[np.bool_]


@helper
def _bound_all(stop: Stop, pairs: _Pairs) -> None:
    spec, radius, coords, rows, distances, is_exact = pairs
    exact = spec.metric >= COSINE
    for a in range(len(rows)):
        if stopped(stop):
            return
        for b in range(a + 1):
            known = proxy(spec, coords, rows[a], coords, rows[b])
            if exact:
                found = distance_from_proxy(spec, known, coords, rows[a], coords, rows[b])
            else:
                found = least_distance(spec, known)
            distances[a, b] = distances[b, a] = found if found <= radius else math.inf
        for b in range(len(rows)):
            is_exact[a, b] = exact


@helper
def _measure(pairs: _Pairs, a: int, b: int) -> float:
    """The exact distance of a pair, which takes the place of its bound."""
    spec, radius, coords, rows, distances, is_exact = pairs
    if not is_exact[a, b]:
        found = distance(spec, coords, rows[a], coords, rows[b])
        distances[a, b] = distances[b, a] = found if found <= radius else math.inf
        is_exact[a, b] = is_exact[b, a] = True
    return float(distances[a, b])


@helper
def _find_cores(stop: Stop, pairs: _Pairs, heaps: Heaps) -> None:
    """Write each position's core distance to `heaps.found`.

    With bounds, a first round finds rows that suffice, and the second measures all that may be as near.
    """
    nearest, positions, rounds = heaps.distances[0], heaps.positions[0], 1 + (pairs.spec.metric < COSINE)
    for a in range(len(pairs.rows)):
        if stopped(stop):
            return
        size, total, limit = 0, 0, LARGEST
        for turn in range(rounds):
            if turn and total >= heaps.weights.need:
                limit = 0.0
                for slot in range(size):
                    limit = max(limit, min(_measure(pairs, a, positions[slot]), LARGEST))
            size, total = 0, 0
            for b in range(len(pairs.rows)):
                if turn and pairs.distances[a, b] <= limit:
                    _measure(pairs, a, b)
                if pairs.distances[a, b] <= limit:
                    size, total = offer(heaps, nearest, positions, size, total, pairs.distances[a, b], b)
                    if total >= heaps.weights.need:
                        limit = nearest[0]
        finish(heaps, a, nearest, positions, size, total)


@helper
def _grow_trees(
    stop: Stop, pairs: _Pairs, cores: Floats, sources: Ints, levels: Floats, waiting: Ints
) -> None:
    """Prim's algorithm. Each position gets the edge that joins it to its tree; the first of a tree, an infinite one."""
    for position in range(len(waiting)):
        waiting[position], levels[position] = position, math.inf
    # The first `left` are still waiting, and the others have joined.
    left, nearest = len(waiting), 0
    while left and not stopped(stop):
        a = unsigned(waiting[nearest])
        if levels[a] < math.inf and not pairs.is_exact[a, sources[a]]:
            levels[a] = max(_measure(pairs, a, sources[a]), cores[a], cores[sources[a]])
            for b in waiting[left:]:
                floor = max(cores[a], cores[b])
                if max(pairs.distances[a, b], floor) < levels[a] and _measure(pairs, a, b) < levels[a]:
                    sources[a], levels[a] = b, max(pairs.distances[a, b], floor)
            # It has not joined yet, and so offers no edges.
            core = math.inf
        else:
            left, core = left - 1, cores[a]
            waiting[nearest], waiting[left] = waiting[left], a
        nearest, least = 0, math.inf
        for slot in range(left):
            b = unsigned(waiting[slot])
            level = max(pairs.distances[a, b], core, cores[b])
            if level < levels[b]:
                sources[b], levels[b] = a, level
            if levels[b] < least:
                nearest, least = slot, levels[b]
