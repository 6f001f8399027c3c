"""DBSCAN as the index self-join of Schubert et al., "DBSCAN Revisited, Revisited" (2017)."""

from functools import partial

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.distance import DistanceSpec, Radius, radius_of, within
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.neighbors.density import Density, DensityQuery, IndexJoin, Pairs
from pgclust_engine.neighbors.duplicates import on_distinct_rows
from pgclust_engine.neighbors.pair_stream import stream_density
from pgclust_engine.runtime.job import Job


def point_density(query: DensityQuery, join: IndexJoin, job: Job) -> Density:
    """The index only proposes candidates; the same predicate as in every other method decides."""
    spec = query.space.distance_spec(query.eps)
    reach = radius_of(spec, query.eps)
    coords = query.space.coords(job)

    def neighbours(rows: Ints) -> Pairs:
        for a, b in join.pairs(query.eps, rows):
            close = np.empty(len(a), np.bool_)
            job.split(_mark_close, len(a), 4096, spec, reach, coords, a, b, close)
            yield a[close], b[close]

    def solve(query: DensityQuery, rows: Ints) -> Density:
        measure = partial(query.space.distances, spec, job=job)
        return stream_density(len(coords), query.mass, query.borders, lambda: neighbours(rows), measure, job)

    return on_distinct_rows(query, job, solve)


def shape_density(query: DensityQuery, join: IndexJoin, job: Job) -> Density:
    pairs = partial(join.pairs, query.eps)
    return stream_density(len(query.space), query.mass, query.borders, pairs, join.shape_distances, job)


@kernel
def _mark_close(
    stop: Stop,
    start: int,
    end: int,
    spec: DistanceSpec,
    reach: Radius,
    coords: Matrix,
    a: Ints,
    b: Ints,
    close: Mask,
) -> None:
    for pair in range(start, end):
        close[pair] = within(spec, reach, coords, a[pair], coords, b[pair])
