"""birch() on rows that PostgreSQL keeps on disk. They pass in id order, so the result is the one in memory."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pgclust_engine.algorithms.birch import Parameters, fit_seeds, model_of
from pgclust_engine.algorithms.birch.passes import CENSUS, Batches, Census, as_points
from pgclust_engine.algorithms.birch.seeds import Seeds
from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spill import Block, Spill, Store, addressed, received
from pgclust_engine.common.contract import MEMBER, NOISE, Clustering, Dataset
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.database.reading.groups import Group
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.disk.buckets import Buckets, as_results, skipped_labels
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.partitions import Part
from pgclust_engine.pipeline.preparation import Input
from pgclust_engine.pipeline.reading import Identities
from pgclust_engine.pipeline.scaling import Scaling
from pgclust_engine.pipeline.tiles.records import (
    LABEL,
    Records,
    ids_of,
    in_pieces,
    joined,
    partitions_of,
    records,
    select,
    space_of,
    weights_of,
)
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks.cluster import Streamed

LABELLED = np.dtype([*LABEL.descr, ("distance", "<f8")])
SAMPLED_PER_BUCKET = 64
_MAX_PIECE_ROWS, _MAX_PIECE_BYTES = 2**20, 2**25
# Of a piece, while it is joined, sorted and prepared.
_COPIES = 6
_PARTITION_BYTES = 2048


class Found(NamedTuple):
    """One partition's clusters."""

    group: Group
    seeds: Seeds
    census: Census


def piece_rows(dtype: np.dtype[np.void], job: Job) -> int:
    """How many rows to work on at a time. It reserves their memory, and leaves most for the tree."""
    fitting = job.budget.free // 4 // (_COPIES * dtype.itemsize + 96)
    rows = max(min(fitting, _MAX_PIECE_ROWS, _MAX_PIECE_BYTES // dtype.itemsize), 1)
    job.reserve(rows * _COPIES * dtype.itemsize, "a piece of the rows")
    return rows


def piece_of(rows: Records, spherical: bool, job: Job) -> Dataset:
    with job.scope():
        space = space_of(rows, Metric.cosine if spherical else Metric.euclidean, np.inf)
        return as_points(Dataset(space, weights=weights_of(rows), ids=ids_of(rows)), job)


def with_labels(piece: Dataset, seeds: Seeds, first_label: int, job: Job) -> Records:
    if not len(piece):
        return np.empty(0, LABELLED)
    labels, distances = seeds.label(piece.matrix(job), job)
    members = labels >= 0
    labels, kinds = np.where(members, labels + first_label, -1), np.where(members, MEMBER, NOISE)
    return records(LABELLED, len(labels), id=piece.ids, label=labels, kind=kinds, distance=distances)


def fit_of(
    reader: Reader,
    found: list[Found],
    scaling: Scaling | None,
    means: Matrix | None,
    constants: dict[Group, Floats],
) -> Fit:
    """A fit without its rows: enough for its tables and its model. The arrays have a row for each of `found`."""
    job, nothing, parts, first_label = reader.call.job, np.empty(0, np.int64), [], 0
    for number, (_, seeds, census) in enumerate(found):
        tables = {"centres": partial(census.table, seeds)}
        clustering = Clustering(nothing, tables=tables, model=partial(model_of, seeds))
        parts.append(Part(number, clustering, 0, first_label, len(seeds.centres)))
        first_label += len(seeds.centres)
    groups = [partition.group for partition in found]
    filled = {} if means is None else dict(zip(groups, means, strict=True))
    data = Dataset(Space(np.empty((0, 0)), reader.metric))
    fit = Fit(
        Input(reader, data, Identities(nothing, None), None, groups, {}, scaling, filled, constants), parts
    )

    job.phase("numbering")
    job.reserve(first_label * (CENSUS.itemsize + 64), "the cluster numbers")
    sums = joined((partition.census.sums for partition in found), CENSUS)
    used = np.flatnonzero(sums["rows"])
    # Each cluster stands as one row: its first, with the weight of all.
    used = used[stable_order(sums["first_id"][used], job)]
    fit.numbers = cluster_numbers(used, sums["weight"][used], job, first_label)
    return fit


def streamed_birch(rows: SpilledRows, store: Store, parameters: Parameters) -> Streamed:
    reader, job = rows.reader, rows.reader.call.job
    spherical = reader.metric is Metric.cosine
    ordered = _Ordered(rows, store)
    found: dict[int, Found] = {}
    present = np.flatnonzero(ordered.counts)
    for done, (code, pieces) in enumerate(ordered.partitions()):
        as_piece = partial(piece_of, spherical=spherical, job=job)
        passes = Batches(lambda: map(as_piece, pieces()), float(ordered.heaviest[code]), job)  # noqa: B023
        job.reserve(_PARTITION_BYTES, "the partitions")
        seeds = fit_seeds(passes, rows.dims, parameters, spherical, job)
        found[code] = Found(rows.partitions[code], seeds, passes.census)
        job.check(done / len(present))
    scaling = rows.scaling and Scaling(rows.scaling.mean[present], rows.scaling.deviation[present])
    means = None if rows.means is None else rows.means[present]
    fit = fit_of(reader, list(found.values()), scaling, means, _constants(rows, ordered.counts))
    first_labels = {code: part.first_label for code, part in zip(found, fit.parts, strict=True)}

    def labels() -> Iterator[Records]:
        for piece in ordered.every_row():
            labelled, usable = skipped_labels(ids_of(piece), LABELLED), np.flatnonzero(_usable(piece))
            for code, places in _by_value(partitions_of(piece)[usable], job):
                own = piece_of(select(piece, usable[places]), spherical, job)
                labelled[usable[places]] = with_labels(own, found[code].seeds, first_labels[code], job)
            yield labelled

    def results() -> Iterator[Result]:
        job.phase("labelling")
        return as_results(labels(), fit.numbers, None if reader.key.is_number else rows.key_lists())

    return Streamed(fit, results)


def _constants(rows: SpilledRows, counts: Ints) -> dict[Group, Floats]:
    """Partitions that had rows to measure, and have none to cluster."""
    if rows.scaling is None:
        return {}
    emptied = (counts == 0) & np.isfinite(rows.scaling.mean).all(axis=1)
    return {rows.partitions[code]: rows.scaling.mean[code] for code in np.flatnonzero(emptied).tolist()}


def _usable(rows: Records) -> Mask:
    return np.asarray(~np.isnan(rows["features"][:, :1]).all(axis=1))


def _by_value(values: Ints, job: Job) -> Iterator[tuple[int, Ints]]:
    """Each distinct value, from the least, and its places in order."""
    order = stable_order(values, job)
    starts = np.flatnonzero(np.diff(values[order], prepend=-1)).tolist()
    for start, end in itertools.pairwise([*starts, len(values)]):
        yield int(values[order[start]]), order[start:end]


class _Ordered:
    """The prepared rows in id order. Those that are skipped have NaN for features."""

    def __init__(self, rows: SpilledRows, store: Store) -> None:
        self._job = job = rows.reader.call.job
        self._store, self._dtype, self._count = store, rows.dtype, rows.count
        rows.drop_sample()
        self._size = piece_rows(rows.dtype, job)
        job.host.debug(f"the rows pass in pieces of {self._size}")
        # Of each partition's usable rows.
        self.counts, self.heaviest = np.zeros(len(rows.partitions), np.int64), np.zeros(len(rows.partitions))
        job.phase("sorting")
        sampled = min(SAMPLED_PER_BUCKET, self._size)
        buckets = Buckets(rows.sample_ids(sampled / self._size), sampled, rows.reader.key, rows.name, job)

        def distribute() -> Generator[Block, None, None]:
            for usable, skipped in rows.batches(self._size):
                np.add.at(self.counts, partitions_of(usable), 1)
                if (weights := weights_of(usable)) is not None:
                    np.maximum.at(self.heaviest, partitions_of(usable), weights)
                yield from buckets.blocks(usable)
                yield from buckets.blocks(records(rows.dtype, len(skipped), id=skipped, features=np.nan))

        by_bucket = store.spill(distribute(), sort=True)
        rows.release()
        self._spill = self._keep(buckets.read([by_bucket], rows.dtype))
        by_bucket.close()

    def _keep(self, pieces: Iterable[Records]) -> Spill:
        return self._store.spill((block for rows in pieces for block in addressed(0, 0, rows)), sort=False)

    def _replay(self, spill: Spill, count: int) -> Iterator[Records]:
        blocks = (np.frombuffer(payload, self._dtype) for _, _, payload in spill.replay())
        for number, rows in enumerate(in_pieces(blocks, self._size)):
            self._job.check(number * self._size / count)
            yield rows

    def every_row(self) -> Iterator[Records]:
        return self._replay(self._spill, self._count)

    def _usable_rows(self) -> Iterator[Records]:
        for rows in self.every_row():
            if (usable := _usable(rows)).any():
                yield rows if usable.all() else select(rows, usable)

    def partitions(self) -> Iterator[tuple[int, Callable[[], Iterable[Records]]]]:
        """Each partition that has usable rows, and a way to pass over them until the next is taken."""
        present = np.flatnonzero(self.counts)
        if len(present) <= 1:
            yield from ((code, self._usable_rows) for code in present.tolist())
            return
        # A large partition has a bin to itself. Small ones share a bin of about one piece.
        large = self.counts > self._size // 2
        filled = np.cumsum(self.counts) // max(self._size // 2, 1)
        bins = np.cumsum(large | np.roll(large, 1) | (np.diff(filled, prepend=0) > 0), dtype=np.int64)

        def distribute() -> Generator[Block, None, None]:
            for rows in self._usable_rows():
                for number, places in _by_value(bins[partitions_of(rows)], self._job):
                    yield from addressed(number, 0, select(rows, places))

        by_bin = self._store.spill(distribute(), sort=True)
        for number, places in _by_value(bins[present], self._job):
            pieces, first = received(by_bin, number, 0, self._dtype), int(present[places[0]])
            if large[first]:
                own = self._keep(pieces)
                yield first, partial(self._replay, own, int(self.counts[first]))
                own.close()
            else:
                rows = joined(pieces, self._dtype)
                for code, members in _by_value(partitions_of(rows), self._job):
                    yield code, partial(iter, [select(rows, members)])
        by_bin.close()
