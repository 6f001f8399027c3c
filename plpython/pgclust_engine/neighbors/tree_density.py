"""DBSCAN's questions, answered by a k-d tree that counts, joins and prunes whole nodes."""

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.distance import DistanceSpec, Radius, far_proxy, near_proxy, radius_of, within
from pgclust_engine.kernels.intrinsics import stack_ints, stopped
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.kernels.union_find import find, flatten, union
from pgclust_engine.neighbors.density import (
    Density,
    DensityQuery,
    WeightUnits,
    add_weight,
    reordered,
    weight_within,
)
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree, build_tree, nearest
from pgclust_engine.runtime.job import Job

_PAIR_STACK = 4 * MAX_DEPTH + 4


def tree_density(query: DensityQuery, job: Job, cell_side: float = 0.0) -> Density:
    count = len(query.space)
    job.reserve(count * (42 + 8 * bool(len(query.mass.units))), "the labels")
    spec = query.space.distance_spec(query.eps)
    reach = radius_of(spec, query.eps)
    coords = query.space.coords(job)

    core = np.empty(count, np.bool_)
    with job.scope():
        job.phase("indexing")
        tree = build_tree(coords, spec, job, starts=query.starts, eps=query.eps, cell_side=cell_side)
        job.phase("counting neighbours")
        is_core = _find_cores(tree, spec, reach, reordered(query.mass, tree.origin, job), job)
        if query.known_core is not None:
            is_core |= take(query.known_core, tree.origin, job)
        put(core, tree.origin, is_core, job)
        # Tree order keeps each partition together, and neighbouring queries in the cache.
        cores, others = tree.origin[is_core], tree.origin[~is_core]
        core_starts = np.searchsorted(np.flatnonzero(is_core), query.starts)
        del tree

    job.phase("joining core rows")
    tree = build_tree(coords, spec, job, starts=core_starts, rows=cores, eps=query.eps, cell_side=cell_side)
    loose = radius_of(spec, query.eps * (1 + query.rho)).inner
    component = np.full(count, -1)
    put(component, tree.origin, _connect(tree, spec, reach, loose, job), job)

    if query.borders and len(cores):
        job.phase("assigning borders")
        roots = np.repeat(np.arange(len(core_starts) - 1), np.diff(query.starts - core_starts))
        found, _ = nearest(tree, spec, coords, job, radius=query.eps, rows=others, roots=roots)
        put(component, others[found >= 0], take(component, found[found >= 0], job), job)
    return Density(core, component)


def _find_cores(tree: KDTree, spec: DistanceSpec, reach: Radius, mass: WeightUnits, job: Job) -> Mask:
    node_mass = np.empty(len(tree.start), np.int64)
    job.run(_sum_nodes, tree, mass, node_mass)
    leaves = np.flatnonzero(tree.left < 0)
    leaves = leaves[np.argsort(tree.start[leaves])]
    core = np.empty(len(tree.origin), np.bool_)
    job.split(_mark_cores, len(leaves), 256, spec, reach, tree, leaves, mass, node_mass, core)
    return core


def add_weight_within(
    tree: KDTree,
    spec: DistanceSpec,
    mass: WeightUnits,
    eps: float,
    queries: Matrix,
    rows: Ints,
    roots: Ints,
    totals: Ints,
    job: Job,
) -> None:
    """Add to the totals of `rows` of `queries` the mass within eps in the tree under their root, up to the need."""
    mass, node_mass = reordered(mass, tree.origin, job), np.empty(len(tree.start), np.int64)
    job.run(_sum_nodes, tree, mass, node_mass)
    reach = radius_of(spec, eps)
    job.split(
        _count_around, len(rows), 4096, spec, reach, tree, mass, node_mass, queries, rows, roots, totals
    )


@kernel
def _count_around(
    stop: Stop,
    first: int,
    last: int,
    spec: DistanceSpec,
    reach: Radius,
    tree: KDTree,
    mass: WeightUnits,
    node_mass: Ints,
    queries: Matrix,
    rows: Ints,
    roots: Ints,
    totals: Ints,
) -> None:
    low, high, waiting = tree.low, tree.high, stack_ints(MAX_DEPTH)
    for query in range(first, last):
        row, waiting[0], count = rows[query], roots[query], 1
        while count and totals[row] < mass.need and not stopped(stop):
            count -= 1
            node, left = waiting[count], tree.left[waiting[count]]
            if near_proxy(spec, queries, queries, row, low, high, node) > reach.outer:
                continue
            if far_proxy(spec, queries, queries, row, low, high, node) <= reach.inner:
                totals[row] += node_mass[node]
            elif left >= 0:
                to_left = near_proxy(spec, queries, queries, row, low, high, left)
                left_first = to_left <= near_proxy(spec, queries, queries, row, low, high, left + 1)
                waiting[count], waiting[count + 1] = left + left_first, left + (not left_first)
                count += 2
            else:
                for other in range(tree.start[node], tree.end[node]):
                    if within(spec, reach, queries, row, tree.coords, other):
                        totals[row] = add_weight(mass, totals[row], other)


@kernel
def _sum_nodes(stop: Stop, tree: KDTree, mass: WeightUnits, node_mass: Ints) -> None:
    for node in range(len(node_mass) - 1, -1, -1):
        left, total = tree.left[node], 0
        if left >= 0:
            total = node_mass[left] + node_mass[left + 1]
        else:
            for row in range(tree.start[node], tree.end[node]):
                total = add_weight(mass, total, row)
        node_mass[node] = min(total, mass.need)


@kernel
def _mark_cores(
    stop: Stop,
    first: int,
    last: int,
    spec: DistanceSpec,
    reach: Radius,
    tree: KDTree,
    leaves: Ints,
    mass: WeightUnits,
    node_mass: Ints,
    core: Mask,
) -> None:
    coords, low, high = tree.coords, tree.low, tree.high
    nearby, waiting = stack_ints(MAX_DEPTH), stack_ints(MAX_DEPTH)
    for leaf in leaves[first:last]:
        # The leaf and its ancestors' siblings cover the tree, nearest first. Nodes that every row of the leaf
        # reaches are counted once for all of them.
        shared, nearby_count = 0, 0
        node = candidate = leaf
        while shared < mass.need:
            if near_proxy(spec, low, high, leaf, low, high, candidate) <= reach.outer:
                if far_proxy(spec, low, high, leaf, low, high, candidate) <= reach.inner:
                    shared += node_mass[candidate]
                else:
                    nearby[nearby_count] = candidate
                    nearby_count += 1
            above = tree.parent[node]
            if above < 0:
                break
            candidate, node = 2 * tree.left[above] + 1 - node, above

        for row in range(tree.start[leaf], tree.end[leaf]):
            if stopped(stop):
                return
            total, taken, count = shared, 0, 0
            while total < mass.need and (count or taken < nearby_count):
                if count:
                    count -= 1
                    node = waiting[count]
                else:
                    node = nearby[taken]
                    taken += 1
                if near_proxy(spec, coords, coords, row, low, high, node) > reach.outer:
                    continue
                if far_proxy(spec, coords, coords, row, low, high, node) <= reach.inner:
                    total += node_mass[node]
                elif tree.left[node] >= 0:
                    # The child on the side of the row's own leaf is tried first.
                    nearer = tree.start[node] < row
                    waiting[count], waiting[count + 1] = (
                        tree.left[node] + (not nearer),
                        tree.left[node] + nearer,
                    )
                    count += 2
                else:
                    total += weight_within(spec, reach, coords, row, tree.start[node], tree.end[node], mass)
            core[row] = total >= mass.need


def _connect(tree: KDTree, spec: DistanceSpec, reach: Radius, loose: float, job: Job) -> Ints:
    """The component of each row of the tree. Nodes are joined bottom-up, so most are whole when they meet."""
    parent = np.arange(len(tree.origin))
    whole = np.zeros(len(tree.start), np.bool_)
    for depth in range(len(tree.levels) - 2, -1, -1):
        offset, count = int(tree.levels[depth]), int(tree.levels[depth + 1] - tree.levels[depth])
        job.split(_join_nodes, count, max(1, count // 64), offset, spec, reach, loose, tree, parent, whole)
    flatten(parent)
    return parent


@helper
def _is_whole(tree: KDTree, parent: Ints, whole: Mask, node: int) -> bool:
    """Whether all rows of a node are known to be in one component."""
    if whole[node]:
        return True
    left, root = tree.left[node], find(parent, tree.start[node])
    if left >= 0:
        whole[node] = whole[left] and whole[left + 1] and root == find(parent, tree.start[left + 1])
        return bool(whole[node])
    for row in range(tree.start[node] + 1, tree.end[node]):
        if find(parent, row) != root:
            return False
    whole[node] = True
    return True


@helper
def _make_whole(tree: KDTree, parent: Ints, whole: Mask, node: int) -> None:
    if not whole[node]:
        for row in range(tree.start[node] + 1, tree.end[node]):
            union(parent, tree.start[node], row)
        whole[node] = True


@kernel
def _join_nodes(
    stop: Stop,
    first: int,
    last: int,
    offset: int,
    spec: DistanceSpec,
    reach: Radius,
    loose: float,
    tree: KDTree,
    parent: Ints,
    whole: Mask,
) -> None:
    """Join each node's children, or a leaf's rows. Boxes within reach and at most `loose` across join outright."""
    coords, low, high = tree.coords, tree.low, tree.high
    waiting = stack_ints(_PAIR_STACK)
    for node in range(offset + first, offset + last):
        if tree.start[node] == tree.end[node]:
            continue
        left, count = tree.left[node], 2
        waiting[0], waiting[1] = (left, left + 1) if left >= 0 else (node, node)
        while count:
            if stopped(stop):
                return
            count -= 2
            a, b = waiting[count], waiting[count + 1]
            if near_proxy(spec, low, high, a, low, high, b) > reach.outer:
                continue
            a_whole, b_whole = _is_whole(tree, parent, whole, a), _is_whole(tree, parent, whole, b)
            if a_whole and b_whole and find(parent, tree.start[a]) == find(parent, tree.start[b]):
                continue
            if far_proxy(spec, low, high, a, low, high, b) <= loose:
                _make_whole(tree, parent, whole, a)
                _make_whole(tree, parent, whole, b)
                union(parent, tree.start[a], tree.start[b])
                continue
            if tree.end[a] - tree.start[a] < tree.end[b] - tree.start[b]:
                a, b, a_whole, b_whole = b, a, b_whole, a_whole
            child = tree.left[a]
            if child >= 0:
                if a_whole:
                    whole[child] = whole[child + 1] = True
                to_left = near_proxy(spec, low, high, child, low, high, b)
                left_first = to_left <= near_proxy(spec, low, high, child + 1, low, high, b)
                waiting[count], waiting[count + 1] = child + left_first, b
                waiting[count + 2], waiting[count + 3] = child + (not left_first), b
                count += 4
                continue
            if a_whole and not b_whole:
                a, b, a_whole, b_whole = b, a, b_whole, a_whole
            for i in range(tree.start[a], tree.end[a]):
                if b_whole and find(parent, i) == find(parent, tree.start[b]):
                    continue
                if near_proxy(spec, coords, coords, i, low, high, b) > reach.outer:
                    continue
                for j in range(i + 1 if a == b else tree.start[b], tree.end[b]):
                    if within(spec, reach, coords, i, coords, j):
                        union(parent, i, j)
                        if b_whole:
                            break
        _is_whole(tree, parent, whole, node)
