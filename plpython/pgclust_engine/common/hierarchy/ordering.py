"""The cluster ordering of OPTICS, without lists of neighbours."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.reachability import ReachabilityGraph
from pgclust_engine.common.hierarchy.walk import (
    DONE,
    Ordering,
    Walk,
    new_walk,
    offer,
    reaches_out,
    unfinished,
    visit,
)
from pgclust_engine.common.hierarchy.wide_walk import wide_walk
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.indexed_heap import lower, pop
from pgclust_engine.kernels.intrinsics import stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.metrics.distance import (
    DistanceSpec,
    distance_from_proxy,
    least_distance,
    near_proxy,
    proxy,
)
from pgclust_engine.kernels.sorting import stable_sort, take
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree, node_distance
from pgclust_engine.runtime.job import Job

# How much farther than it must a row looks each time.
_WIDENING = 2.0


class _Worst(NamedTuple):
    """By node: the largest reachability of its rows, and the latest step that reached a row so."""

    reachability: Floats
    step: Ints


def cluster_ordering(graph: ReachabilityGraph, job: Job) -> Ordering:
    """Visit all rows in the order of OPTICS."""
    job.phase("ordering")
    index, sparse, count = graph.index, graph.sparse, len(graph.rows)
    if sparse is not None:
        walk = new_walk(graph, job)
        sources, order = stable_sort(np.concatenate([sparse.a, sparse.b]), job)
        targets = take(np.concatenate([sparse.b, sparse.a]), order, job)
        distances = take(np.tile(sparse.distances, 2), order, job)
        job.run(_walk_graph, walk, np.searchsorted(sources, np.arange(count + 1)), targets, distances)
        return walk.ordering
    tree = index.tree
    if tree is None:
        return wide_walk(graph, job, mutual=False)
    walk = new_walk(graph, job, spare_items=count)
    job.reserve(8 * (count + 2 * len(tree.left)), "the order of the rows")
    worst = _Worst(np.full(len(tree.left), math.inf), np.full(len(tree.left), -1))
    job.run(_walk_tree, walk, index.spec, index.radius, tree, np.empty(count, np.int64), worst)
    return walk.ordering


@kernel
def _walk_graph(stop: Stop, walk: Walk, offsets: Ints, targets: Ints, distances: Floats) -> None:
    while unfinished(walk) and not stopped(stop):
        source = visit(walk)
        if reaches_out(walk, source):
            # Its own copies are no pairs.
            offer(walk, source, source, walk.cores[source])
            for pair in range(offsets[source], offsets[source + 1]):
                offer(walk, source, targets[pair], max(distances[pair], walk.cores[source]))


@helper
def _refresh(tree: KDTree, walk: Walk, worst: _Worst, node: int) -> None:
    """Carry a change in a leaf upwards."""
    largest = (DONE, -1)
    for position in range(tree.start[node], tree.end[node]):
        if walk.reachability[unsigned(position)] >= largest[0]:
            row = (walk.reachability[unsigned(position)], walk.reached_from[unsigned(position)])
            largest = row if row > largest else largest
    while node >= 0 and largest != (worst.reachability[node], worst.step[node]):
        worst.reachability[node], worst.step[node] = largest
        above = tree.parent[node]
        if above >= 0:
            other = 2 * tree.left[above] + 1 - node
            sibling = (worst.reachability[other], worst.step[other])
            largest = sibling if sibling > largest else largest
        node = above


@kernel
def _walk_tree(
    stop: Stop, walk: Walk, spec: DistanceSpec, radius: float, tree: KDTree, leaves: Ints, worst: _Worst
) -> None:
    """A visited row looks only nearby, and queues itself at the distance of the nearest node that it left out.

    So it looks farther only once the walk has nothing closer, and by then most rows there need nothing from it.
    """
    coords, seeds, positions = tree.coords, walk.seeds, len(walk.cores)
    for node in range(len(tree.left)):
        for position in range(tree.start[node], tree.end[node] if tree.left[node] < 0 else 0):
            leaves[position] = node
    waiting = stack_ints(MAX_DEPTH)
    while unfinished(walk) and not stopped(stop):
        if seeds.size[0] and seeds.items[0] >= positions:
            limit = seeds.keys[0] * _WIDENING
            source = pop(seeds) - positions
        else:
            source = visit(walk)
            _refresh(tree, walk, worst, leaves[source])
            limit = walk.cores[source] * _WIDENING
            if not reaches_out(walk, source):
                continue
        core, step, left_out = walk.cores[source], walk.first_step[source], math.inf
        waiting[0], count = 0, 1
        while count:
            count -= 1
            node = unsigned(waiting[count])
            needed = worst.reachability[node]
            if needed < core:
                continue
            near = near_proxy(spec, coords, coords, source, tree.low, tree.high, node)
            distance = node_distance(spec, tree, source, node, near)
            if distance > min(radius, needed) or (max(distance, core) == needed and step >= worst.step[node]):
                continue
            if distance > limit:
                left_out = min(left_out, distance)
            elif tree.left[node] >= 0:
                waiting[count], waiting[count + 1] = tree.left[node], tree.left[node] + 1
                count += 2
            elif stopped(stop):
                return
            else:
                for position in range(tree.start[node], tree.end[node]):
                    if walk.reachability[unsigned(position)] >= core:
                        known = proxy(spec, coords, source, coords, position)
                        if least_distance(spec, known) <= min(radius, walk.reachability[unsigned(position)]):
                            distance = distance_from_proxy(spec, known, coords, source, coords, position)
                            if distance <= radius:
                                offer(walk, source, position, max(distance, core))
                _refresh(tree, walk, worst, node)
        if left_out < math.inf:
            # Ahead of any seed at that distance.
            lower(seeds, positions + source, left_out, step - len(walk.positions))
