"""The cluster ordering of OPTICS, without lists of neighbours."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.distance import DistanceSpec, distance_from_proxy, near_proxy, proxy
from pgclust_engine.kernels.indexed_heap import lower, pop
from pgclust_engine.kernels.intrinsics import stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.lower_bound import least_distance
from pgclust_engine.kernels.sorting import stable_sort, take
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree
from pgclust_engine.neighbors.landscape import Landscape
from pgclust_engine.neighbors.node_gap import node_gap
from pgclust_engine.neighbors.sparse_graph import Graph
from pgclust_engine.neighbors.walk import (
    DONE,
    Ordering,
    Walk,
    new_walk,
    offer,
    reaches_out,
    unfinished,
    visit,
)
from pgclust_engine.neighbors.wide_walk import wide_walk
from pgclust_engine.runtime.job import Job

# How much farther than it must a row looks each time.
_WIDENING = 2.0


class _Worst(NamedTuple):
    """By node: the largest reach of its rows, and the latest step that reached a row so."""

    reach: Floats
    step: Ints


def cluster_ordering(landscape: Landscape, job: Job) -> Ordering:
    job.phase("ordering")
    index, count = landscape.index, len(landscape.rows)
    if isinstance(index, Graph):
        walk = new_walk(landscape, job)
        sources, order = stable_sort(np.concatenate([index.a, index.b]), job)
        targets = take(np.concatenate([index.b, index.a]), order, job)
        distances = take(np.tile(index.distances, 2), order, job)
        job.run(_walk_graph, walk, np.searchsorted(sources, np.arange(count + 1)), targets, distances)
        return walk.ordering
    tree = index.tree
    if tree is None:
        return wide_walk(landscape, index, job, mutual=False)
    walk = new_walk(landscape, job, spare_items=count)
    job.reserve(8 * (count + 2 * len(tree.left)), "the order of the rows")
    worst = _Worst(np.full(len(tree.left), math.inf), np.full(len(tree.left), -1))
    job.run(_walk_tree, walk, index.spec, index.radius, tree, np.empty(count, np.int64), worst)
    return walk.ordering


@kernel
def _walk_graph(stop: Stop, walk: Walk, offsets: Ints, targets: Ints, distances: Floats) -> None:
    while unfinished(walk) and not stopped(stop):
        source = visit(walk)
        if reaches_out(walk, source):
            for pair in range(offsets[source], offsets[source + 1]):
                offer(walk, source, targets[pair], max(distances[pair], walk.cores[source]))


@helper
def _refresh(tree: KDTree, walk: Walk, worst: _Worst, node: int) -> None:
    """Carry a change in a leaf upwards."""
    largest = (DONE, -1)
    for place in range(tree.start[node], tree.end[node]):
        if walk.reach[unsigned(place)] >= largest[0]:
            row = (walk.reach[unsigned(place)], walk.reached_from[unsigned(place)])
            largest = row if row > largest else largest
    while node >= 0 and largest != (worst.reach[node], worst.step[node]):
        worst.reach[node], worst.step[node] = largest
        above = tree.parent[node]
        if above >= 0:
            other = 2 * tree.left[above] + 1 - node
            sibling = (worst.reach[other], worst.step[other])
            largest = sibling if sibling > largest else largest
        node = above


@kernel
def _walk_tree(
    stop: Stop, walk: Walk, spec: DistanceSpec, radius: float, tree: KDTree, leaves: Ints, worst: _Worst
) -> None:
    """A visited row looks only nearby, and queues itself at the distance of the nearest node that it left out.

    So it looks farther only once the walk has nothing closer, and by then most rows there need nothing from it.
    """
    coords, seeds, places = tree.coords, walk.seeds, len(walk.cores)
    for node in range(len(tree.left)):
        for place in range(tree.start[node], tree.end[node] if tree.left[node] < 0 else 0):
            leaves[place] = node
    waiting = stack_ints(MAX_DEPTH)
    while unfinished(walk) and not stopped(stop):
        if seeds.size[0] and seeds.items[0] >= places:
            sight = seeds.keys[0] * _WIDENING
            source = pop(seeds) - places
        else:
            source = visit(walk)
            _refresh(tree, walk, worst, leaves[source])
            sight = walk.cores[source] * _WIDENING
            if not reaches_out(walk, source):
                continue
        core, step, left_out = walk.cores[source], walk.first_step[source], math.inf
        waiting[0], count = 0, 1
        while count:
            count -= 1
            node = unsigned(waiting[count])
            needed = worst.reach[node]
            if needed < core:
                continue
            near = near_proxy(spec, coords, coords, source, tree.low, tree.high, node)
            gap = node_gap(spec, tree, source, node, near)
            if gap > min(radius, needed) or (max(gap, core) == needed and step >= worst.step[node]):
                continue
            if gap > sight:
                left_out = min(left_out, gap)
            elif tree.left[node] >= 0:
                waiting[count], waiting[count + 1] = tree.left[node], tree.left[node] + 1
                count += 2
            elif stopped(stop):
                return
            else:
                for place in range(tree.start[node], tree.end[node]):
                    if walk.reach[unsigned(place)] >= core:
                        known = proxy(spec, coords, source, coords, place)
                        if least_distance(spec, known) <= min(radius, walk.reach[unsigned(place)]):
                            gap = distance_from_proxy(spec, known, coords, source, coords, place)
                            if gap <= radius:
                                offer(walk, source, place, max(gap, core))
                _refresh(tree, walk, worst, node)
        if left_out < math.inf:
            # Ahead of any seed at that distance.
            lower(seeds, places + source, left_out, step - len(walk.places))
