"""The tiles' components, united across tiles and numbered as an in-memory run numbers its clusters."""

from collections.abc import Iterator

import numpy as np

from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.kernels.union_find import flatten
from pgclust_engine.pipeline.tiles.copies import CopyFilter
from pgclust_engine.pipeline.tiles.layout import Layout, Neighbourhood
from pgclust_engine.pipeline.tiles.records import Records, select
from pgclust_engine.pipeline.tiles.tile import Clustered, Tally, join_tile, rim_labels
from pgclust_engine.runtime.job import Job

_BYTES_PER_COMPONENT = 112


class Merge:
    """`admit` every tile, then `join` every tile, then ask for the `numbers`."""

    def __init__(self, layout: Layout, neighbourhood: Neighbourhood, job: Job) -> None:
        self._layout = layout
        self._neighbourhood = neighbourhood
        self._job = job
        self._tallies = [Tally.empty(0)]
        self._count = 0
        self._copies = CopyFilter(neighbourhood, job, counted=False)
        self._parent: Ints | None = None

    def admit(self, clustered: Clustered) -> None:
        """Renumber a tile's components, in place, so that they differ from all others."""
        self._job.reserve(_BYTES_PER_COMPONENT * len(clustered.tally.rows), "the clusters of all tiles")
        for rows in (clustered.labels, clustered.rim):
            rows["label"] += (rows["label"] >= 0) * self._count
        self._tallies.append(clustered.tally)
        self._count += len(clustered.tally.rows)

    def cores_for_others(self, tile: int, rim: Records) -> Iterator[tuple[int, Records]]:
        cores = select(rim, rim["core"])
        cores = select(cores, self._copies.needed(cores))
        return ((other, select(cores, near)) for other, near in self._layout.reaching(tile, cores))

    def _united(self) -> tuple[Tally, Ints]:
        if self._parent is None:
            self._tallies = [Tally(*map(np.concatenate, zip(*self._tallies, strict=True)))]
            self._parent = np.arange(self._count)
        return self._tallies[0], self._parent

    def join(self, rim: Records, foreign_cores: Iterator[Records]) -> Records:
        """The labels of the rim's rows that are not core."""
        tally, parent = self._united()
        others = join_tile(rim, foreign_cores, parent, self._neighbourhood, self._job)
        tally.add(others, np.array(others["label"]))
        return rim_labels(others)

    def numbers(self) -> Ints:
        """The cluster number of each component, and -1 at index -1."""
        tally, parent = self._united()
        flatten(parent)
        order = stable_order(tally.first_id, self._job)
        return cluster_numbers(parent[order], tally.weight[order], self._job).take(np.append(parent, -1))

    def rows_in_largest_clusters(self) -> int:
        """The rows in the largest cluster of their partition. Call it after `numbers`."""
        tally, parent = self._united()
        largest = np.zeros(int(tally.partition.max(initial=0)) + 1)
        np.maximum.at(largest, tally.partition, np.bincount(parent, tally.rows, len(parent)))
        return int(largest.sum())
