"""The few pairs that decide a hierarchy, sifted from the stream of all pairs of neighbours.

A pair matters only if it lies within the core distance of one of its rows, or if no path of strictly shorter
mutual reachabilities joins them. More pairs only shrink core distances and shorten paths, so a pair that is
dropped once never matters again, and what is kept does not grow with the radius.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.kernels.union_find import find, union
from pgclust_engine.neighbors.density import WeightUnits, add_weight
from pgclust_engine.neighbors.index import Index
from pgclust_engine.runtime.job import Job

_BYTES_PER_PAIR = 128
_LEAST_BATCH = 1 << 16


class SparseGraph(NamedTuple):
    """The rows' core distances, and the pairs that matter."""

    cores: Floats
    # Each pair once, by ascending `levels`, their mutual reachability.
    a: Ints
    b: Ints
    distances: Floats
    levels: Floats
    # The pairs of one minimum spanning forest.
    spanning: Mask


def sparse_graph(index: Index, weights: WeightUnits, job: Job) -> SparseGraph:
    """Read all pairs of an index once, keep those that matter, and close the index."""
    count = len(index.space)
    job.reserve(32 * count, "the core distances")
    held = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    memory, kept, size = job.reserve(0, "the pairs"), 0, 0
    for a, b in index.pairs(index.rows):
        memory.grow(_BYTES_PER_PAIR * len(a))
        if len(a):
            held.append((a, b, np.minimum(index.distances(a, b), index.radius)))
        size += len(a)
        if size > 2 * kept + max(count, _LEAST_BATCH):
            graph = _sift(held, count, weights, job)
            held, kept, size = [(graph.a, graph.b, graph.distances)], len(graph.a), len(graph.a)
            memory.release()
            memory.grow(_BYTES_PER_PAIR * size)
    index.close()
    return _sift(held, count, weights, job)


def _sift(held: list[tuple[Ints, Ints, Floats]], count: int, weights: WeightUnits, job: Job) -> SparseGraph:
    a, b, distances = (np.concatenate(field) for field in zip(*held, strict=True))
    totals = weights.units.copy() if len(weights.units) else np.ones(count, np.int64)
    cores, levels = np.where(totals >= weights.need, 0.0, math.inf), np.empty(len(a))
    graph = SparseGraph(cores, a, b, distances, levels, np.zeros(len(a), np.bool_))
    job.run(_find_cores, graph, stable_order(distances, job), weights, totals)
    graph = _select(graph, stable_order(levels, job), job)
    matters = np.empty(len(a), np.bool_)
    job.run(_mark_pairs, graph, np.arange(count), matters)
    return _select(graph, np.flatnonzero(matters), job)


def _select(graph: SparseGraph, pairs: Ints, job: Job) -> SparseGraph:
    return SparseGraph._make([graph.cores, *(take(field, pairs, job) for field in graph[1:])])


@kernel
def _find_cores(stop: Stop, graph: SparseGraph, order: Ints, weights: WeightUnits, totals: Ints) -> None:
    cores, a, b, distances, levels, _ = graph
    for pair in order:
        if stopped(stop):
            return
        for row, other in ((a[pair], b[pair]), (b[pair], a[pair])):
            if totals[row] < weights.need:
                totals[row] = add_weight(weights, totals[row], other)
                if totals[row] >= weights.need:
                    cores[row] = distances[pair]
    for pair in range(len(a)):
        levels[pair] = max(distances[pair], cores[a[pair]], cores[b[pair]])


@kernel
def _mark_pairs(stop: Stop, graph: SparseGraph, parent: Ints, matters: Mask) -> None:
    """Kruskal's algorithm, which joins the pairs of one level only after it has judged them all."""
    a, b, joined = graph.a, graph.b, 0
    for pair in range(len(a)):
        if stopped(stop):
            return
        near = graph.distances[pair] <= max(graph.cores[a[pair]], graph.cores[b[pair]])
        matters[pair] = near or find(parent, a[pair]) != find(parent, b[pair])
        if graph.levels[pair] < (graph.levels[pair + 1] if pair + 1 < len(a) else math.inf):
            for tied in range(joined, pair + 1):
                graph.spanning[tied] = find(parent, a[tied]) != find(parent, b[tied])
                union(parent, a[tied], b[tied])
            joined = pair + 1
