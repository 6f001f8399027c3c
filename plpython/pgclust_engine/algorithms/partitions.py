"""Running an algorithm on each partition, and putting the answers together."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgclust_engine.algorithms.base import MEMBER, Algorithm, Clustering, Dataset
from pgclust_engine.kernels.arrays import Bytes, Ints
from pgclust_engine.kernels.job import Job


@dataclass(frozen=True)
class Part:
    """One call of an algorithm: for one partition, or for all where the algorithm takes partitions."""

    partition: int
    clustering: Clustering
    first_row: int
    # Its labels from 0 to below `label_count` start here among the combined labels.
    first_label: int
    label_count: int


def run_algorithm(algorithm: Algorithm[Any], data: Dataset, parameters: Any, job: Job) -> list[Part]:
    if len(data) == 0:
        return []
    if algorithm.takes_partitions:
        whole = algorithm.cluster(data, parameters, job)
        return [Part(0, whole, 0, 0, int(whole.labels.max()) + 1)]
    return each_partition(data, job, lambda _, rows: algorithm.cluster(rows, parameters, job))


def each_partition(data: Dataset, job: Job, solve: Callable[[int, Dataset], Clustering]) -> list[Part]:
    parts, first_label = [], 0
    for partition, first_row in enumerate(data.bounds[:-1].tolist() if len(data) else []):
        with job.scope():
            clustering = solve(partition, data.partition(partition))
        job.reserve(len(clustering.labels) * (9 + 8 * len(clustering.measures)) + 1024, "the labels")
        label_count = max(int(clustering.labels.max()) + 1, len(clustering.notes or ()))
        parts.append(Part(partition, clustering, first_row, first_label, label_count))
        first_label += label_count
        job.check()
    return parts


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
