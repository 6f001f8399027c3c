"""The linear scan: every pair of rows, a tile at a time."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.distance import DistanceSpec, Radius, radius_of, within
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.neighbors.density import Density, DensityQuery, Pairs
from pgclust_engine.neighbors.duplicates import on_distinct_rows
from pgclust_engine.neighbors.pair_stream import stream_density
from pgclust_engine.neighbors.products import ProductFilter
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

# From here on, products are faster than the exact predicate, and than a tree.
WIDE_DIMS = 24
# A tile's pairs are held until they are counted: 16 bytes each, for several tiles on each thread.
_BYTES_PER_TILE_PAIR = 16 * 9 + 8


def uses_products(space: Space) -> bool:
    return space.dims >= WIDE_DIMS and space.metric in (Metric.euclidean, Metric.cosine)


def scan_density(query: DensityQuery, job: Job) -> Density:
    def solve(query: DensityQuery, rows: Ints) -> Density:
        scan = Scan(query.space, query.starts, query.eps, job)
        measure = partial(query.space.distances, scan.spec, job=job)
        return stream_density(
            len(query.space), query.mass, query.borders, lambda: scan.pairs(rows), measure, job
        )

    return on_distinct_rows(query, job, solve)


class Scan:
    """All pairs of rows within eps."""

    def __init__(self, space: Space, starts: Ints, eps: float, job: Job) -> None:
        self._space = space
        self._job = job
        self.spec = space.distance_spec(eps)
        self._reach = radius_of(self.spec, eps)
        job.reserve(8 * len(space), "the scan")
        self._partition = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        # A tile must take well under a tenth of a second, and fit the budget.
        work = 2**30 if uses_products(space) else 2**24
        self._tile = min(1024, math.isqrt(work // space.dims), len(space))
        while self._tile > 4 and self._tile_bytes() > job.budget.free // 4:
            self._tile //= 2
        job.reserve(self._tile_bytes(), "the scan")
        self._compare: Callable[[Ints, Ints], tuple[Ints, Ints]] = self._compare_exactly
        if uses_products(space):
            self._compare = ProductFilter(space, self.spec, self._reach, self._partition).pairs
        else:
            _exact_pairs.load()

    def _tile_bytes(self) -> int:
        return self._job.threads * self._tile * (self._tile * _BYTES_PER_TILE_PAIR + 64 * self._space.width)

    def pairs(self, rows: Ints) -> Pairs:
        """Each pair of `rows` (ascending) once."""
        blocks = [rows[start : start + self._tile] for start in range(0, len(rows), self._tile)]
        for a, b in self._job.map(lambda tile: self._compare(*tile), self._tiles(blocks)):
            if len(a):
                yield a, b

    def _tiles(self, blocks: list[Ints]) -> Iterator[tuple[Ints, Ints]]:
        for number, left in enumerate(blocks):
            for right in blocks[number:]:
                if self._partition[right[0]] > self._partition[left[-1]]:
                    break
                yield left, right

    def _compare_exactly(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        a, b = np.empty(len(left) * len(right) + 1, np.int64), np.empty(len(left) * len(right) + 1, np.int64)
        laid_left, laid_right = self._space.select(left).lay_out(), self._space.select(right).lay_out()
        found = _exact_pairs(
            self.spec, self._reach, laid_left, left, laid_right, right, self._partition, a, b
        )
        return a[:found].copy(), b[:found].copy()


@kernel
def _exact_pairs(
    spec: DistanceSpec,
    reach: Radius,
    x: Matrix,
    left: Ints,
    y: Matrix,
    right: Ints,
    partition: Ints,
    a: Ints,
    b: Ints,
) -> int:
    found = 0
    for i in range(len(left)):
        for j in range(i + 1 if left[0] == right[0] else 0, len(right)):
            if within(spec, reach, x, i, y, j) and partition[left[i]] == partition[right[j]]:
                a[found], b[found] = left[i], right[j]
                found += 1
    return found
