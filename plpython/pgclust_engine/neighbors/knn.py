"""The nearest rows, and core distances: the smallest radius at which a row's neighbourhood holds a given weight.

Distances are those of `kernels.metrics`, so a row is core in DBSCAN exactly if its core distance is at most eps.
"""

import math
from collections.abc import Iterator

import numpy as np

from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.neighbors.density import WeightUnits, weights_of_copies
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.job import Job


def core_distances(
    space: Space,
    weights: WeightUnits,
    job: Job,
    *,
    starts: Ints | None = None,
    radius: float = math.inf,
    rows: Ints | None = None,
) -> Floats:
    """For `rows` (default: all), the smallest radius whose rows, the row itself included, have `weights.need`.

    It is infinite where `radius` does not suffice. Only rows of one partition, and near in time, count.
    """
    found = np.full(len(space) if rows is None else len(rows), math.inf)
    for part, span, part_starts, asked, queries in _parts(space, starts, rows):
        with job.scope():
            job.reserve(56 * len(part), "the core distances")
            first = first_copies(part, part_starts, job)
            units = weights_of_copies(WeightUnits(weights.units[span], weights.need), first, len(part)).units
            enough = np.add.reduceat(units, part_starts[:-1], dtype=np.float64) >= weights.need * (1 - 1e-9)
            members = np.flatnonzero((units > 0) & np.repeat(enough, np.diff(part_starts)))
            index = build_index(Request(part, Purpose.knn, radius, part_starts, members), job)
            wanted = np.zeros(len(part), np.bool_)
            put(wanted, take(first, queries, job), np.ones(len(queries), np.bool_), job)
            # The index's order keeps neighbouring queries in the cache.
            ordered = index.rows[take(wanted, index.rows, job)]
            wanted[members] = False
            ordered = np.concatenate([ordered, np.flatnonzero(wanted)])
            cores, summed = np.empty(len(part)), WeightUnits(units, weights.need)
            put(cores, ordered, index.core_distances(summed, index.own(ordered)), job)
            put(found, asked, take(cores, take(first, queries, job), job), job)
    return found


def k_nearest(
    space: Space,
    k: int,
    job: Job,
    *,
    starts: Ints | None = None,
    radius: float = math.inf,
    rows: Ints | None = None,
) -> tuple[IntMatrix, Matrix]:
    """For `rows` (default: all), the k nearest rows and their distances, nearest first, ties to the first row.

    A row is its own neighbour at distance 0. Lists that run short end in -1 and infinity.
    """
    count = len(space) if rows is None else len(rows)
    job.reserve(16 * count * k, "the nearest neighbours")
    neighbours, distances = np.empty((count, k), np.int64), np.empty((count, k))
    for part, span, part_starts, asked, queries in _parts(space, starts, rows):
        with job.scope():
            job.reserve(56 * len(part), "the nearest neighbours")
            # No list can hold more than the first k copies of a row.
            first = first_copies(part, part_starts, job)
            order = stable_order(first, job)
            grouped, early = take(first, order, job), np.ones(len(part), np.bool_)
            early[order[k:][grouped[k:] == grouped[:-k]]] = False
            index = build_index(Request(part, Purpose.knn, radius, part_starts, np.flatnonzero(early)), job)
            for some in job.slices(len(queries), k // 8):
                near, distances[asked[some]] = index.k_nearest(k, index.own(queries[some]))
                neighbours[asked[some]] = np.where(near < 0, -1, near + span.start)
    return neighbours, distances


def _parts(
    space: Space, starts: Ints | None, rows: Ints | None
) -> Iterator[tuple[Space, slice, Ints, Ints, Ints]]:
    """What one index covers: its space, rows and partitions, and its queries' numbers and rows."""
    starts = np.array([0, len(space)]) if starts is None else starts
    rows = np.arange(len(space)) if rows is None else rows
    if len(rows) and (len(starts) == 2 or not space.is_wide):
        yield space, slice(0, len(space)), starts, np.arange(len(rows)), rows
        return
    order = np.argsort(rows)
    cuts = np.searchsorted(rows[order], starts)
    for partition in np.flatnonzero(np.diff(cuts)):
        span, asked = slice(*starts[partition : partition + 2]), order[cuts[partition] : cuts[partition + 1]]
        part = space.select(span)
        yield part, span, np.array([0, len(part)]), asked, rows[asked] - span.start
