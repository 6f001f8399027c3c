"""Running an algorithm on each partition, and putting the answers together."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from pgclust_engine.common.contract import MEMBER, Algorithm, Clustering, Dataset, Model, Table
from pgclust_engine.common.diagnostics.flags import FEWEST_ROWS_FOR_NOTICE, notice_if_degenerate
from pgclust_engine.kernels.arrays import Bytes, Ints
from pgclust_engine.runtime.job import Job

# What Python and NumPy take beside the values.
_PART_BYTES, _ARRAY_BYTES = 1024, 256
# Small partitions are clustered together up to so many values, and in at most about this much memory for each.
_GROUP_VALUES, _VALUE_BYTES = 1 << 19, 128
# A row counts as so many values beside its features.
_ROW_VALUES = 6


@dataclass(frozen=True)
class Part:
    """The answer of one call of an algorithm: for one partition, or for all where the algorithm takes partitions.

    Where neither a table nor a model is wanted, it may also be for several small ones.
    """

    clustering: Clustering
    first_row: int
    # Its labels from 0 to below `label_count` start here among the combined labels.
    first_label: int
    label_count: int
    # Those that were `Wanted`.
    table: Table | None = None
    model: Model | None = None


@dataclass(frozen=True)
class Wanted:
    """What a call needs of an algorithm: the labels, with or without a model, or else one further table."""

    table: str | None = None
    model: bool = False


def run_algorithm(
    algorithm: Algorithm[Any], data: Dataset, parameters: Any, wanted: Wanted, job: Job
) -> list[Part]:
    """Cluster each partition, and give the algorithm's advice if the result is degenerate."""
    job.phase("clustering")
    if len(data) == 0:
        return []
    if algorithm.takes_partitions:
        return [as_part(algorithm.cluster(data, parameters, job), wanted, job)]

    def solve(partition: int, rows: Dataset) -> Clustering:
        with job.brief(algorithm.brief_when_tiny and rows.is_tiny):
            return algorithm.cluster(rows, parameters, job)

    if data.starts is None or wanted.table or wanted.model:
        parts = each_partition(data, solve, wanted, job)
    else:
        groups = _groups(data, lambda: algorithm.small_rows(data, parameters, job), job)
        parts = _each_group(data, groups, solve, wanted, job)
    if algorithm.advice is not None and len(data) >= FEWEST_ROWS_FOR_NOTICE:
        with job.reserve(24 * len(data), "the labels"):
            labels = np.concatenate(
                [_shifted(_best_labels(part.clustering), part.first_label) for part in parts]
            )
            notice_if_degenerate(data, labels, algorithm.advice, job)
    return parts


def _best_labels(clustering: Clustering) -> Ints:
    """One label for each row, also where a row can be in several clusters."""
    if clustering.rows is None:
        return clustering.labels
    return clustering.labels[np.unique(clustering.rows, return_index=True)[1]]


def each_partition(
    data: Dataset, solve: Callable[[int, Dataset], Clustering], wanted: Wanted, job: Job
) -> list[Part]:
    """Call `solve` with each partition's number and rows."""
    count = min(len(data), 1) if data.starts is None else len(data.starts) - 1
    return _each_group(data, zip(range(count), repeat(1)), solve, wanted, job)


def _each_group(
    data: Dataset,
    groups: Iterable[tuple[int, int]],
    solve: Callable[[int, Dataset], Clustering],
    wanted: Wanted,
    job: Job,
) -> list[Part]:
    """A group is its first partition and its number of partitions."""
    parts, first_row, first_label = [], 0, 0
    for partition, count in groups:
        rows = data.partition(partition, count)
        with job.scope():
            clustering = solve(partition, rows)
        parts.append(as_part(clustering, wanted, job, first_row, first_label))
        first_row, first_label = first_row + len(rows), first_label + parts[-1].label_count
        job.check()
    return parts


def _groups(data: Dataset, small_rows: Callable[[], int], job: Job) -> Iterator[tuple[int, int]]:
    """Put small partitions that follow each other into groups. What is small depends on the memory that is left."""
    starts, first, row_values = data.bounds, 0, data.space.width + _ROW_VALUES
    while first < len(starts) - 1:
        count, most = 1, small_rows()
        if starts[first + 1] - starts[first] <= most:
            rows = min(_GROUP_VALUES, job.budget.free // (2 * _VALUE_BYTES)) // row_values
            sizes = np.diff(starts[first : starts.searchsorted(starts[first] + rows, "right")])
            count = max(int(np.append(sizes > most, True).argmax()), 1)
        yield first, count
        first += count


def as_part(
    clustering: Clustering, wanted: Wanted, job: Job, first_row: int = 0, first_label: int = 0
) -> Part:
    """Build what is wanted of a clustering, and charge it to the budget.

    The rest is dropped, since a table or a model that is yet to be built holds on to the algorithm's working memory.
    """
    table = model = None
    size = _PART_BYTES + len(clustering.labels)
    if wanted.table or wanted.model:
        with job.scope():
            table = clustering.tables[wanted.table]() if wanted.table else None
            model = clustering.model() if wanted.model and clustering.model else None
        size += _bytes_of([table, model])
    kept = Clustering(
        clustering.labels, clustering.kinds, clustering.measures, clustering.notes, clustering.rows
    )
    for values in (kept.labels, kept.kinds, kept.notes, kept.rows, *kept.measures.values()):
        size += 0 if values is None else _bytes_of(values)
    job.reserve(size, "the result")
    label_count = max(int(kept.labels[kept.labels.argmax()]) + 1, len(kept.notes or ()))
    return Part(kept, first_row, first_label, label_count, table, model)


def _bytes_of(value: object) -> int:
    """The memory of arrays and texts, in any nest of lists, mappings and table columns."""
    if isinstance(value, np.ndarray):
        return _ARRAY_BYTES + value.nbytes
    if isinstance(value, Mapping):
        return sys.getsizeof(value) + sum(map(_bytes_of, value.values()))
    if isinstance(value, list):
        return sys.getsizeof(value) + sum(map(_bytes_of, value))
    return sys.getsizeof(value) + (_bytes_of(vars(value)) if is_dataclass(value) else 0)


def kinds_of(clustering: Clustering) -> Bytes:
    """Return each row's kind, which for most algorithms is member or noise."""
    if clustering.kinds is not None:
        return clustering.kinds
    return (clustering.labels >= 0).view(np.uint8) * np.uint8(MEMBER)


def _shifted(labels: Ints, first: int) -> Ints:
    return np.where(labels >= 0, labels + first, -1)


def combine(parts: list[Part]) -> Clustering:
    """Return one clustering of all rows, with labels that differ across partitions, and always with kinds."""
    if not parts:
        return Clustering(np.empty(0, np.int64), np.empty(0, np.uint8))
    first = parts[0].clustering
    if len(parts) == 1:
        return replace(first, kinds=kinds_of(first))
    answers = [part.clustering for part in parts]
    rows = [part.clustering.rows + part.first_row for part in parts if part.clustering.rows is not None]
    return Clustering(
        np.concatenate([_shifted(part.clustering.labels, part.first_label) for part in parts]),
        np.concatenate([kinds_of(answer) for answer in answers]),
        {name: np.concatenate([answer.measures[name] for answer in answers]) for name in first.measures},
        None if first.notes is None else [note for answer in answers for note in answer.notes or ()],
        np.concatenate(rows) if rows else None,
    )
