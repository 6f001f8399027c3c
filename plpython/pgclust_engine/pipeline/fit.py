"""From an algorithm's labels to what users see: cluster numbers, a result for every row, and further tables."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.contract import SKIPPED, Covariances, Labels, Lengths, Positions, RowNumbers
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.pipeline.dataset import Prepared
from pgclust_engine.pipeline.partitions import Part, combine
from pgclust_engine.pipeline.preparation import Preparation
from pgclust_engine.pipeline.results import Result
from pgclust_engine.pipeline.schema import group_text
from pgclust_engine.runtime.job import Job

# What a table takes as users see it: for each column, and for the numbers and ids of each row.
_COLUMN_BYTES, _RECORD_BYTES = 128, 96

# A row of a further table, or of any result that is not labels, by the names of its columns.
Record = dict[str, Any]


def table_records(columns: Mapping[str, Any]) -> Iterator[Record]:
    """Turn columns of equal length into records."""
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


@dataclass
class Fit:
    """The clusters that an algorithm has found. Part p belongs to the preparation's group p."""

    preparation: Preparation
    parts: list[Part]
    # The cluster number of each combined label; -1 for a label without rows, and at index -1.
    numbers: Ints
    # None if the rows were never all in memory.
    prepared: Prepared | None = None

    def renumber(self, numbers: Ints) -> None:
        """Call cluster n numbers[n] from now on."""
        self.numbers = np.append(numbers, -1)[self.numbers]

    def numbers_of(self, part: Part, labels: Ints) -> Ints:
        """Return the cluster numbers of one part's own labels."""
        known = (labels >= 0) & (labels < part.label_count)
        return self.numbers[np.where(known, labels + part.first_label, -1)]

    def records(self, job: Job) -> Iterator[Record]:
        """Return the rows of each part's table, with their partition. The iterator runs no SQL."""
        tables = []
        for partition, part in enumerate(self.parts):
            assert part.table is not None
            table = dict(self._shown(*column, partition, job) for column in part.table.items())
            length = len(next(iter(table.values())))
            job.reserve((len(table) + 1) * _COLUMN_BYTES + length * _RECORD_BYTES, "the result")
            tables.append(table | {"partition": [group_text(self.preparation.groups[partition])] * length})
            job.check()
        return chain.from_iterable(map(table_records, tables))

    def _shown(self, name: str, column: Any, partition: int, job: Job) -> tuple[str, Any]:
        """A table's column as users see it, and its name."""
        part, scaling = self.parts[partition], self.preparation.scaling
        if isinstance(column, Labels):
            return name, [None if n < 0 else n for n in self.numbers_of(part, column.values).tolist()]
        if isinstance(column, RowNumbers):
            assert self.prepared is not None
            rows = np.where(column.values >= 0, column.values + part.first_row, -1)
            suffix = "id" if self.prepared.rows.keys is None else "key"
            return f"{name}_{suffix}".removeprefix("row_"), self.prepared.identify(rows, job)
        if not isinstance(column, Positions | Lengths | Covariances):
            return name, column
        if scaling is None:
            return name, column.values
        mean, deviation = scaling.mean[partition], scaling.deviation[partition]
        if isinstance(column, Covariances):
            return name, column.values * np.outer(deviation, deviation)
        return name, column.values * deviation + (mean if isinstance(column, Positions) else 0)


class Clusters(NamedTuple):
    """All that a clustering call gives."""

    # Every row's label. It can be iterated several times.
    results: Iterable[Result]
    # None for DBSCAN in tiles, which has neither a table nor a model.
    fit: Fit | None


def number_clusters(prepared: Prepared, parts: list[Part], job: Job) -> Clusters:
    """Number the clusters of all partitions together, and give every row its result, in id order."""
    job.phase("numbering")
    whole = combine(parts)
    assert whole.kinds is not None
    job.reserve(max(len(prepared.all_ids), len(whole.labels)) * (41 + 8 * len(whole.measures)), "the result")
    ids, positions = _entries(prepared, whole.rows, job)

    def in_id_order(values: NDArray[Any], skipped: float) -> NDArray[Any]:
        if positions is None:
            return values
        spread = np.full(len(ids), skipped, values.dtype)
        put(spread, positions, values, job)
        return spread

    labels, weights = in_id_order(whole.labels, -1), prepared.data.weights
    if weights is not None:
        weights = in_id_order(weights if whole.rows is None else weights[whole.rows], 0)
    numbers = cluster_numbers(labels, weights, job, sum(part.label_count for part in parts))
    notes = None
    if whole.notes is not None:
        used = np.flatnonzero(numbers >= 0)
        notes = [whole.notes[label] for label in used[np.argsort(numbers[used])].tolist()]
    measures = {name: in_id_order(values, np.nan) for name, values in whole.measures.items()}
    kinds = in_id_order(whole.kinds, SKIPPED)
    result = Result(ids, take(numbers, labels, job), kinds, measures, prepared.rows.keys, notes)
    return Clusters([result], Fit(prepared.preparation, parts, numbers, prepared))


def _entries(prepared: Prepared, rows: Ints | None, job: Job) -> tuple[Ints, Ints | None]:
    """The id of each entry of the result, and the entry that each label goes to. `rows` are the labels' rows."""
    if rows is None:
        return prepared.all_ids, prepared.positions
    labelled = rows if prepared.positions is None else prepared.positions[rows]
    skipped = np.ones(len(prepared.all_ids), np.bool_)
    skipped[labelled] = False
    listed = np.concatenate([labelled, np.flatnonzero(skipped)])
    order, entries = stable_order(listed, job), np.empty(len(listed), np.int64)
    put(entries, order, np.arange(len(listed)), job)
    return prepared.all_ids[listed[order]], entries[: len(rows)]
