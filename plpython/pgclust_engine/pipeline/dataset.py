"""From all of a source's rows in memory to the `Dataset` that an algorithm takes."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import stable_sort, take
from pgclust_engine.pipeline.preparation import Preparation, SkippedRows, learn_preparation
from pgclust_engine.pipeline.reading import RowSource
from pgclust_engine.pipeline.rows import PARTITION, Rows, in_slices
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class Prepared:
    """A source in memory."""

    # The usable rows, in order of partition and id, and the same rows as an algorithm sees them.
    rows: Rows
    data: Dataset
    # Its groups start with the partitions of `data`.
    preparation: Preparation
    # The ids of all rows, the skipped ones too, ascending.
    all_ids: Ints
    # Where each of `rows` stands among them. None: at its own number.
    positions: Ints | None

    def identify(self, rows: Ints, job: Job) -> list[object]:
        """Return the id or the key of some rows of `data`. None for row -1, and for all if the source has no key."""
        if not self.preparation.schema.id_columns:
            job.notice(
                "the source has no key, so the result names no rows",
                hint="Give id_column to have them named.",
            )
            return [None] * len(rows)
        ids = self.rows.ids[rows[rows >= 0]]
        found = iter(ids.tolist() if self.rows.keys is None else self.rows.keys.texts(ids, job))
        return [next(found) if row >= 0 else None for row in rows.tolist()]


def prepare(rows: Rows, source: RowSource, job: Job) -> Prepared:
    """Prepare all rows, which come in id order, and put them in order of partition. It changes `rows`."""
    job.phase("preparing")
    schema, all_ids, skipped = source.schema, rows.ids, SkippedRows(job)
    preparation = learn_preparation(partial(in_slices, rows, job), schema, source.groups(PARTITION), job)
    if preparation.scaling is not None and rows.features.dtype != np.float64:
        job.reserve(8 * rows.features.size, "the standardized features")
    usable, positions = preparation.apply(rows, job, skipped), None
    if PARTITION in rows.columns or not usable.all():
        job.reserve(16 * len(rows), "the rows")
        with job.reserve(32 * len(rows), "sorting the rows"):
            positions = np.flatnonzero(usable)
            if PARTITION in rows.columns:
                order = stable_sort(take(rows.partitions, positions, job), job)[1]
                positions = order if usable.all() else take(positions, order, job)
            rows.reorder(positions, job)
    skipped.warn()
    starts = rows.partition_starts()
    fitted = rows.partitions[starts[:-1]] if len(rows) else starts[:0]
    data = as_dataset(rows, starts, source)
    return Prepared(rows, data, preparation.of_partitions(fitted), all_ids, positions)


def as_dataset(rows: Rows, starts: Ints, source: RowSource) -> Dataset:
    """Show prepared rows to an algorithm. Partition p is the rows from starts[p] to starts[p + 1]."""
    schema = source.schema
    space = rows.space(schema.metric, schema.time_eps)
    partitions = starts if len(starts) > 2 else None
    return Dataset(space, source.expressions(), rows.weights, partitions, schema.shapes, times=rows.times)
