"""The tiles' components, united across tiles and numbered as an in-memory run numbers its clusters."""

from collections.abc import Iterator

import numpy as np

from pgclust_engine.common.contract import BORDER, NOISE
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.kernels.union_find import flatten
from pgclust_engine.pipeline.rows import Rows, labelled_rows
from pgclust_engine.pipeline.tiles.copies import CopyFilter
from pgclust_engine.pipeline.tiles.tile import Clustered, ComponentTotals, join_tile
from pgclust_engine.pipeline.tiles.tiling import Tiling
from pgclust_engine.runtime.job import Job

_BYTES_PER_COMPONENT = 112


class Merge:
    """Unites the components of all tiles: `admit` every tile, then `join` every tile, then ask for the `numbers`."""

    def __init__(self, tiling: Tiling, job: Job) -> None:
        self._tiling, self._job = tiling, job
        self._totals = [ComponentTotals.empty(0)]
        self._count = 0
        self._copies = CopyFilter(tiling.neighbourhood, job, counted=False)
        self._parent: Ints | None = None

    def admit(self, clustered: Clustered) -> None:
        """Renumber a tile's components, in place, so that they differ from all others."""
        self._job.reserve(_BYTES_PER_COMPONENT * len(clustered.totals.rows), "the clusters of all tiles")
        for rows in (clustered.labels, clustered.boundary):
            rows["label"] += (rows["label"] >= 0) * self._count
        self._totals.append(clustered.totals)
        self._count += len(clustered.totals.rows)

    def cores_for_others(self, tile: int, boundary: Rows) -> Iterator[tuple[int, Rows]]:
        """Yield each other tile, with the core rows of this one's boundary that can have a neighbour in it."""
        cores = boundary.select(boundary["core"])
        cores = cores.select(self._copies.needed(cores))
        return ((other, cores.select(near)) for other, near in self._tiling.reaching(tile, cores))

    def _united(self) -> tuple[ComponentTotals, Ints]:
        if self._parent is None:
            self._totals = [ComponentTotals(*map(np.concatenate, zip(*self._totals, strict=True)))]
            self._parent = np.arange(self._count)
        return self._totals[0], self._parent

    def join(self, boundary: Rows, foreign_cores: Iterator[Rows]) -> Rows:
        """Join a tile to the others, and return the labels of its boundary rows that are not core."""
        totals, parent = self._united()
        others = join_tile(boundary, foreign_cores, parent, self._tiling.neighbourhood, self._job)
        totals.add(others, others["label"])
        return labelled_rows(others.ids, others["label"], np.where(others["label"] >= 0, BORDER, NOISE))

    def numbers(self) -> Ints:
        """Return the cluster number of each component, and -1 at index -1."""
        totals, parent = self._united()
        flatten(parent)
        order = stable_order(totals.first_id, self._job)
        return cluster_numbers(parent[order], totals.weight[order], self._job).take(np.append(parent, -1))

    def rows_in_largest_clusters(self) -> int:
        """Count the rows in the largest cluster of their partition. Call it after `numbers`."""
        totals, parent = self._united()
        largest = np.zeros(int(totals.partition.max(initial=0)) + 1)
        np.maximum.at(largest, totals.partition, np.bincount(parent, totals.rows, len(parent)))
        return int(largest.sum())
