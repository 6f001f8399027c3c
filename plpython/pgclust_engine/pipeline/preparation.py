"""Preparing rows for an algorithm: fill missing values, skip unusable rows, and standardize.

The same steps serve rows in memory, batches on disk, the rows of a shard, and new rows for a model.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pgclust_engine.kernels.arrays import Ints, Mask, Matrix
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.rows import Rows, in_slices
from pgclust_engine.pipeline.scaling import Scaling, measure, standardize
from pgclust_engine.pipeline.schema import Group, Namer, Schema, listed_names
from pgclust_engine.runtime.errors import NullValue
from pgclust_engine.runtime.job import Job


def usable_rows(rows: Rows, skips_zero_vectors: bool, job: Job) -> Mask:
    """Return which rows have no missing value. A zero vector has no cosine distance, and may count as missing."""
    usable = np.ones(len(rows), np.bool_)
    for values in (rows.weights, rows.times):
        if values is not None:
            usable &= np.isfinite(values)
    for part in job.slices(len(rows), rows.dims):
        if not (finite := np.isfinite(rows.features[part])).all():
            usable[part] &= finite.all(axis=1)
    return usable & ~_zero_vectors(rows, job) if skips_zero_vectors else usable


def _zero_vectors(rows: Rows, job: Job) -> Mask:
    zero: Mask = np.empty(len(rows), np.bool_)
    for part in job.slices(len(rows), rows.dims):
        zero[part] = ~rows.features[part].any(axis=1)
    return zero


class SkippedRows:
    """Counts the rows that are left out, or refuses them, as the argument `missing` asks."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._columns: dict[str, None] = {}
        self._count = self._zero_vectors = 0

    def add(self, rows: Rows, schema: Schema, name: Namer, are_scaled: bool = False) -> None:
        """Take note of unusable rows, and of the columns that make them so."""
        self._count += len(rows)
        for columns, bad, is_zero in _faults(rows, schema, are_scaled):
            if not bad.any():
                continue
            if schema.missing == "error":
                what = "a zero vector, which has no cosine distance," if is_zero else "a missing value"
                raise NullValue(
                    f'column "{columns[0]}" has {what} in the {schema.row(name(rows.ids[bad.argmax()]))}',
                    hint="Use missing => 'skip' to leave such rows out.",
                )
            self._columns |= dict.fromkeys(columns)
            self._zero_vectors += is_zero * int(np.count_nonzero(bad))

    def warn(self) -> None:
        """Tell the user of all rows that were skipped, if any."""
        if not self._count:
            return
        columns = listed_names(list(self._columns))
        zeros = f" A zero vector has no cosine distance; {self._zero_vectors} were found."
        self._job.warn(
            f"skipped {self._count} row{'s' * (self._count > 1)} with a missing value in {columns}",
            detail="NULL, NaN, infinite and empty values are missing." + zeros * bool(self._zero_vectors),
            hint="Such rows are returned with kind 'skipped'.",
        )


def _faults(rows: Rows, schema: Schema, are_scaled: bool) -> Iterator[tuple[list[str], Mask, bool]]:
    """Each reason to skip a row: the columns to blame, the rows that it holds for, and if it is a zero vector."""
    for column, values in ((schema.weight_column, rows.weights), (schema.time_column, rows.times)):
        if column and values is not None:
            yield [column], ~np.isfinite(values), False
    names = [column.name for column in schema.feature_columns]
    if names and not rows.dims:
        yield names, np.ones(len(rows), np.bool_), False
    elif names:
        missing = ~np.isfinite(rows.features)
        bad = np.asarray(missing.any(axis=1))
        axes = np.flatnonzero(missing[bad.argmax()] if schema.missing == "error" else missing.any(axis=0))
        yield [schema.column_of(axis).name for axis in axes.tolist()], bad, False
        if schema.metric is Metric.cosine and are_scaled == schema.standardize:
            yield names, ~np.asarray(rows.features.any(axis=1)), True


@dataclass(frozen=True)
class Preparation:
    """What is done to each partition's rows. Its arrays have a row for each of `groups`."""

    schema: Schema
    groups: list[Group]
    # For missing => 'mean'.
    means: Matrix | None = None
    scaling: Scaling | None = None

    def apply(
        self, rows: Rows, job: Job, skipped: SkippedRows | None = None, name: Namer | None = None
    ) -> Mask:
        """Fill and standardize rows in place, and return which are usable. The others are added to `skipped`."""
        schema, is_cosine = self.schema, self.schema.metric is Metric.cosine

        def skip(unusable: Mask, are_scaled: bool) -> None:
            if skipped is not None and len(found := np.flatnonzero(unusable)):
                for part in job.slices(len(found), rows.dims):
                    skipped.add(rows.select(found[part]), schema, name or rows.name, are_scaled)

        if self.means is not None:
            for batch in in_slices(rows, job):
                is_missing = ~np.isfinite(batch.features)
                np.copyto(batch.features, self.means[batch.partitions], "same_kind", is_missing)
        usable = usable_rows(rows, is_cosine and not schema.standardize, job)
        if schema.feature_columns and not rows.dims:
            usable.fill(False)
        skip(~usable, False)
        if self.scaling is not None:
            standardize(rows, self.scaling, job)
            if is_cosine:
                zero = usable & _zero_vectors(rows, job)
                skip(zero, True)
                usable &= ~zero
        return usable

    def of_partitions(self, fitted: Ints) -> "Preparation":
        """Keep the partitions that have rows to cluster, in that order, as a model stores them.

        After them come those whose rows are all equal, and so were zero vectors once standardized.
        """
        kept, scaling = fitted, self.scaling
        if scaling is not None:
            emptied = np.asarray(np.isfinite(scaling.mean).all(axis=1))
            emptied[fitted] = False
            kept = np.append(fitted, np.flatnonzero(emptied))
            scaling = Scaling(scaling.mean[kept], scaling.deviation[kept])
        groups = [self.groups[number] for number in kept.tolist()]
        return Preparation(self.schema, groups, None if self.means is None else self.means[kept], scaling)


def learn_preparation(
    batches: Callable[[], Iterable[Rows]], schema: Schema, groups: list[Group], job: Job
) -> Preparation:
    """Measure the means and the deviations that the call asks for, in a few passes over all rows."""
    preparation = Preparation(schema, groups)
    if schema.missing == "mean" and schema.dims:
        preparation = replace(preparation, means=measure(batches, len(groups), schema.dims, job).mean)
    if not (schema.standardize and schema.dims):
        return preparation

    def usable_batches() -> Iterator[Rows]:
        for rows in batches():
            usable = preparation.apply(rows, job)
            yield rows if usable.all() else rows.select(usable)

    scaling = measure(usable_batches, len(groups), schema.dims, job)
    return replace(preparation, scaling=scaling.without_zeros(schema.precision(schema.dims)))
