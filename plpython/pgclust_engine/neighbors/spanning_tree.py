"""A minimum spanning forest under mutual reachability: the largest of two rows' distance and core distances.

Which of several tied edges it holds may vary. What it connects at each level does not.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.distance import DistanceSpec, distance_from_proxy, near_proxy, outer_proxy, proxy
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.kernels.union_find import find, flatten, union, union_pairs
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree
from pgclust_engine.neighbors.landscape import Landscape
from pgclust_engine.neighbors.node_gap import node_gap
from pgclust_engine.neighbors.row_index import LARGEST, RowIndex
from pgclust_engine.neighbors.sparse_graph import Graph
from pgclust_engine.neighbors.wide_walk import wide_walk
from pgclust_engine.runtime.job import Job

_MIXED = -1


class Edges(NamedTuple):
    """Between places."""

    a: Ints
    b: Ints
    levels: Floats


def spanning_forest(landscape: Landscape, job: Job) -> Edges:
    """Its edges by ascending level."""
    job.phase("building the spanning tree")
    index, places = landscape.index, landscape.places
    job.reserve(24 * len(landscape.rows), "the spanning tree")
    if isinstance(index, Graph):
        return Edges(index.a[index.spanning], index.b[index.spanning], index.levels[index.spanning])
    with job.scope():
        if index.tree is None:
            rows, levels, predecessor = wide_walk(landscape, index, job, mutual=True)
            steps = np.flatnonzero((predecessor >= 0) & (landscape.rows[places[rows]] == rows))
            edges = Edges(places[rows[steps]], places[rows[predecessor[steps]]], levels[steps])
        else:
            edges = _boruvka(index, index.tree, landscape.cores, job)
    with job.reserve(56 * len(edges.a), "the spanning tree"):
        order = stable_order(edges.levels, job)
        return Edges(take(edges.a, order, job), take(edges.b, order, job), take(edges.levels, order, job))


def cut(edges: Edges, cores: Floats, level: float, job: Job) -> Ints:
    """The component of each place at a level, or -1 where it is not core there."""
    parent = np.arange(len(cores))
    job.split(
        union_pairs, int(np.searchsorted(edges.levels, level, "right")), 1 << 16, parent, edges.a, edges.b
    )
    flatten(parent)
    return np.where(cores <= level, parent, -1)


class _Forest(NamedTuple):
    spec: DistanceSpec
    radius: float
    # By place.
    cores: Floats
    component: Ints
    # No edge from the place to another component is lower; the one to its partner, if it has one, is this low.
    floor: Floats
    partner: Ints
    # By component: the level of some edge that leaves it. A lost race between threads only leaves it higher.
    bound: Floats
    # By node.
    node_component: Ints
    node_core: Floats


def _boruvka(index: RowIndex, tree: KDTree, cores: Floats, job: Job) -> Edges:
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
    for place in range(len(component)):
        component[place], forest.bound[place] = component[component[place]], math.inf
    for place in range(len(component)):
        if partner[place] >= 0:
            own = component[place]
            if component[partner[place]] == own:
                partner[place] = -1
            else:
                forest.bound[own] = min(forest.bound[own], forest.floor[place])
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
            for place in range(tree.start[node], tree.end[node]):
                same &= component[unsigned(place)] == shared
                core = min(core, forest.cores[unsigned(place)])
        forest.node_component[node], forest.node_core[node] = shared if same else _MIXED, core


@inline
def _sight(forest: _Forest, level: float) -> float:
    return min(outer_proxy(forest.spec, min(level, forest.radius)), LARGEST)


@inline
def _is_inland(forest: _Forest, tree: KDTree, leaf: int, waiting: Ints) -> bool:
    """Whether a leaf within one component is too far from all others to lower that component's bound."""
    own = forest.node_component[leaf]
    level = forest.bound[own]
    sight = _sight(forest, level)
    waiting[0], count = 0, 1
    while count:
        count -= 1
        node = unsigned(waiting[count])
        if forest.node_component[node] == own or forest.node_core[node] >= level:
            continue
        if near_proxy(forest.spec, tree.low, tree.high, leaf, tree.low, tree.high, node) <= sight:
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
        for place in range(tree.start[leaf], tree.end[leaf]):
            place = unsigned(place)
            own, floor = component[place], forest.floor[place]
            level = forest.bound[own]
            if floor >= level or forest.partner[place] >= 0:
                continue
            if stopped(stop):
                return
            if untested and _is_inland(forest, tree, leaf, waiting):
                break
            untested = False
            # The leaf and its ancestors' siblings cover the tree, nearest first.
            partner, sight, climbed = -1, _sight(forest, level), leaf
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
                    near = near_proxy(spec, coords, coords, place, tree.low, tree.high, node)
                if near > sight or forest.node_component[node] == own or forest.node_core[node] >= level:
                    continue
                left = tree.left[node]
                if left >= 0:
                    if node_gap(spec, tree, place, node, near) >= level:
                        continue
                    to_left = near_proxy(spec, coords, coords, place, tree.low, tree.high, left)
                    to_right = near_proxy(spec, coords, coords, place, tree.low, tree.high, left + 1)
                    waiting[count], waiting[count + 1] = (
                        left + (to_left <= to_right),
                        left + (to_left > to_right),
                    )
                    nearness[count], nearness[count + 1] = max(to_left, to_right), min(to_left, to_right)
                    count += 2
                    continue
                for other in range(tree.start[node], tree.end[node]):
                    other = unsigned(other)
                    known = proxy(spec, coords, place, coords, other)
                    if (known <= sight) & (component[other] != own) & (cores[other] < level):
                        gap = distance_from_proxy(spec, known, coords, place, coords, other)
                        if gap < level and gap <= forest.radius:
                            partner, level = other, max(gap, cores[other], floor)
                            sight = _sight(forest, level)
                            if level <= floor:
                                break
            forest.partner[place], forest.floor[place] = partner, level
            if level < forest.bound[own]:
                forest.bound[own] = level


@kernel
def _join_components(stop: Stop, forest: _Forest, chosen: Ints, edges: Edges, found: int) -> int:
    component, floor = forest.component, forest.floor
    for place in range(len(chosen)):
        chosen[place] = -1
    for place in range(len(chosen)):
        own = component[place]
        if forest.partner[place] >= 0 and (chosen[own] < 0 or floor[place] < floor[chosen[own]]):
            chosen[own] = place
    for place in chosen:
        if stopped(stop):
            break
        # Only tied edges can close a cycle, and any of them may be left out.
        if place >= 0 and find(component, place) != find(component, forest.partner[place]):
            union(component, place, forest.partner[place])
            edges.a[found], edges.b[found], edges.levels[found] = place, forest.partner[place], floor[place]
            found += 1
    return found
