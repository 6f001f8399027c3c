"""From spanning forests to labels: which clusters of each condensed tree are selected, and which rows belong."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.algorithms.hdbscan.condensed import CondensedClusters, CondensedTree, condense
from pgclust_engine.common.hierarchy.forests import Forests
from pgclust_engine.common.hierarchy.spanning_tree import Edges
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import allocating_kernel, helper
from pgclust_engine.kernels.metrics.distance import LARGEST
from pgclust_engine.kernels.routines import routine
from pgclust_engine.kernels.sorting import merge_order
from pgclust_engine.neighbors.density import WeightUnits
from pgclust_engine.runtime.job import Job

NO_CUT = -1.0
# Stabilities this close are tied, whatever order their terms were added in.
_TIE = 1e-12
# A row that is this many times as far out as all rows before it is no part of a single cluster.
_WIDE_GAP = 10
_WORK_PER_POSITION = 1000


class Rules(NamedTuple):
    """How clusters are selected."""

    leaves: bool
    allow_root: bool
    max_eps: float
    # Unless it is NO_CUT, the clusters that exist at this distance are selected.
    eps: float


class Memberships(NamedTuple):
    """How each position stands in its partition's tree. `prediction.Standing` explains the distances."""

    # They differ across partitions. In the first, they are the numbers of the clusters.
    labels: Ints
    home: Ints
    exit: Floats
    limit: Floats
    full: Floats
    densest: Floats
    # By partition: whether all rows are noise only because they never split.
    never_split: Mask


def select_clusters(
    forests: Forests, size: WeightUnits, weights: Floats, rules: Rules, job: Job
) -> tuple[Memberships, CondensedClusters, Ints]:
    """Label all positions. `size` and `weights` are by position, and `size.need` is min_cluster_size.

    Also returns the last partition's clusters, and for each the selected one that holds it, or -1.
    """
    job.phase("condensing the tree")
    count, partitions = len(weights), len(forests.edge_counts)
    # Each leaf has a weight of min_cluster_size, and there are fewer other clusters than leaves.
    leaves = 1 + size.units.sum(dtype=np.float64) / size.need
    job.reserve(128 * (count + leaves), "the cluster tree")
    found = Memberships(
        *(np.empty(count, np.int64), np.empty(count, np.int64)),
        *(np.empty(count), np.empty(count), np.empty(count), np.empty(count)),
        np.empty(partitions, np.bool_),
    )
    work = count * _WORK_PER_POSITION
    pieces = job.share(work, _label_partitions, partitions, forests, size, weights, rules, found)
    return found, *pieces[-1]


@allocating_kernel
def _label_partitions(
    stop: Stop,
    partition: int,
    last: int,
    forests: Forests,
    size: WeightUnits,
    all_weights: Floats,
    rules: Rules,
    found: Memberships,
) -> tuple[CondensedClusters, Ints]:
    """Label the partitions from `partition` to before `last`, of which there is at least one."""
    while True:
        start, end = forests.starts[partition], forests.starts[partition + 1]
        a, b, levels = forests.edges
        own, weights = slice(start, start + forests.edge_counts[partition]), all_weights[start:end]
        units = WeightUnits(size.units[start:end], size.need)
        tree = condense(
            stop, Edges(a[own], b[own], levels[own]), forests.cores[start:end], units, weights, rules.max_eps
        )
        clusters, total = tree.clusters, len(tree.clusters.parent)
        owner = np.empty(total, np.int64)
        if stopped(stop):
            return clusters, owner
        highest = _select(clusters, rules, np.empty(total), owner)
        root_limit = 0.0
        if rules.eps == NO_CUT and highest <= 0:
            root_limit = _root_limit(stop, tree.exit, weights)
            if root_limit == 0:
                # Most rows are copies, and the levels of the others say nothing about how dense rows get.
                clusters.densest[0] = 0
        found.never_split[partition] = rules.eps == NO_CUT and highest < 0 and clusters.death[0] < math.inf
        _label(stop, tree, owner, rules.eps, root_limit, start, found)
        partition += 1
        if partition == last:
            return clusters, owner


@helper
def _select(clusters: CondensedClusters, rules: Rules, below: Floats, owner: Ints) -> int:
    """Fill in `owner`, and return its largest value.

    `below` sums the best stabilities among a cluster's descendants, and stays negative for a leaf.
    """
    for cluster in range(len(owner)):
        below[cluster], owner[cluster] = -1.0, -1
    for cluster in range(len(owner) - 1, -1, -1):
        best = clusters.stability[cluster]
        if rules.eps != NO_CUT:
            owner[cluster] = cluster if clusters.death[cluster] <= rules.eps < clusters.birth[cluster] else -1
        elif below[cluster] < 0 or (not rules.leaves and best >= below[cluster] * (1 - _TIE)):
            owner[cluster] = cluster if cluster or rules.allow_root else -1
        else:
            best = below[cluster]
        if cluster:
            below[clusters.parent[cluster]] = max(below[clusters.parent[cluster]], 0.0) + best
    highest = int(owner[0])
    for cluster in range(1, len(owner)):
        if owner[clusters.parent[cluster]] >= 0:
            owner[cluster] = owner[clusters.parent[cluster]]
        highest = max(highest, owner[cluster])
    return highest


@routine
def _root_limit(stop: Stop, exits: Floats, weights: Floats) -> float:
    """The distance up to which a row belongs to the root, where that is the one cluster.

    Other clusters end where they split off. The root has no such distance, so it ends at the first wide gap between
    the levels at which its rows leave, past the level that holds half of their weight.
    """
    order = np.empty(len(exits), np.int64)
    merge_order(stop, exits, order, np.empty(len(exits), np.int64))
    whole, held, level = 0.0, 0.0, -1.0
    for position in order:
        if stopped(stop) or exits[position] == math.inf:
            break
        whole += weights[position]
    for position in order:
        is_gap = level >= 0 and held >= whole / 2 and exits[position] / _WIDE_GAP > level
        if stopped(stop) or exits[position] == math.inf or is_gap:
            break
        held, level = held + weights[position], exits[position]
    return min(max(level, 0.0) * _WIDE_GAP, LARGEST)


@helper
def _label(
    stop: Stop,
    tree: CondensedTree,
    owner: Ints,
    eps: float,
    root_limit: float,
    start: int,
    found: Memberships,
) -> None:
    clusters = tree.clusters
    for position in range(len(tree.home)):
        if stopped(stop):
            return
        home, leaves_at, at = tree.home[position], tree.exit[position], start + position
        chosen = owner[home]
        # Without a selected cluster these distances go unused, so any will do.
        cluster = chosen if chosen >= 0 else len(owner) - 1
        limit = (
            eps if eps != NO_CUT else np.nextafter(clusters.birth[cluster], 0.0) if cluster else root_limit
        )
        # A partition has fewer than two clusters for each position.
        found.labels[at] = 2 * start + chosen if chosen >= 0 and leaves_at <= min(limit, LARGEST) else -1
        found.home[at], found.exit[at], found.limit[at] = home, leaves_at, limit
        found.full[at] = clusters.death[cluster] if clusters.death[cluster] > 0 else clusters.densest[cluster]
        found.densest[at] = clusters.densest[home]
