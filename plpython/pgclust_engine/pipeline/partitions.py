"""Running an algorithm on each partition, and putting the answers together."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from pgclust_engine.common.contract import MEMBER, Algorithm, Clustering, Dataset
from pgclust_engine.common.diagnostics.flags import notice_if_degenerate
from pgclust_engine.kernels.arrays import Bytes, Ints
from pgclust_engine.runtime.job import Job

T = TypeVar("T")

# What Python and NumPy take beside the values.
_PART_BYTES, _ARRAY_BYTES = 512, 256


@dataclass(frozen=True)
class Part:
    """One call of an algorithm: for one partition, or for all where the algorithm takes partitions."""

    partition: int
    clustering: Clustering
    first_row: int
    # Its labels from 0 to below `label_count` start here among the combined labels.
    first_label: int
    label_count: int


@dataclass(frozen=True)
class Wanted:
    """What a call will ask of its result beside the labels."""

    table: str | None = None
    model: bool = False


def run_algorithm(
    algorithm: Algorithm[Any], data: Dataset, parameters: Any, job: Job, wanted: Wanted
) -> list[Part]:
    if len(data) == 0:
        return []
    if algorithm.takes_partitions:
        whole = algorithm.cluster(data, parameters, job)
        whole = _finished(whole, wanted, job) if wanted.model else whole
        return [Part(0, whole, 0, 0, int(whole.labels.max()) + 1)]
    parts = each_partition(data, job, lambda _, rows: algorithm.cluster(rows, parameters, job), wanted)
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
    data: Dataset, job: Job, solve: Callable[[int, Dataset], Clustering], wanted: Wanted
) -> list[Part]:
    parts, first_label = [], 0
    for partition, first_row in enumerate(data.bounds[:-1].tolist() if len(data) else []):
        with job.scope():
            clustering = solve(partition, data.partition(partition))
        clustering = _finished(clustering, wanted, job)
        label_count = max(int(clustering.labels.max()) + 1, len(clustering.notes or ()))
        parts.append(Part(partition, clustering, first_row, first_label, label_count))
        first_label += label_count
        job.check()
    return parts


def _finished(clustering: Clustering, wanted: Wanted, job: Job) -> Clustering:
    """The clustering with only what is wanted, built and charged to the budget.

    A table or a model that is yet to be built holds on to all of the algorithm's working memory.
    """
    with job.scope():
        tables = {name: build() for name, build in clustering.tables.items() if name == wanted.table}
        model = clustering.model() if wanted.model and clustering.model else None
    held = [clustering.labels, clustering.kinds, clustering.measures, clustering.notes, clustering.rows]
    job.reserve(_PART_BYTES + len(clustering.labels) + _bytes_of([*held, tables, model]), "the result")
    return replace(
        clustering,
        tables={name: partial(_same, table) for name, table in tables.items()},
        model=None if model is None else partial(_same, model),
    )


def _same(value: T) -> T:
    return value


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
    if clustering.kinds is not None:
        return clustering.kinds
    return (clustering.labels >= 0).view(np.uint8) * np.uint8(MEMBER)


def _shifted(labels: Ints, first: int) -> Ints:
    return np.where(labels >= 0, labels + first, -1)


def combine(parts: list[Part]) -> Clustering:
    """One clustering of all rows, with labels that differ across partitions, and always with kinds."""
    if not parts:
        return Clustering(np.empty(0, np.int64), np.empty(0, np.uint8))
    first = parts[0].clustering
    if len(parts) == 1:
        return Clustering(first.labels, kinds_of(first), first.measures, first.notes, first.rows)
    answers = [part.clustering for part in parts]
    rows = [part.clustering.rows + part.first_row for part in parts if part.clustering.rows is not None]
    return Clustering(
        np.concatenate([_shifted(part.clustering.labels, part.first_label) for part in parts]),
        np.concatenate([kinds_of(answer) for answer in answers]),
        {name: np.concatenate([answer.measures[name] for answer in answers]) for name in first.measures},
        None if first.notes is None else [note for answer in answers for note in answer.notes or ()],
        np.concatenate(rows) if rows else None,
    )
