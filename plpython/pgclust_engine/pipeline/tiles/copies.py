"""Keeping copies of a row out of the halos. Many copies fill many tiles, and each would send them to all others."""

import numpy as np

from pgclust_engine.common.dbscan import BRIEF_ROWS
from pgclust_engine.kernels.arrays import Ints, Mask, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.neighbors.density import WeightUnits, add_weight, weight_units
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.rows import Rows, concatenate
from pgclust_engine.pipeline.tiles.tiling import Neighbourhood
from pgclust_engine.runtime.job import Job

# A row with this many copies among the rows at hand is remembered.
_CROWD = 16


class CopyFilter:
    """Drops the copies of a row that another tile does not need.

    Of equal rows it keeps the one with the smallest id or, if they will be `counted`, as many as make a row core. It
    remembers rows with many copies from batch to batch, within a share of the memory.
    """

    def __init__(self, neighbourhood: Neighbourhood, job: Job, *, counted: bool) -> None:
        self._neighbourhood = neighbourhood
        self._job = job
        self._counted = counted
        self._passed: Rows | None = None

    def needed(self, rows: Rows) -> Ints:
        """Return which of the rows add something to those that were let through before."""
        job, earlier = self._job, 0 if self._passed is None else len(self._passed)
        rows = rows if self._passed is None else concatenate([self._passed, rows])
        order = np.arange(len(rows)) if self._counted else stable_order(rows.ids, job)
        order = order[stable_order(rows.partitions[order], job)]
        rows, kept = rows.select(order), np.empty(len(rows), np.bool_)
        min_points = self._neighbourhood.min_points
        units = weight_units(rows.weights, min_points) if self._counted else weight_units(None, 1)
        with job.brief(len(rows) <= BRIEF_ROWS):
            first = first_copies(self._neighbourhood.space(rows), rows.partition_starts(), job)
            job.run(_keep_until_need, units, first, np.zeros(len(rows), np.int64), kept)
        crowds = np.bincount(first, np.where(order < earlier, _CROWD, 1)) >= _CROWD
        room = sizes.remembered_copies(job, rows.layout)
        self._passed = rows.select(np.flatnonzero(kept & crowds[first])[:room])
        return np.sort(order[kept & (order >= earlier)]) - earlier


@kernel
def _keep_until_need(stop: Stop, units: WeightUnits, first: Ints, totals: Ints, kept: Mask) -> None:
    for row in range(len(first)):
        before = totals[first[row]]
        totals[first[row]] = add_weight(units, before, row)
        kept[row] = before < units.need and totals[first[row]] > before
