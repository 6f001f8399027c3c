"""A CF-tree that grows in one pass and bounded memory: phase 1 of BIRCH, and the rebuilding of phase 2."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from pgclust_engine.algorithms.birch.nodes import (
    ENTRY_COUNT,
    MEAN,
    NODE_COUNT,
    SQUARES,
    WEIGHT,
    Nodes,
    insert,
    joining_limits,
    slots_for,
)
from pgclust_engine.algorithms.birch.summary import MAX_WEIGHT, Settings, TreeSummary
from pgclust_engine.common.centres.units import from_units, shifted, unit_exponent
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.runtime.errors import OutOfRange, RaggedArray
from pgclust_engine.runtime.job import Job

# A rebuild leaves at most this share of max_entries, so that the next one is not due at once.
_REBUILT_SHARE = 0.8
# Small, because in many dimensions a little more radius takes in everything.
_LEAST_GROWTH = 1.03
# An entry is a possible outlier below this share of the average weight.
_SPARSE_SHARE = 0.25
_NO_LIMIT = 2**62
_REFUSE_NONE = np.empty(0, np.bool_)


def sparse_entries(entries: Matrix) -> Mask:
    """Mark the entries that are so light that they may be outliers."""
    return np.asarray(entries[:, WEIGHT] < _SPARSE_SHARE * entries[:, WEIGHT].mean())


class CFTree:
    """A CF-tree. What it becomes does not depend on how the rows are cut into batches.

    The tree counts its memory against the job until `close`, so do not grow it inside a narrower `job.scope`. With
    `outliers`, each rebuild sets sparse entries aside, and takes them back once another entry absorbs them.
    """

    def __init__(self, dims: int, settings: Settings, job: Job, *, outliers: bool = False) -> None:
        self.dims = dims
        self.threshold = settings.threshold
        self.branching = settings.branching
        self.max_entries = settings.room(dims)
        self._job = job
        self._outliers = outliers
        self._aside = np.empty((0, MEAN + dims))
        self._exponent, self._largest, self._weight = 0, 0.0, 0.0
        self._memory = job.reserve(0, "CF-trees")
        self.nodes = self._empty_nodes(3)

    def __len__(self) -> int:
        return int(self.nodes.counters[ENTRY_COUNT])

    def close(self) -> None:
        """Give the tree's memory back to the budget."""
        self._memory.release()

    def insert(self, points: Matrix, weights: Floats | None = None) -> None:
        """Insert finite points, whose weights are finite and not negative."""
        for rows in self._slices(len(points)):
            some = points[rows]
            self._admit(max(some.max(), -some.min()), len(some) if weights is None else weights[rows])
            items = np.empty((len(some), MEAN + self.dims))
            items[:, WEIGHT], items[:, SQUARES] = 1 if weights is None else weights[rows], 0
            items[:, MEAN:] = from_units(some, -self._exponent)
            self._add(items if weights is None else items[weights[rows] > 0])

    def merge(self, other: TreeSummary) -> None:
        """Take in another tree. The larger threshold and the larger max_entries hold."""
        if other.dims != self.dims:
            raise RaggedArray(f"cannot merge trees of {self.dims} and {other.dims} dimensions")
        self.threshold = max(self.threshold, other.threshold)
        self.max_entries = max(self.max_entries, other.max_entries)
        with self._job.reserve(3 * other.entries.nbytes, "CF-trees"):
            largest = max(np.abs(other.centroids).max(initial=0), other.radii.max(initial=0))
            self._admit(min(largest, sys.float_info.max), other.weights)
            items = _rescaled(other.entries, other.exponent - self._exponent)
            for rows in self._slices(len(items)):
                self._add(items[rows])

    def condense(self, size: int) -> None:
        """Raise the threshold and rebuild from the leaves, until at most `size` entries are left."""
        while len(self) > size:
            leaves = self._leaf_entries()
            self.threshold = self._next_threshold(leaves)
            items = self.nodes.entries[leaves]
            if self._outliers:
                leaving = np.flatnonzero(sparse_entries(items))[: max(self.max_entries - len(self._aside), 0)]
                self._aside = np.vstack([self._aside, items[leaving]])
                items = np.delete(items, leaving, axis=0)
            self.nodes = self._empty_nodes(len(self.nodes.sizes))
            for rows in self._slices(len(items)):
                self._add(items[rows], bounded=False)
            self._reabsorb()

    def summary(self, *, with_outliers: bool = False) -> TreeSummary:
        """The leaf entries, heaviest first. `with_outliers` appends those that are still set aside."""
        self._reabsorb()
        entries = self.nodes.entries[self._leaf_entries()]
        if with_outliers:
            entries = np.vstack([entries, self._aside])
        entries = entries[np.argsort(-entries[:, WEIGHT], kind="stable")]
        most = max(self.max_entries, len(entries))
        return TreeSummary(entries, self._exponent, self.threshold, self.branching, most)

    def _slices(self, rows: int) -> Iterator[slice]:
        return self._job.slices(rows, (MEAN + self.dims) * (1 + self.branching // 16))

    def _admit(self, largest: float, weights: Floats | int) -> None:
        """Make sure that values of this size and weight cannot overflow."""
        with np.errstate(over="ignore"):
            self._weight += float(np.sum(weights))
        if self._weight > MAX_WEIGHT:
            raise OutOfRange(f"the weights in a CF-tree must add up to at most {MAX_WEIGHT:g}")
        self._largest = max(self._largest, float(largest))
        if shift := self._exponent - unit_exponent(self._largest):
            self.nodes.entries[:] = _rescaled(self.nodes.entries, shift)
            self._aside = _rescaled(self._aside, shift)
            self._exponent -= shift

    def _add(self, items: Matrix, *, bounded: bool = True, refused: Mask = _REFUSE_NONE) -> None:
        done, room = 0, self.max_entries if bounded else _NO_LIMIT
        while done < len(items):
            radius = shifted(self.threshold, -self._exponent)
            done = insert(self.nodes, items, done, radius * radius, room, refused)
            if len(self) > room:
                self.condense(math.ceil(_REBUILT_SHARE * room))
            elif done < len(items):
                self._grow()

    def _reabsorb(self) -> None:
        if len(self._aside):
            refused = np.zeros(len(self._aside), np.bool_)
            for rows in self._slices(len(refused)):
                self._add(self._aside[rows], bounded=False, refused=refused[rows])
            self._aside = self._aside[refused]

    def _next_threshold(self, leaves: Ints) -> float:
        """The radius at which half of the entries could join another of their leaf."""
        limits = np.empty(len(leaves))
        for rows in self._slices(len(leaves)):
            joining_limits(self.nodes, leaves[rows], limits[rows])
        limits = limits[(limits > 0) & (limits < math.inf)]
        proposed = math.sqrt(np.partition(limits, len(limits) // 2)[len(limits) // 2]) if len(limits) else 0.0
        # Where nothing is proposed, equal entries sit side by side, and the least step joins them.
        least = math.nextafter(self.threshold * _LEAST_GROWTH, math.inf)
        return max(shifted(proposed, self._exponent), least)

    def _leaf_entries(self) -> Ints:
        nodes = self.nodes
        in_use = np.arange(nodes.slots) < nodes.sizes[:, None]
        return np.flatnonzero(in_use.ravel() & (nodes.children < 0))

    def _empty_nodes(self, capacity: int) -> Nodes:
        slots = slots_for(self.branching)
        self._memory.release()
        # Room for the copies that growing and rebuilding make, and for the entries set aside.
        values = 2 * capacity * slots * (MEAN + self.dims + 2) + self._outliers * 3 * self._aside.size
        self._memory.grow(8 * values + 2048)
        counters = np.zeros(ENTRY_COUNT + 1, np.int64)
        counters[NODE_COUNT] = 1
        entries, children = np.zeros((capacity * slots, MEAN + self.dims)), np.full(capacity * slots, -1)
        return Nodes(entries, children, np.zeros(capacity, np.int64), counters, self.branching, slots)

    def _grow(self) -> None:
        old = self.nodes
        self.nodes = self._empty_nodes(len(old.sizes) * 3 // 2 + 4)
        for target, source in zip(self.nodes[:4], old[:4], strict=True):
            target[: len(source)] = source


def _rescaled(entries: Matrix, shift: int) -> Matrix:
    shifts = np.full(entries.shape[1], shift, np.int32)
    shifts[WEIGHT], shifts[SQUARES] = 0, 2 * shift
    return np.ldexp(entries, shifts)
