"""One row for each leaf of an index. Such a sample follows the density, and leaves out no region."""

import math

import numpy as np

from pgclust_engine.algorithms.clarans.search import Sample
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import allocating_kernel
from pgclust_engine.neighbors.kdtree import KDTree, build_tree
from pgclust_engine.runtime.job import Job

# The share of its capacity that a leaf holds on average.
_LEAF_FILL = 0.68


def leaf_sample(whole: Sample, rows: Ints, size: int, job: Job) -> tuple[Ints, Floats]:
    """About `size` of `rows`, each the most central of a k-d tree's leaf, and the weight of that leaf."""
    with job.scope():
        capacity = max(1, round(len(rows) / size / _LEAF_FILL))
        tree = build_tree(whole.coords, whole.spec, job, rows=rows, leaf_rows=capacity)
        leaves = np.flatnonzero(tree.left < 0)
        chosen, totals = np.empty(len(leaves), np.int64), np.empty(len(leaves))
        job.split(_central_rows, len(leaves), 256, tree, leaves, whole.weights, chosen, totals)
        return chosen, totals


@allocating_kernel
def _central_rows(
    stop: Stop,
    start: int,
    end: int,
    tree: KDTree,
    leaves: Ints,
    weights: Floats,
    chosen: Ints,
    totals: Floats,
) -> None:
    centre = np.empty(tree.low.shape[1])
    for leaf in range(start, end):
        first, last, total = tree.start[leaves[leaf]], tree.end[leaves[leaf]], 0.0
        for row in range(first, last):
            if stopped(stop):
                return
            weight = weights[tree.origin[row]]
            total += weight
            for axis in range(len(centre)):
                held = centre[axis] if row > first else 0.0
                centre[axis] = held + (tree.coords[row, axis] - held) * (weight / total)
        best, least = first, math.inf
        for row in range(first, last):
            if stopped(stop):
                return
            square = 0.0
            for axis in range(len(centre)):
                square += (tree.coords[row, axis] - centre[axis]) ** 2
            if square < least:
                best, least = row, square
        chosen[leaf], totals[leaf] = tree.origin[best], total
