"""PostgreSQL's GiST index, through the self-join of Schubert et al., "DBSCAN Revisited, Revisited" (2017)."""

from functools import partial
from itertools import chain

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.metrics.distance import DistanceSpec, Radius, radius_of, within
from pgclust_engine.neighbors.density import Density, DensityRules, Pairs
from pgclust_engine.neighbors.index import Index, Queries, Request
from pgclust_engine.neighbors.pair_stream import stream_density
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job


class GistIndex(Index):
    """PostGIS decides for shapes. For points the join only proposes pairs, and the one predicate decides."""

    method = "gist"
    takes_shapes = True

    def __init__(self, request: Request, job: Job) -> None:
        super().__init__(request, job)
        assert request.join is not None
        self._join = request.join
        self._coords = None if request.shapes else self.space.coords(job)

    @staticmethod
    def suits(request: Request) -> bool:
        return request.shapes

    def neighbours(self, queries: Queries) -> Pairs:
        assert queries.space is self.space, "a self-join cannot see new rows"
        numbers, is_member = np.full(len(self.space), -1), np.zeros(len(self.space), np.bool_)
        numbers[queries.rows], is_member[self.rows] = np.arange(len(queries.rows)), True
        joined = self.pairs(np.union1d(queries.rows, self.rows))
        for a, b in chain([(self.rows, self.rows)], chain.from_iterable(((a, b), (b, a)) for a, b in joined)):
            kept = (numbers[a] >= 0) & is_member[b]
            yield numbers[a[kept]], b[kept]

    def pairs(self, rows: Ints) -> Pairs:
        if self._coords is None:
            yield from self._join.pairs(self.radius, rows)
            return
        radius = radius_of(self.spec, self.radius)
        for a, b in self._join.pairs(self.radius, rows):
            close = np.empty(len(a), np.bool_)
            self.job.split(_mark_close, len(a), 4096, self.spec, radius, self._coords, a, b, close)
            yield a[close], b[close]

    def distances(self, a: Ints, b: Ints, of_a: Space | None = None) -> Floats:
        return self._join.shape_distances(a, b) if self.request.shapes else super().distances(a, b, of_a)

    def density(self, rules: DensityRules) -> Density:
        if not self.request.shapes:
            return super().density(rules)
        # Shapes have no features by which to find their copies.
        pairs = partial(self.pairs, self.rows)
        return stream_density(len(self.space), rules, pairs, self.distances, self.job)

    def close(self) -> None:
        self._join.close()


@kernel
def _mark_close(
    stop: Stop,
    start: int,
    end: int,
    spec: DistanceSpec,
    radius: Radius,
    coords: Matrix,
    a: Ints,
    b: Ints,
    close: Mask,
) -> None:
    for pair in range(start, end):
        close[pair] = within(spec, radius, coords, a[pair], coords, b[pair])
