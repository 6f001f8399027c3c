"""The condensed tree: the clusters that appear, shrink, split and vanish as the distance falls."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.spanning_tree import Edges
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.routines import routine
from pgclust_engine.kernels.row_steps import pairwise_sum
from pgclust_engine.kernels.union_find import find
from pgclust_engine.neighbors.density import WeightUnits


class CondensedClusters(NamedTuple):
    """The clusters of the tree. Cluster 0 holds all rows, and children come after their parent."""

    parent: Ints
    # A cluster exists at distances from `death` up to, but not including, `birth`.
    birth: Floats
    death: Floats
    # At its birth.
    weight: Floats
    stability: Floats
    # The least distance above zero at which a row leaves it or a descendant; infinite if there is none. Identical rows
    # count as being as dense as the densest finite level of the whole tree.
    densest: Floats


class CondensedTree(NamedTuple):
    """The clusters, and where each distinct row leaves them."""

    clusters: CondensedClusters
    # By position: the last cluster that holds it, and the least distance at which that does.
    home: Ints
    exit: Floats


class _Dendrogram(NamedTuple):
    """The positions, then a node for each edge, then one at infinity above all."""

    above: Ints
    level: Floats
    units: Ints
    weight: Floats
    # The parts of at least min_cluster_size that a node falls into.
    large_parts: Ints


@routine
def condense(
    stop: Stop, edges: Edges, cores: Floats, size: WeightUnits, weights: Floats, max_eps: float
) -> CondensedTree:
    """Build the condensed tree. `size` and `weights` are by position, and `size.need` is min_cluster_size."""
    count, nodes = len(cores), len(cores) + len(edges.a) + 1
    ints, floats = np.empty((4, nodes), np.int64), np.empty((3, nodes))
    dendrogram, home, exits = _Dendrogram(ints[0], floats[0], ints[1], floats[1], ints[2]), ints[3], floats[2]
    for node in range(nodes):
        if stopped(stop):
            break
        dendrogram.above[node], dendrogram.large_parts[node] = nodes - 1, 0
        if node < count:
            dendrogram.level[node], dendrogram.weight[node] = cores[node], weights[node]
            dendrogram.units[node] = size.units[node]
        else:
            dendrogram.level[node] = edges.levels[node - count] if node < nodes - 1 else math.inf
    total = _merge(stop, edges, size.need, home[:count], np.empty(count, np.int64), dendrogram)
    fields = np.empty((5, total))
    clusters = CondensedClusters(
        np.empty(total, np.int64), fields[0], fields[1], fields[2], fields[3], fields[4]
    )
    for cluster in range(total):
        clusters.birth[cluster] = clusters.death[cluster] = clusters.densest[cluster] = math.inf
        clusters.stability[cluster] = 0
    clusters.parent[0], clusters.weight[0] = -1, pairwise_sum(weights)
    home[-1], exits[-1] = 0, math.inf
    _descend(stop, dendrogram, size.need, max_eps, count, CondensedTree(clusters, home, exits))
    return CondensedTree(clusters, home[:count], exits[:count])


@helper
def _merge(stop: Stop, edges: Edges, need: int, sets: Ints, top: Ints, tree: _Dendrogram) -> int:
    """Join the positions along the edges, and count the clusters."""
    for position in range(len(sets)):
        if stopped(stop):
            return 1
        sets[position] = top[position] = position
    above, level = tree.above, tree.level
    for edge in range(len(edges.a)):
        if stopped(stop):
            return 1
        a, b = find(sets, edges.a[edge]), find(sets, edges.b[edge])
        node, left, right = len(sets) + edge, top[a], top[b]
        above[left] = above[right] = node
        tree.units[node] = min(tree.units[left] + tree.units[right], need)
        tree.weight[node] = tree.weight[left] + tree.weight[right]
        a, b = (a, b) if tree.weight[left] >= tree.weight[right] else (b, a)
        sets[b], top[a] = a, node
    # Tied edges are cut together: a node at the level of the one above never exists, and its parts move up.
    for node in range(len(above) - 2, -1, -1):
        if stopped(stop):
            return 1
        if level[above[node]] == level[above[above[node]]]:
            above[node] = above[above[node]]
        if level[node] == level[above[node]]:
            tree.units[node] = 0
        tree.large_parts[above[node]] += tree.units[node] >= need
    total = 1
    for parts in tree.large_parts:
        total += parts if parts > 1 else 0
    return total


@helper
def _descend(
    stop: Stop, tree: _Dendrogram, need: int, max_eps: float, positions: int, out: CondensedTree
) -> None:
    clusters, found = out.clusters, 1
    for node in range(len(tree.above) - 2, -1, -1):
        if stopped(stop):
            return
        above = tree.above[node]
        cluster, level = out.home[above], out.exit[above]
        if tree.units[node] >= need:
            if tree.large_parts[above] > 1:
                clusters.parent[found], clusters.birth[found] = cluster, level
                clusters.weight[found] = tree.weight[node]
                cluster, found = found, found + 1
            gain = 1 / tree.level[node] - 1 / min(level, max_eps)
            clusters.stability[cluster] += tree.weight[node] * gain if gain > 0 else 0.0
            level = clusters.death[cluster] = tree.level[node]
        out.home[node], out.exit[node] = cluster, level
        if node < positions and level > 0:
            clusters.densest[cluster] = min(clusters.densest[cluster], level)
    finest = math.inf
    for cluster in range(found):
        finest = min(finest, clusters.densest[cluster], clusters.birth[cluster])
    for cluster in range(found):
        if clusters.death[cluster] == 0:
            clusters.densest[cluster] = finest
    for cluster in range(found - 1, 0, -1):
        parent = clusters.parent[cluster]
        clusters.densest[parent] = min(clusters.densest[parent], clusters.densest[cluster])


def closeness(reference: Floats, level: Floats) -> Floats:
    """The density at `level` as a share of that at `reference`, and at most 1."""
    shares = np.empty(len(level))
    _write_closeness(reference, level, shares)
    return shares


@kernel
def _write_closeness(reference: Floats, level: Floats, shares: Floats) -> None:
    for row in range(len(level)):
        share = reference[row] / level[row] if level[row] > reference[row] else 1.0
        shares[row] = share if level[row] < math.inf else 0.0
