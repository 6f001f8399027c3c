"""The condensed tree: the clusters that appear, shrink, split and vanish as the distance falls."""

import math
import sys
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.spanning_tree import Edges
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.kernels.union_find import find
from pgclust_engine.neighbors.density import WeightUnits
from pgclust_engine.runtime.job import Job

# Stabilities this close are tied, whatever order their terms were added in.
_TIE = 1e-12
# A row that is this many times as far out as all rows before it is no part of a single cluster.
_WIDE_GAP = 10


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


def condense(
    edges: Edges, cores: Floats, size: WeightUnits, weights: Floats, max_eps: float, job: Job
) -> CondensedTree:
    """Build the condensed tree. `size` and `weights` are by position, and `size.need` is min_cluster_size."""
    job.phase("condensing the tree")
    count, nodes = len(cores), len(cores) + len(edges.a) + 1
    job.reserve(56 * nodes + 16 * count, "the cluster tree")
    above, level = np.full(nodes, nodes - 1), np.concatenate([cores, edges.levels, [math.inf]])
    job.check()
    sizes = np.pad(size.units, (0, nodes - count)), np.pad(weights, (0, nodes - count))
    dendrogram = _Dendrogram(above, level, *sizes, np.zeros(nodes, np.int64))
    job.check()
    job.run(_merge, edges, size.need, np.arange(count), np.arange(count), dendrogram)
    total = 1 + int(dendrogram.large_parts.sum(where=dendrogram.large_parts > 1))
    job.reserve(80 * total, "the cluster tree")
    birth, death, densest = (np.full(total, math.inf) for _ in range(3))
    parents, weight = np.full(total, -1), np.full(total, weights.sum())
    clusters = CondensedClusters(parents, birth, death, weight, np.zeros(total), densest)
    home, exits = np.zeros(nodes, np.int64), np.full(nodes, math.inf)
    job.run(_descend, dendrogram, size.need, max_eps, count, CondensedTree(clusters, home, exits))
    return CondensedTree(clusters, home[:count].copy(), exits[:count].copy())


@kernel
def _merge(stop: Stop, edges: Edges, need: int, sets: Ints, top: Ints, tree: _Dendrogram) -> None:
    above, level = tree.above, tree.level
    for edge in range(len(edges.a)):
        if stopped(stop):
            return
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
            return
        if level[above[node]] == level[above[above[node]]]:
            above[node] = above[above[node]]
        if level[node] == level[above[node]]:
            tree.units[node] = 0
        tree.large_parts[above[node]] += tree.units[node] >= need


@kernel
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


def select(clusters: CondensedClusters, leaves: bool, allow_root: bool, eps: float | None, job: Job) -> Ints:
    """For each cluster, the selected one that holds it, or -1. With `eps`, those that exist there are selected."""
    owner = np.full(len(clusters.parent), -1)
    if eps is None:
        job.run(_select, clusters, leaves, allow_root, np.full(len(owner), -1.0), owner)
    else:
        alive = np.flatnonzero((clusters.death <= eps) & (eps < clusters.birth))
        owner[alive] = alive
    job.run(_hand_down, clusters.parent, owner)
    return owner


@kernel
def _select(
    stop: Stop, clusters: CondensedClusters, leaves: bool, allow_root: bool, below: Floats, owner: Ints
) -> None:
    """`below` sums the best stabilities among a cluster's descendants, and stays negative for a leaf."""
    for cluster in range(len(owner) - 1, -1, -1):
        best = clusters.stability[cluster]
        if below[cluster] < 0 or (not leaves and best >= below[cluster] * (1 - _TIE)):
            owner[cluster] = cluster if cluster or allow_root else -1
        else:
            best = below[cluster]
        if cluster:
            below[clusters.parent[cluster]] = max(below[clusters.parent[cluster]], 0.0) + best


@kernel
def _hand_down(stop: Stop, parent: Ints, owner: Ints) -> None:
    for cluster in range(1, len(owner)):
        if owner[parent[cluster]] >= 0:
            owner[cluster] = owner[parent[cluster]]


def root_limit(tree: CondensedTree, weights: Floats, job: Job) -> float:
    """The distance up to which a row belongs to the root, where that is the one cluster.

    Other clusters end where they split off. The root has no such distance, so it ends at the first wide gap between
    the levels at which its rows leave, past the level that holds half of their weight.
    """
    order = stable_order(tree.exit, job)
    levels, held = take(tree.exit, order, job), np.cumsum(take(weights, order, job))
    finite = int(np.searchsorted(levels, math.inf))
    if finite == 0:
        return 0.0
    levels = levels[int(np.searchsorted(held, held[finite - 1] / 2)) : finite]
    ends = np.append(levels[1:] / _WIDE_GAP > levels[:-1], True)
    return min(float(levels[ends.argmax()]) * _WIDE_GAP, sys.float_info.max)


def closeness(reference: Floats, level: Floats) -> Floats:
    """The density at `level` as a share of that at `reference`, and at most 1."""
    share = np.divide(reference, level, out=np.ones(len(level)), where=level > reference)
    return np.where(level < math.inf, share, 0.0)


def full_membership(tree: CondensedTree, labels: Ints, job: Job) -> Floats:
    """For each position with a selected cluster, the distance below which its probability is 1."""
    clusters = tree.clusters
    return take(np.where(clusters.death > 0, clusters.death, clusters.densest), labels, job)
