"""A minimum spanning forest under mutual reachability: the largest of two rows' distance and core distances.

Which of several tied edges it holds may vary. What it connects at each level does not.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.reachability import ReachabilityGraph
from pgclust_engine.common.hierarchy.wide_walk import wide_walk
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.metrics.distance import (
    LARGEST,
    DistanceSpec,
    distance_from_proxy,
    near_proxy,
    outer_proxy,
    proxy,
)
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.kernels.union_find import find, flatten, union, union_pairs
from pgclust_engine.neighbors.index import Index
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree, node_distance
from pgclust_engine.runtime.job import Job

_MIXED = -1


class Edges(NamedTuple):
    """Pairs of positions, and their mutual reachability."""

    a: Ints
    b: Ints
    levels: Floats


def spanning_forest(graph: ReachabilityGraph, job: Job) -> Edges:
    """Find the edges of a minimum spanning forest, by ascending level."""
    job.phase("building the spanning tree")
    index, sparse, positions = graph.index, graph.sparse, graph.positions
    job.reserve(24 * len(graph.rows), "the spanning tree")
    if sparse is not None:
        return Edges(sparse.a[sparse.spanning], sparse.b[sparse.spanning], sparse.levels[sparse.spanning])
    with job.scope():
        if index.tree is None:
            rows, levels, predecessor = wide_walk(graph, job, mutual=True)
            steps = np.flatnonzero((predecessor >= 0) & (graph.rows[positions[rows]] == rows))
            edges = Edges(positions[rows[steps]], positions[rows[predecessor[steps]]], levels[steps])
        else:
            edges = _boruvka(index, index.tree, graph.cores, job)
    with job.reserve(56 * len(edges.a), "the spanning tree"):
        order = stable_order(edges.levels, job)
        return Edges(take(edges.a, order, job), take(edges.b, order, job), take(edges.levels, order, job))


def cut(edges: Edges, cores: Floats, level: float, job: Job) -> Ints:
    """The component of each position at a level, or -1 where it is not core there."""
    parent, count = np.arange(len(cores)), int(np.searchsorted(edges.levels, level, "right"))
    job.split(union_pairs, count, 1 << 16, parent, edges.a, edges.b)
    flatten(parent)
    return np.where(cores <= level, parent, -1)


class _Forest(NamedTuple):
    spec: DistanceSpec
    radius: float
    # By position.
    cores: Floats
    component: Ints
    # No edge from the position to another component is lower; the one to its partner, if it has one, is this low.
    floor: Floats
    partner: Ints
    # By component: the level of some edge that leaves it. A lost race between threads only leaves it higher.
    bound: Floats
    # By node.
    node_component: Ints
    node_core: Floats


def _boruvka(index: Index, tree: KDTree, cores: Floats, job: Job) -> Edges:
    """In each round, every component takes the lowest edge that leaves it."""
    count, nodes = len(cores), len(tree.left)
    job.reserve(64 * count + 32 * nodes, "the spanning tree")
    forest = _Forest(
        *(index.spec, index.radius, cores, np.arange(count), cores.copy(), np.full(count, -1)),
        *(np.empty(count), np.empty(nodes, np.int64), np.empty(nodes)),
    )
    edges = Edges(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))
    leaves = np.flatnonzero(tree.left < 0)
    leaves = leaves[stable_order(tree.start[leaves], job)]
    found, before, chosen = 0, -1, np.empty(count, np.int64)
    while before < found < count - 1:
        job.run(_begin_round, forest, tree)
        job.split(_find_partners, len(leaves), 256, forest, tree, leaves)
        before, found = found, job.run(_join_components, forest, chosen, edges, found)
    return Edges(edges.a[:found], edges.b[:found], edges.levels[:found])


@kernel
def _begin_round(stop: Stop, forest: _Forest, tree: KDTree) -> None:
    component, partner = forest.component, forest.partner
    for position in range(len(component)):
        component[position], forest.bound[position] = component[component[position]], math.inf
    for position in range(len(component)):
        if partner[position] >= 0:
            own = component[position]
            if component[partner[position]] == own:
                partner[position] = -1
            else:
                forest.bound[own] = min(forest.bound[own], forest.floor[position])
    for node in range(len(tree.left) - 1, -1, -1):
        if stopped(stop):
            return
        left = tree.left[node]
        if left >= 0:
            shared = forest.node_component[left]
            same = shared == forest.node_component[left + 1]
            core = min(forest.node_core[left], forest.node_core[left + 1])
        else:
            shared, same, core = component[tree.start[node]], True, math.inf
            for position in range(tree.start[node], tree.end[node]):
                same &= component[unsigned(position)] == shared
                core = min(core, forest.cores[unsigned(position)])
        forest.node_component[node], forest.node_core[node] = shared if same else _MIXED, core


@inline
def _proxy_limit(forest: _Forest, level: float) -> float:
    return min(outer_proxy(forest.spec, min(level, forest.radius)), LARGEST)


@inline
def _is_interior(forest: _Forest, tree: KDTree, leaf: int, waiting: Ints) -> bool:
    """Whether a leaf within one component is too far from all others to lower that component's bound."""
    own = forest.node_component[leaf]
    level = forest.bound[own]
    limit = _proxy_limit(forest, level)
    waiting[0], count = 0, 1
    while count:
        count -= 1
        node = unsigned(waiting[count])
        if forest.node_component[node] == own or forest.node_core[node] >= level:
            continue
        if near_proxy(forest.spec, tree.low, tree.high, leaf, tree.low, tree.high, node) <= limit:
            if tree.left[node] < 0:
                return False
            waiting[count], waiting[count + 1] = tree.left[node], tree.left[node] + 1
            count += 2
    return True


@kernel
def _find_partners(stop: Stop, first: int, last: int, forest: _Forest, tree: KDTree, leaves: Ints) -> None:
    spec, coords, cores, component = forest.spec, tree.coords, forest.cores, forest.component
    waiting, nearness = stack_ints(MAX_DEPTH), stack_floats(MAX_DEPTH)
    for leaf in leaves[first:last]:
        untested = forest.node_component[leaf] != _MIXED
        for position in range(tree.start[leaf], tree.end[leaf]):
            position = unsigned(position)
            own, floor = component[position], forest.floor[position]
            level = forest.bound[own]
            if floor >= level or forest.partner[position] >= 0:
                continue
            if stopped(stop):
                return
            if untested and _is_interior(forest, tree, leaf, waiting):
                break
            untested = False
            # The leaf and its ancestors' siblings cover the tree, nearest first.
            partner, limit, climbed = -1, _proxy_limit(forest, level), leaf
            waiting[0], nearness[0], count = leaf, 0.0, 1
            while level > floor:
                if count:
                    count -= 1
                    node, near = unsigned(waiting[count]), nearness[count]
                else:
                    above = tree.parent[climbed]
                    if above < 0:
                        break
                    node, climbed = unsigned(2 * tree.left[above] + 1 - climbed), above
                    near = near_proxy(spec, coords, coords, position, tree.low, tree.high, node)
                if near > limit or forest.node_component[node] == own or forest.node_core[node] >= level:
                    continue
                left = tree.left[node]
                if left >= 0:
                    if node_distance(spec, tree, position, node, near) >= level:
                        continue
                    to_left = near_proxy(spec, coords, coords, position, tree.low, tree.high, left)
                    to_right = near_proxy(spec, coords, coords, position, tree.low, tree.high, left + 1)
                    waiting[count] = left + (to_left <= to_right)
                    waiting[count + 1] = left + (to_left > to_right)
                    nearness[count], nearness[count + 1] = max(to_left, to_right), min(to_left, to_right)
                    count += 2
                    continue
                for other in range(tree.start[node], tree.end[node]):
                    other = unsigned(other)
                    known = proxy(spec, coords, position, coords, other)
                    if (known <= limit) & (component[other] != own) & (cores[other] < level):
                        distance = distance_from_proxy(spec, known, coords, position, coords, other)
                        if distance < level and distance <= forest.radius:
                            partner, level = other, max(distance, cores[other], floor)
                            limit = _proxy_limit(forest, level)
                            if level <= floor:
                                break
            forest.partner[position], forest.floor[position] = partner, level
            if level < forest.bound[own]:
                forest.bound[own] = level


@kernel
def _join_components(stop: Stop, forest: _Forest, chosen: Ints, edges: Edges, found: int) -> int:
    component, floor = forest.component, forest.floor
    for position in range(len(chosen)):
        chosen[position] = -1
    for position in range(len(chosen)):
        own = component[position]
        if forest.partner[position] >= 0 and (chosen[own] < 0 or floor[position] < floor[chosen[own]]):
            chosen[own] = position
    for position in chosen:
        if stopped(stop):
            break
        # Only tied edges can close a cycle, and any of them may be left out.
        if position >= 0 and find(component, position) != find(component, forest.partner[position]):
            union(component, position, forest.partner[position])
            edges.a[found], edges.b[found] = position, forest.partner[position]
            edges.levels[found] = floor[position]
            found += 1
    return found
