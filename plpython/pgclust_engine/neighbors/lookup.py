"""Questions that new rows ask of stored ones. Each index is built once and serves any number of batches.

Partition p is rows starts[p] to starts[p + 1], among the stored rows and the new ones alike, and may be empty.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.distance import radius_of
from pgclust_engine.kernels.sorting import put, stable_order, stable_sort, take
from pgclust_engine.neighbors.density import Pairs
from pgclust_engine.neighbors.kdtree import build_tree, nearest
from pgclust_engine.neighbors.products import ProductFilter
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job

_BLOCK_VALUES = 1 << 18
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# A tile's pairs are held until they are used: 16 bytes each, for several tiles on each thread.
_BYTES_PER_TILE_PAIR = 16 * 9 + 8
# Wide rows are compared in slabs of this many tiles' rows, so that the model is never copied whole.
_SLAB_TILES = 4


def partition_numbers(starts: Ints) -> Ints:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


class CopyFinder:
    """Finds the stored row with the very same features, time and partition."""

    def __init__(self, space: Space, starts: Ints, job: Job) -> None:
        self._space = space
        self._job = job
        self._step = max(1, _BLOCK_VALUES // (space.features.shape[1] + 2))
        job.reserve(40 * len(space), "the model's index")
        self._partition = partition_numbers(starts)
        codes = np.empty(len(space), np.int64)
        for start in range(0, len(space), self._step):
            part = slice(start, start + self._step)
            codes[part] = _hashes(_values(space, self._partition, part))
            job.check()
        self._codes, self._rows = stable_sort(codes, job)

    def find(self, space: Space, partition: Ints) -> Ints:
        """-1 for a row without a copy."""
        found = np.full(len(space), -1)
        for start in range(0, len(space), self._step):
            values = _values(space, partition, slice(start, start + self._step))
            codes = _hashes(values)
            # In order, the searches stay in the cache.
            rows = np.argsort(codes)
            places = np.searchsorted(self._codes, codes[rows])
            while len(rows):
                rows, places = rows[places < len(self._codes)], places[places < len(self._codes)]
                alike = self._codes[places] == codes[rows]
                rows, places = rows[alike], places[alike]
                stored = self._rows[places]
                same = (_values(self._space, self._partition, stored) == values[rows]).all(axis=1)
                found[start + rows[same]] = stored[same]
                rows, places = rows[~same], places[~same] + 1
                self._job.check()
        return found


def _values(space: Space, partition: Ints, rows: Ints | slice) -> Matrix:
    times = [] if space.times is None else [space.times[rows]]
    # Adding zero turns -0.0 into 0.0.
    return (
        np.column_stack([space.features[rows], partition[rows], *times]).astype(np.float64, order="C") + 0.0
    )


def _hashes(values: Matrix) -> Ints:
    bits = np.arange(1, values.shape[1] + 1, dtype=np.uint64) * _MIXER
    bits = bits + np.frombuffer(values, np.uint64).reshape(values.shape)
    for shift in (32, 29, 32):
        bits ^= bits >> np.uint64(shift)
        bits *= _MIXER
    return np.einsum("ij->i", bits).view(np.int64)  # type: ignore[no-any-return]


class TreeLookup:
    """The label of the nearest stored row within eps, or -1. Ties go to the first row."""

    def __init__(self, space: Space, starts: Ints, labels: Ints, eps: float, job: Job) -> None:
        self._labels = np.append(labels, -1)
        self._eps = eps
        self._job = job
        self._spec = space.distance_spec(eps)
        self._tree = build_tree(space.coords(job), self._spec, job, starts=starts, eps=eps)

    def labels(self, space: Space, partition: Ints) -> Ints:
        job = self._job
        job.reserve((64 + 8 * space.width) * len(space), "the search")
        coords = space.coords(job)
        # A sweep along one axis keeps the tree's nodes in the cache.
        order = stable_order(coords[:, 0], job)
        found, _ = nearest(
            self._tree, self._spec, take(coords, order, job), job, radius=self._eps, roots=partition[order]
        )
        labels = np.empty(len(space), np.int64)
        put(labels, order, take(self._labels, found, job), job)
        return labels


class ProductLookup:
    """The same answer for wide rows, from matrix products."""

    def __init__(self, space: Space, starts: Ints, labels: Ints, eps: float, job: Job) -> None:
        self._space = space
        job.reserve(8 * len(space), "the model's index")
        self._partition = partition_numbers(starts)
        self._labels = labels
        self._job = job
        self._spec = space.distance_spec(eps)
        self._reach = radius_of(self._spec, eps)

    def labels(self, space: Space, partition: Ints) -> Ints:
        self._job.reserve(32 * len(space), "the search")
        lowest, highest = np.full(len(space), np.iinfo(np.int64).max), np.full(len(space), -1)
        for new, old, _ in self._pairs(space, partition, np.arange(len(space)), measured=False):
            np.minimum.at(lowest, new, self._labels[old])
            np.maximum.at(highest, new, self._labels[old])

        # Exact distances are dear, so only rows within reach of two labels ask for them.
        gaps = np.full(len(space), math.inf)
        for new, old, distances in self._pairs(
            space, partition, np.flatnonzero(lowest < highest), measured=True
        ):
            order = np.lexsort((old, distances, new))
            best = order[np.flatnonzero(np.diff(new[order], prepend=-1))]
            best = best[distances[best] < gaps[new[best]]]
            gaps[new[best]], highest[new[best]] = distances[best], self._labels[old[best]]
        return highest

    def _pairs(
        self, space: Space, partition: Ints, rows: Ints, measured: bool
    ) -> Iterator[tuple[Ints, Ints, Floats]]:
        """New `rows`, their stored neighbours, and the distances if `measured`. Neighbours come in ascending blocks."""
        job = self._job

        def held(side: int) -> int:
            tiles = job.threads * side * (side * _BYTES_PER_TILE_PAIR + 64 * space.width)
            return tiles + 32 * _SLAB_TILES * side * space.width

        side = min(512, math.isqrt(2**30 // space.dims))
        while side > 32 and held(side) > job.budget.free // 2:
            side //= 2
        slab = _SLAB_TILES * side
        with job.reserve(held(side), "the search"):
            for start in range(0, len(rows), slab):
                new = rows[start : start + slab]
                first, end = np.searchsorted(self._partition, [partition[new[0]], partition[new[-1]] + 1])
                given = space.select(new)
                for old in range(first, end, slab):
                    part = slice(old, min(old + slab, end))
                    both = _stacked(given, self._space.select(part))
                    for a, b in self._slab_pairs(both, partition[new], self._partition[part], side):
                        distances = both.distances(self._spec, a, b, job) if measured else np.empty(0)
                        yield new[a], b - len(new) + old, distances

    def _slab_pairs(self, both: Space, new: Ints, old: Ints, side: int) -> Pairs:
        """`both` holds new rows and then stored ones, whose partitions are `new` and `old`."""
        products = ProductFilter(both, self._spec, self._reach, np.append(new, old))
        tiles = []
        for start in range(0, len(new), side):
            rows = np.arange(start, min(start + side, len(new)))
            first, end = len(new) + np.searchsorted(old, [new[rows[0]], new[rows[-1]] + 1])
            tiles += [(rows, np.arange(other, min(other + side, end))) for other in range(first, end, side)]
        for a, b in self._job.map(lambda tile: products.pairs(*tile), tiles):
            if len(a):
                yield a, b


def _stacked(a: Space, b: Space) -> Space:
    times = None if a.times is None or b.times is None else np.append(a.times, b.times)
    return replace(a, features=np.concatenate([a.features, b.features], dtype=np.float64), times=times)
