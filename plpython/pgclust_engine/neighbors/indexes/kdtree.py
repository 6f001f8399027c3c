"""The k-d tree as an index. It prunes, counts and joins whole boxes."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.metrics.distance import (
    LARGEST,
    DistanceSpec,
    Radius,
    distance_from_proxy,
    far_proxy,
    near_proxy,
    outer_proxy,
    proxy,
    radius_of,
    within,
)
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.kernels.union_find import find, flatten, union
from pgclust_engine.neighbors.density import (
    Density,
    DensityRules,
    Pairs,
    WeightUnits,
    add_weight,
    reordered,
    weight_within,
)
from pgclust_engine.neighbors.heaps import Heaps, finish, in_turns, new_heaps, offer
from pgclust_engine.neighbors.index import Index, Purpose, Queries, Request
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree, TreeQueries, build_tree, nearest, nearest_row
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

_KNN_LEAF_ROWS = 24
_PAIR_STACK = 4 * MAX_DEPTH + 4


class KDTreeIndex(Index):
    """One tree for each partition."""

    method = "kdtree"

    def __init__(self, request: Request, job: Job) -> None:
        super().__init__(request, job)
        # `density` builds trees of its own. Any other must be reserved now, outside the scope of a query.
        if request.purpose is not Purpose.density:
            _ = self.tree

    @cached_property
    def tree(self) -> KDTree:
        space, members = self.space, self.request.members
        eps: float | None = self.request.radius
        leaf_rows = None
        if self.request.purpose is Purpose.knn:
            eps = None if space.times is None else min(self.request.radius, _spacing(space))
            leaf_rows = _KNN_LEAF_ROWS
        starts = self.starts if members is None else np.searchsorted(members, self.starts)
        coords = self._coords if self.request.purpose is Purpose.knn else space.coords(self.job)
        return build_tree(
            coords, self.spec, self.job, starts=starts, rows=members, eps=eps, leaf_rows=leaf_rows
        )

    @cached_property
    def rows(self) -> Ints:
        return self.tree.origin

    @cached_property
    def _coords(self) -> Matrix:
        return self.space.coords(self.job)

    def _coords_of(self, queries: Queries) -> Matrix:
        return self._coords if queries.space is self.space else queries.space.coords(self.job)

    def neighbours(self, queries: Queries) -> Pairs:
        for part in self.job.slices(len(queries.rows), 256):
            waiting, k = np.arange(part.start, part.stop), 16
            while len(waiting):
                near = self.k_nearest(k, queries.select(waiting))[0]
                is_full = near[:, -1] >= 0
                query, rank = np.nonzero((near >= 0) & ~is_full[:, None])
                yield waiting[query], near[query, rank]
                waiting, k = waiting[is_full], 4 * k

    def density(self, rules: DensityRules) -> Density:
        return tree_density(self, rules, self.job)

    def add_weight_within(self, weights: WeightUnits, queries: Queries, totals: Ints) -> None:
        coords, (_, rows, roots) = self._coords_of(queries), queries
        weighed = _weigh_tree(self.tree, self.spec, self.radius, weights, self.job)
        self.job.split(_count_around, len(rows), 4096, weighed, coords, rows, roots, totals)

    def nearest(self, queries: Queries) -> tuple[Ints, Floats]:
        coords, (_, rows, roots) = self._coords_of(queries), queries
        return nearest(self.tree, self.spec, coords, self.job, radius=self.radius, rows=rows, roots=roots)

    def nearest_label_of_one(self, labels: Ints) -> Callable[[Sequence[float]], int] | None:
        if self.space.times is not None:
            return None
        coords = np.empty((1, self.space.width))
        write, search = self.space.row_writer(coords), _nearest_to_one.compiled
        # A call costs by its arguments, and named tuples cost most.
        tree, labels_or_none = self.tree, np.append(labels, -1).data
        arguments = (*self.spec[:3], self.radius, coords, *tree[:5], tree.low, tree.high)

        def nearest_to(features: Sequence[float]) -> int:
            write(*features)
            return labels_or_none[search(*arguments)]

        return nearest_to

    def nearest_labels(self, queries: Queries, labels: Ints) -> Ints:
        job, (space, rows, roots) = self.job, queries
        job.reserve((64 + 8 * space.width) * len(rows), "the search")
        coords = self._coords_of(queries)
        # A sweep along one axis keeps the tree's nodes in the cache.
        order = stable_order(coords[rows, 0], job)
        swept = take(coords, take(rows, order, job), job)
        found, _ = nearest(self.tree, self.spec, swept, job, radius=self.radius, roots=roots[order])
        result = np.full(len(rows), -1)
        put(result, order[found >= 0], take(labels, found[found >= 0], job), job)
        return result

    def _search(self, weights: WeightUnits, queries: Queries, listed: bool) -> Heaps:
        coords, grain = self._coords_of(queries), max(1, min(2048, len(queries.rows) // 64))
        heaps = new_heaps(weights, self.rows, len(queries.rows), listed, grain, self.job)
        for part, turn in in_turns(heaps):
            _, rows, roots = queries.select(part)
            asked = TreeQueries(self.spec, self.radius, self.tree, coords, rows, roots)
            self.job.split(_search_tree, len(rows), grain, turn, asked)
        return heaps


def _spacing(space: Space) -> float:
    """About how far apart the rows of one time window are, which tells the tree how to weigh time."""
    # Far outliers say nothing about the others, unless those are all alike.
    halves = space.sample() / 2
    low, inner_low, inner_high, high = np.quantile(halves, [0, 0.05, 0.95, 1], axis=0, method="nearest")
    extent = float((inner_high - inner_low)[: space.dims].max() or (high - low)[: space.dims].max())
    span = 2 * (inner_high - inner_low)[space.dims]
    in_window = len(space) * min(1.0, (space.time_eps + 1) / (float(span) + 1))
    spacing = extent / math.pow(max(in_window / _KNN_LEAF_ROWS, 1.0), 1 / space.dims)
    return (spacing * spacing / 2 if space.metric is Metric.cosine else spacing) or math.inf


@kernel
def _nearest_to_one(
    metric: int,
    dims: int,
    scale: float,
    radius: float,
    query: Matrix,
    coords: Matrix,
    origin: Ints,
    start: Ints,
    end: Ints,
    left: Ints,
    low: Matrix,
    high: Matrix,
) -> int:
    # The search needs neither parents nor levels.
    tree = KDTree(coords, origin, start, end, left, left[:0], low, high, left[:0])
    best, _ = nearest_row(DistanceSpec(metric, dims, scale, math.inf), tree, 0, query, 0, radius)
    return origin[best] if best >= 0 else -1


@kernel
def _search_tree(stop: Stop, start: int, end: int, heaps: Heaps, asked: TreeQueries) -> None:
    spec, radius, tree, coords, rows, roots = asked
    waiting, nearness = stack_ints(MAX_DEPTH), stack_floats(MAX_DEPTH)
    for query in range(start, end):
        heap = query if heaps.listed else start // heaps.grain
        distances, positions, row = heaps.distances[heap], heaps.positions[heap], rows[query]
        size, total, bound = 0, 0, min(outer_proxy(spec, radius), LARGEST)
        waiting[0], nearness[0], count = roots[query], 0.0, 1
        while count:
            count -= 1
            if nearness[count] > bound:
                continue
            node = unsigned(waiting[count])
            left = tree.left[node]
            if left >= 0:
                to_left = near_proxy(spec, coords, coords, row, tree.low, tree.high, left)
                to_right = near_proxy(spec, coords, coords, row, tree.low, tree.high, left + 1)
                waiting[count], waiting[count + 1] = left + (to_left <= to_right), left + (to_left > to_right)
                nearness[count], nearness[count + 1] = max(to_left, to_right), min(to_left, to_right)
                count += 2
                continue
            if stopped(stop):
                return
            for position in range(tree.start[node], tree.end[node]):
                known = proxy(spec, coords, row, tree.coords, position)
                if known <= bound:
                    distance = distance_from_proxy(spec, known, coords, row, tree.coords, position)
                    if distance <= radius:
                        size, total = offer(heaps, distances, positions, size, total, distance, position)
                        if total >= heaps.weights.need:
                            bound = min(outer_proxy(spec, distances[0]), LARGEST)
            if total >= heaps.weights.need and distances[0] == 0 and not heaps.listed:
                break
        finish(heaps, query, distances, positions, size, total)


def tree_density(index: Index, rules: DensityRules, job: Job, cell_side: float = 0.0) -> Density:
    """Run DBSCAN with two trees: one of all rows to find the core rows, then one of those to join them."""
    count = len(index.space)
    job.reserve(count * (42 + 8 * bool(len(rules.weights.units))), "the labels")
    spec = index.spec
    radius = radius_of(spec, index.radius)
    coords = index.space.coords(job)

    core = np.empty(count, np.bool_)
    with job.scope():
        job.phase("indexing")
        tree = build_tree(coords, spec, job, starts=index.starts, eps=index.radius, cell_side=cell_side)
        job.phase("counting neighbours")
        is_core = _find_cores(_weigh_tree(tree, spec, index.radius, rules.weights, job), job)
        if rules.known_core is not None:
            is_core |= take(rules.known_core, tree.origin, job)
        put(core, tree.origin, is_core, job)
        # Tree order keeps each partition together, and neighbouring queries in the cache.
        cores, others = tree.origin[is_core], tree.origin[~is_core]
        core_starts = np.searchsorted(np.flatnonzero(is_core), index.starts)
        del tree

    job.phase("joining core rows")
    tree = build_tree(
        coords, spec, job, starts=core_starts, rows=cores, eps=index.radius, cell_side=cell_side
    )
    loose = radius_of(spec, index.radius * (1 + rules.rho)).inner
    component = np.full(count, -1)
    put(component, tree.origin, _connect(tree, spec, radius, loose, job), job)

    if rules.borders and len(cores):
        job.phase("assigning borders")
        roots = np.repeat(np.arange(len(core_starts) - 1), np.diff(index.starts - core_starts))
        found, _ = nearest(tree, spec, coords, job, radius=index.radius, rows=others, roots=roots)
        put(component, others[found >= 0], take(component, found[found >= 0], job), job)
    return Density(core, component)


class _WeighedTree(NamedTuple):
    """All that it takes to weigh the rows within a radius."""

    spec: DistanceSpec
    radius: Radius
    tree: KDTree
    # By position, and by node.
    weights: WeightUnits
    node_weights: Ints


def _weigh_tree(tree: KDTree, spec: DistanceSpec, eps: float, weights: WeightUnits, job: Job) -> _WeighedTree:
    weights, node_weights = reordered(weights, tree.origin, job), np.empty(len(tree.start), np.int64)
    job.run(_sum_nodes, tree, weights, node_weights)
    return _WeighedTree(spec, radius_of(spec, eps), tree, weights, node_weights)


def _find_cores(weighed: _WeighedTree, job: Job) -> Mask:
    tree = weighed.tree
    leaves = np.flatnonzero(tree.left < 0)
    leaves = leaves[np.argsort(tree.start[leaves])]
    core = np.empty(len(tree.origin), np.bool_)
    job.split(_mark_cores, len(leaves), 256, weighed, leaves, core)
    return core


@kernel
def _count_around(
    stop: Stop,
    start: int,
    end: int,
    weighed: _WeighedTree,
    queries: Matrix,
    rows: Ints,
    roots: Ints,
    totals: Ints,
) -> None:
    """Add to the totals of `rows` of `queries` the weight within eps in the tree under their root, up to the need."""
    spec, radius, tree, weights, node_weights = weighed
    low, high, waiting = tree.low, tree.high, stack_ints(MAX_DEPTH)
    for query in range(start, end):
        row, waiting[0], count = rows[query], roots[query], 1
        while count and totals[row] < weights.need and not stopped(stop):
            count -= 1
            node, left = waiting[count], tree.left[waiting[count]]
            if near_proxy(spec, queries, queries, row, low, high, node) > radius.outer:
                continue
            if far_proxy(spec, queries, queries, row, low, high, node) <= radius.inner:
                totals[row] += node_weights[node]
            elif left >= 0:
                to_left = near_proxy(spec, queries, queries, row, low, high, left)
                left_first = to_left <= near_proxy(spec, queries, queries, row, low, high, left + 1)
                waiting[count], waiting[count + 1] = left + left_first, left + (not left_first)
                count += 2
            else:
                for other in range(tree.start[node], tree.end[node]):
                    if within(spec, radius, queries, row, tree.coords, other):
                        totals[row] = add_weight(weights, totals[row], other)


@kernel
def _sum_nodes(stop: Stop, tree: KDTree, weights: WeightUnits, node_weights: Ints) -> None:
    for node in range(len(node_weights) - 1, -1, -1):
        left, total = tree.left[node], 0
        if left >= 0:
            total = node_weights[left] + node_weights[left + 1]
        else:
            for row in range(tree.start[node], tree.end[node]):
                total = add_weight(weights, total, row)
        node_weights[node] = min(total, weights.need)


@kernel
def _mark_cores(stop: Stop, first: int, last: int, weighed: _WeighedTree, leaves: Ints, core: Mask) -> None:
    spec, radius, tree, weights, node_weights = weighed
    coords, low, high = tree.coords, tree.low, tree.high
    nearby, waiting = stack_ints(MAX_DEPTH), stack_ints(MAX_DEPTH)
    for leaf in leaves[first:last]:
        # The leaf and its ancestors' siblings cover the tree, nearest first. Nodes that every row of the leaf
        # reaches are counted once for all of them.
        shared, nearby_count = 0, 0
        node = candidate = leaf
        while shared < weights.need:
            if near_proxy(spec, low, high, leaf, low, high, candidate) <= radius.outer:
                if far_proxy(spec, low, high, leaf, low, high, candidate) <= radius.inner:
                    shared += node_weights[candidate]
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
            while total < weights.need and (count or taken < nearby_count):
                if count:
                    count -= 1
                    node = waiting[count]
                else:
                    node = nearby[taken]
                    taken += 1
                if near_proxy(spec, coords, coords, row, low, high, node) > radius.outer:
                    continue
                if far_proxy(spec, coords, coords, row, low, high, node) <= radius.inner:
                    total += node_weights[node]
                elif tree.left[node] >= 0:
                    # The child on the side of the row's own leaf is tried first.
                    nearer = tree.start[node] < row
                    waiting[count] = tree.left[node] + (not nearer)
                    waiting[count + 1] = tree.left[node] + nearer
                    count += 2
                else:
                    start, end = tree.start[node], tree.end[node]
                    total += weight_within(spec, radius, coords, row, start, end, weights)
            core[row] = total >= weights.need


def _connect(tree: KDTree, spec: DistanceSpec, radius: Radius, loose: float, job: Job) -> Ints:
    """The component of each row of the tree. Nodes are joined bottom-up, so most are whole when they meet."""
    parent = np.arange(len(tree.origin))
    whole = np.zeros(len(tree.start), np.bool_)
    for depth in range(len(tree.levels) - 2, -1, -1):
        offset, count = int(tree.levels[depth]), int(tree.levels[depth + 1] - tree.levels[depth])
        job.split(_join_nodes, count, max(1, count // 64), offset, spec, radius, loose, tree, parent, whole)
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
    radius: Radius,
    loose: float,
    tree: KDTree,
    parent: Ints,
    whole: Mask,
) -> None:
    """Join each node's children, or a leaf's rows. Boxes within the radius and at most `loose` across join outright."""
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
            if near_proxy(spec, low, high, a, low, high, b) > radius.outer:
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
                if near_proxy(spec, coords, coords, i, low, high, b) > radius.outer:
                    continue
                for j in range(i + 1 if a == b else tree.start[b], tree.end[b]):
                    if within(spec, radius, coords, i, coords, j):
                        union(parent, i, j)
                        if b_whole:
                            break
        _is_whole(tree, parent, whole, node)
