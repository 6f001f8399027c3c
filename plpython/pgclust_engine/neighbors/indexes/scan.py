"""The linear scan: every pair of rows, a block at a time."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.metrics.distance import DistanceSpec, Radius, radius_of, within
from pgclust_engine.neighbors.density import Pairs
from pgclust_engine.neighbors.index import Index, Queries
from pgclust_engine.neighbors.space import Space

# A block's pairs are held until they are used: 16 bytes each, for several blocks on each thread.
_BYTES_PER_PAIR = 16 * 9 + 8


class Block(NamedTuple):
    """Some queries and some members. Query i is compared with members `first[i]` up to `end[i]`."""

    # What to call each query in a pair.
    names: Ints
    members: Ints
    first: Ints
    end: Ints


# Writes a block's pairs into the two arrays, and returns their number. Several threads call it at once.
Compare = Callable[[Block, Ints, Ints], int]


class ScanIndex(Index):
    """No index at all, and so the one that the others must agree with."""

    method = "scan"
    # Pairs times dimensions that take well under a tenth of a second.
    _BLOCK_WORK = 2**24

    def neighbours(self, queries: Queries) -> Pairs:
        return self._scan(queries, self.rows, is_self_join=False)

    def pairs(self, rows: Ints) -> Pairs:
        return self._scan(self.own(rows), rows, is_self_join=True)

    def _scan(self, queries: Queries, members: Ints, is_self_join: bool) -> Pairs:
        job, prepare = self.job, self._comparer(queries.space)

        def held(side: int) -> int:
            return job.threads * side * (side * _BYTES_PER_PAIR + 64 * self.space.width)

        most, purpose = (min(1024, len(members)), "the scan") if is_self_join else (512, "the search")
        side = max(min(most, math.isqrt(self._BLOCK_WORK // self.space.dims)), 1)
        while side > 4 and held(side) > job.budget.free // 2:
            side //= 2

        def blocks() -> Iterator[tuple[Compare, Block]]:
            for start in range(0, len(queries.rows), side):
                _, rows, partitions = queries.select(slice(start, start + side))
                names, compare = rows if is_self_join else start + np.arange(len(rows)), prepare(rows)
                first = np.searchsorted(members, rows + 1 if is_self_join else self.starts[partitions])
                end = np.searchsorted(members, self.starts[partitions + 1])
                for column in range(first.min(), end.max(), side):
                    some = members[column : min(column + side, end.max())]
                    ranges = np.maximum(first - column, 0), np.minimum(end - column, len(some))
                    yield compare, Block(names, some, *ranges)

        with job.reserve(held(side), purpose):
            yield from (found for found in job.map(lambda task: _pairs_of(*task), blocks()) if len(found[0]))

    def _comparer(self, space: Space) -> Callable[[Ints], Compare]:
        """Return a function that prepares some rows of `space`, on any thread, for comparison with members."""
        _exact_pairs.load()
        spec, radius = self.spec, radius_of(self.spec, self.radius)

        def compare(queries: Matrix, block: Block, a: Ints, b: Ints) -> int:
            members = self.space.select(block.members).lay_out()
            return _exact_pairs(spec, radius, queries, members, block, a, b)

        return lambda rows: partial(compare, space.select(rows).lay_out())


def _pairs_of(compare: Compare, block: Block) -> tuple[Ints, Ints]:
    a, b = (np.empty(len(block.names) * len(block.members), np.int64) for _ in range(2))
    found = compare(block, a, b)
    return a[:found].copy(), b[:found].copy()


@kernel
def _exact_pairs(
    spec: DistanceSpec, radius: Radius, x: Matrix, y: Matrix, block: Block, a: Ints, b: Ints
) -> int:
    found, (names, members, first, end) = 0, block
    for i in range(len(names)):
        # A `range` compiles to a slower loop here.
        j, last = first[i], end[i]
        while j < last:
            if within(spec, radius, x, i, y, j):
                a[found], b[found] = names[i], members[j]
                found += 1
            j += 1
    return found
