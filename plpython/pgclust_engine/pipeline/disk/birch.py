"""BIRCH on rows that wait on disk. They pass in id order, so the result is the one in memory."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial

import numpy as np

from pgclust_engine.algorithms.birch import Parameters, fit_seeds, model_of
from pgclust_engine.algorithms.birch.passes import SEED_TOTALS, Batches, SeedTotals, as_points
from pgclust_engine.algorithms.birch.seeds import Seeds
from pgclust_engine.common.contract import MEMBER, NOISE, Clustering, Dataset
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.kernels.arrays import Mask
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.id_order import IdRanges, Streamed, as_results
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.disk.store import Block, Spill, Store, as_blocks, as_rows, in_batches
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.partitions import Part
from pgclust_engine.pipeline.preparation import Preparation
from pgclust_engine.pipeline.rows import LABELLED, Layout, Rows, labelled_rows, runs_of, unpack
from pgclust_engine.pipeline.schema import Schema
from pgclust_engine.runtime.job import Job

# Labelled rows, with the distance to their centre.
WITH_DISTANCE: Layout = np.dtype([*LABELLED.descr, ("distance", "<f8")])
SAMPLED_PER_RANGE = 64
_PARTITION_BYTES = 2048


def working_memory(count: int, partitions: int, schema: Schema, parameters: Parameters, limit: int) -> float:
    """Return the most that BIRCH in memory takes beside so many rows.

    On disk the same tree would find three quarters of the `limit` at most, so it counts for no more than that.
    """
    dims = schema.dims or 0
    entries = min(count, parameters.settings.room(dims))
    # The rows as float8, on the unit sphere or in other units, then their labels.
    tree_bytes = min(entries * 200 * (dims + 4), 0.75 * limit)
    return count * (8 * dims + 156) + partitions * _PARTITION_BYTES + tree_bytes


def as_batch(rows: Rows, metric: Metric, job: Job) -> Dataset:
    """Show prepared rows to BIRCH's passes."""
    with job.scope():
        return as_points(Dataset(rows.space(metric), weights=rows.weights, ids=rows.ids), job)


def label_batch(rows: Rows, metric: Metric, seeds: Seeds, first_label: int, job: Job) -> Rows:
    """Label prepared rows by their nearest centre."""
    if not len(rows):
        return unpack(b"", WITH_DISTANCE)
    labels, distances = seeds.label(as_batch(rows, metric, job).matrix(job), job)
    members = labels >= 0
    labels, kinds = np.where(members, labels + first_label, -1), np.where(members, MEMBER, NOISE)
    return labelled_rows(rows.ids, labels, kinds, distance=distances)


def fit_of(preparation: Preparation, found: list[tuple[Seeds, SeedTotals]], job: Job) -> Fit:
    """Make a fit without rows from each partition's centres and their sums: enough for its table and its model."""
    parts, first_label = [], 0
    for seeds, seed_totals in found:
        no_rows = Clustering(np.empty(0, np.int64))
        table = seed_totals.table(seeds)
        parts.append(Part(no_rows, 0, first_label, len(seeds.centres), table, model_of(seeds)))
        first_label += len(seeds.centres)
    job.phase("numbering")
    job.reserve(first_label * (SEED_TOTALS.itemsize + 64), "the cluster numbers")
    sums = np.concatenate([np.empty(0, SEED_TOTALS), *(seed_totals.sums for _, seed_totals in found)])
    used = np.flatnonzero(sums["rows"])
    # Each cluster stands as one row: its first, with the weight of all.
    used = used[stable_order(sums["first_id"][used], job)]
    return Fit(preparation, parts, cluster_numbers(used, sums["weight"][used], job, first_label))


def cluster_on_disk(rows: SpilledRows, store: Store, parameters: Parameters, job: Job) -> Streamed:
    """Sort the rows by id, find each partition's centres in passes over it, and label the rows in a last pass."""
    preparation, metric = rows.learn(), rows.schema.metric
    ordered = _OrderedRows(rows, store, job)
    present, found = np.flatnonzero(ordered.counts), []
    for partition, batches in ordered.partitions():
        job.reserve(_PARTITION_BYTES, "the partitions")
        passes = Batches(partial(_as_batches, batches, metric, job), float(ordered.heaviest[partition]), job)
        seeds = fit_seeds(passes, rows.dims, parameters, metric is Metric.cosine, job)
        found.append((seeds, passes.seed_totals))
        job.check(len(found) / len(present))
    fit = fit_of(preparation.of_partitions(present), found, job)

    def labelled() -> Iterator[Rows]:
        job.phase("labelling")
        for batch in ordered.every_row():
            labels, usable = labelled_rows(batch.ids, distance=math.nan), np.flatnonzero(_usable(batch))
            for number, members in runs_of(np.searchsorted(present, batch.partitions[usable]), job):
                own = batch.select(usable[members])
                own = label_batch(own, metric, found[number][0], fit.parts[number].first_label, job)
                for name, values in own.columns.items():
                    labels[name][usable[members]] = values
            yield labels

    return Streamed(as_results(labelled(), fit.numbers, rows.keys()), fit)


def _as_batches(batches: Callable[[], Iterable[Rows]], metric: Metric, job: Job) -> Iterator[Dataset]:
    return (as_batch(rows, metric, job) for rows in batches())


def _usable(rows: Rows) -> Mask:
    return np.asarray(~np.isnan(rows.features[:, :1]).all(axis=1))


class _OrderedRows:
    """The prepared rows in id order. Those that are skipped have NaN for features."""

    def __init__(self, rows: SpilledRows, store: Store, job: Job) -> None:
        self._store, self._layout, self._count, self._job = store, rows.layout, rows.count, job
        rows.drop_sample()
        self._size = sizes.reserve_birch_batch(job, rows.layout)
        job.host.debug(f"the rows pass in batches of {self._size}")
        # Of each partition's usable rows.
        partitions = len(rows.preparation.groups)
        self.counts, self.heaviest = np.zeros(partitions, np.int64), np.zeros(partitions)
        job.phase("sorting")
        sampled = min(SAMPLED_PER_RANGE, self._size)
        ranges = IdRanges(rows.sample_ids(sampled / self._size, self._size), sampled, rows.schema, job)

        def distribute() -> Generator[Block, None, None]:
            for batch, usable in rows.batches(self._size):
                np.add.at(self.counts, batch.partitions[usable], 1)
                if batch.weights is not None:
                    np.maximum.at(self.heaviest, batch.partitions[usable], batch.weights[usable])
                batch.features[~usable] = math.nan
                yield from ranges.blocks(batch)

        by_range = store.spill(distribute(), sort=True)
        rows.release()
        in_order = ranges.read([by_range], rows.layout)
        self._spill = store.spill((block for own in in_order for block in as_blocks(0, 0, own)), sort=False)
        by_range.close()

    def _replay(self, spill: Spill, count: int) -> Iterator[Rows]:
        blocks = (data for _, _, data in spill.replay())
        for number, rows in enumerate(in_batches(blocks, self._layout, self._size)):
            self._job.check(number * self._size / count)
            yield rows

    def every_row(self) -> Iterator[Rows]:
        return self._replay(self._spill, self._count)

    def _usable_rows(self) -> Iterator[Rows]:
        for rows in self.every_row():
            if (usable := _usable(rows)).any():
                yield rows if usable.all() else rows.select(usable)

    def partitions(self) -> Iterator[tuple[int, Callable[[], Iterable[Rows]]]]:
        """Each partition that has usable rows, and a way to pass over them until the next is taken."""
        present = np.flatnonzero(self.counts)
        if len(present) <= 1:
            yield from ((partition, self._usable_rows) for partition in present.tolist())
            return
        # A large partition has an address to itself. Small ones share one, up to about a batch.
        large = self.counts > self._size // 2
        filled = np.cumsum(self.counts) // max(self._size // 2, 1)
        addresses = np.cumsum(large | np.roll(large, 1) | (np.diff(filled, prepend=0) > 0), dtype=np.int64)

        def distribute() -> Generator[Block, None, None]:
            for rows in self._usable_rows():
                for address, members in runs_of(addresses[rows.partitions], self._job):
                    yield from as_blocks(address, 0, rows.select(members))

        by_address = self._store.spill(distribute(), sort=True)
        for address, sharing in runs_of(addresses[present], self._job):
            blocks, first = by_address.read(address, 0), int(present[sharing[0]])
            if large[first]:
                own = self._store.spill(((0, 0, data) for data in blocks), sort=False)
                yield first, partial(self._replay, own, int(self.counts[first]))
                own.close()
            else:
                rows = as_rows(blocks, self._layout)
                for partition, members in runs_of(rows.partitions, self._job):
                    yield partition, partial(iter, [rows.select(members)])
        by_address.close()
