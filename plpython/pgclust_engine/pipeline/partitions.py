"""Running an algorithm on each partition, and putting the answers together."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy as np

from pgclust_engine.common.contract import MEMBER, Algorithm, Clustering, Dataset, Model, Table
from pgclust_engine.common.diagnostics.flags import notice_if_degenerate
from pgclust_engine.kernels.arrays import Bytes, Ints
from pgclust_engine.runtime.job import Job

# What Python and NumPy take beside the values.
_PART_BYTES, _ARRAY_BYTES = 512, 256


@dataclass(frozen=True)
class Part:
    """The answer of one call of an algorithm: for one partition, or for all where the algorithm takes partitions."""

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
    parts = each_partition(data, lambda _, rows: algorithm.cluster(rows, parameters, job), wanted, job)
    if algorithm.advice is not None:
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
    parts, first_label = [], 0
    for partition, first_row in enumerate(data.bounds[:-1].tolist() if len(data) else []):
        with job.scope():
            clustering = solve(partition, data.partition(partition))
        parts.append(as_part(clustering, wanted, job, first_row, first_label))
        first_label += parts[-1].label_count
        job.check()
    return parts


def as_part(
    clustering: Clustering, wanted: Wanted, job: Job, first_row: int = 0, first_label: int = 0
) -> Part:
    """Build what is wanted of a clustering, and charge it to the budget.

    The rest is dropped, since a table or a model that is yet to be built holds on to the algorithm's working memory.
    """
    with job.scope():
        table = clustering.tables[wanted.table]() if wanted.table else None
        model = clustering.model() if wanted.model and clustering.model else None
    kept = replace(clustering, tables={}, model=None)
    array_bytes = _bytes_of([*vars(kept).values(), table, model])
    job.reserve(_PART_BYTES + len(kept.labels) + array_bytes, "the result")
    label_count = max(int(kept.labels.max()) + 1, len(kept.notes or ()))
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
