"""Cells or blocks enter one by one, the densest first, and merge with the neighbours that are already there.

An item is known by its rank in that order, and a cluster by its first item, its peak.
"""

from typing import NamedTuple

import numpy as np

from pgclust_engine.common.cells.sparse import first_at_least
from pgclust_engine.common.cells.stencil import Stencil
from pgclust_engine.kernels.arrays import IntMatrix, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.sorting import put
from pgclust_engine.kernels.union_find import find, flatten
from pgclust_engine.runtime.job import Job


class Merges(NamedTuple):
    """The merges in order: when item `step` entered and met `neighbour`, cluster `absorbed` joined `into`."""

    step: Ints
    absorbed: Ints
    into: Ints
    neighbour: Ints

    def clusters(self, count: int) -> Ints:
        """The cluster of each of the first `count` items, when only they have entered."""
        done = int(np.searchsorted(self.step, count))
        parent = np.arange(count)
        parent[self.absorbed[:done]] = self.into[:done]
        flatten(parent)
        return parent


def merge_cells(keys: Ints, order: Ints, stencil: Stencil, job: Job) -> Merges:
    """Merge neighbouring cells as they enter in `order`, which lists positions in the ascending `keys`."""
    ranks, log = np.full(len(keys), len(keys)), np.empty((4, len(order)), np.int64)
    put(ranks, order, np.arange(len(order)), job)
    count = job.run(_merge_cells, keys, order, ranks, stencil, np.arange(len(order)), log)
    return Merges(*log[:, :count])


def merge_pairs(later: Ints, earlier: Ints, items: int, job: Job) -> Merges:
    """Merge neighbours that are given as pairs of ranks, with `later` ascending."""
    log = np.empty((4, items), np.int64)
    count = job.run(_merge_pairs, later, earlier, np.arange(items), log)
    return Merges(*log[:, :count])


@inline
def _join(parent: Ints, step: int, neighbour: int, log: IntMatrix, count: int) -> int:
    a, b = find(parent, step), find(parent, neighbour)
    if a == b:
        return count
    parent[max(a, b)] = min(a, b)
    log[0, count], log[1, count], log[2, count], log[3, count] = step, max(a, b), min(a, b), neighbour
    return count + 1


@kernel
def _merge_cells(
    stop: Stop, keys: Ints, order: Ints, ranks: Ints, stencil: Stencil, parent: Ints, log: IntMatrix
) -> int:
    count = 0
    for step in range(len(order)):
        if stopped(stop):
            break
        for run in range(len(stencil.middles)):
            middle = keys[order[step]] + stencil.middles[run]
            position = first_at_least(keys, middle - stencil.halves[run])
            while position < len(keys) and keys[position] <= middle + stencil.halves[run]:
                if ranks[position] < step:
                    count = _join(parent, step, ranks[position], log, count)
                position += 1
    return count


@kernel
def _merge_pairs(stop: Stop, later: Ints, earlier: Ints, parent: Ints, log: IntMatrix) -> int:
    count = 0
    for pair in range(len(later)):
        if stopped(stop):
            break
        count = _join(parent, later[pair], earlier[pair], log, count)
    return count
