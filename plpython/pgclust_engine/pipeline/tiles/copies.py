"""Keeping copies of a row out of the halos. A crowd of them fills many tiles, and each would send it to all others."""

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Mask, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.neighbors.density import WeightUnits, add_weight, weight_units
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.pipeline.tiles.layout import Neighbourhood
from pgclust_engine.pipeline.tiles.records import (
    Records,
    ids_of,
    joined,
    partition_starts,
    partitions_of,
    select,
    weights_of,
)
from pgclust_engine.pipeline.tiles.tile import BRIEF_ROWS
from pgclust_engine.runtime.job import Job

# A row with this many copies among the rows at hand is remembered.
_CROWD = 16


class CopyFilter:
    """Lets through, of equal rows, the one with the smallest id; or, if they will be `counted`, as many as make a
    row core. It remembers the crowds that it has seen, within a share of the memory.
    """

    def __init__(self, neighbourhood: Neighbourhood, job: Job, *, counted: bool) -> None:
        self._neighbourhood = neighbourhood
        self._job = job
        self._counted = counted
        self._room = job.budget.limit // 256
        self._passed: Records | None = None

    def needed(self, rows: Records) -> Ints:
        """Which of the rows add something to those that were let through before."""
        job, earlier = self._job, 0 if self._passed is None else len(self._passed)
        rows = rows if self._passed is None else joined([self._passed, rows], rows.dtype)
        order = np.arange(len(rows)) if self._counted else stable_order(ids_of(rows), job)
        order = order[stable_order(partitions_of(rows)[order], job)]
        rows, kept = select(rows, order), np.empty(len(rows), np.bool_)
        mass = (
            weight_units(weights_of(rows), self._neighbourhood.min_points)
            if self._counted
            else weight_units(None, 1)
        )
        with job.brief(len(rows) <= BRIEF_ROWS):
            first = first_copies(self._neighbourhood.space(rows), partition_starts(partitions_of(rows)), job)
            job.run(_keep_until_need, mass, first, np.zeros(len(rows), np.int64), kept)
        crowds = np.bincount(first, np.where(order < earlier, _CROWD, 1)) >= _CROWD
        self._passed = select(rows, np.flatnonzero(kept & crowds[first])[: self._room // rows.itemsize])
        return np.sort(order[kept & (order >= earlier)]) - earlier


@kernel
def _keep_until_need(stop: Stop, mass: WeightUnits, first: Ints, totals: Ints, kept: Mask) -> None:
    for row in range(len(first)):
        before = totals[first[row]]
        totals[first[row]] = add_weight(mass, before, row)
        kept[row] = before < mass.need and totals[first[row]] > before
