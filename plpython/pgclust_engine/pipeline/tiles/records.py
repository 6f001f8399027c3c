"""Rows as NumPy records, which go to disk and to other servers as plain bytes."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

Records = NDArray[np.void]

# A row's final place: its component or label (-1 for none), and its kind.
LABEL = np.dtype([("id", "<i8"), ("label", "<i8"), ("kind", "u1")])


def record_type(dims: int, optional: Iterable[str]) -> np.dtype[np.void]:
    """`optional` names some of partition, time and weight."""
    further = [(name, "<i8" if name == "partition" else "<f8") for name in optional]
    return np.dtype([("id", "<i8"), ("features", "<f8", (dims,)), *further])


def records(dtype: np.dtype[np.void], count: int, /, **columns: Any) -> Records:
    """Columns that the type lacks, or that are None, are left out."""
    built = np.zeros(count, dtype)
    for name, values in columns.items():
        if values is not None and name in (dtype.names or ()):
            built[name] = values
    return built


def column(rows: Records, name: str) -> NDArray[Any] | None:
    """A copy that kernels can take, if the rows have the column."""
    return np.array(rows[name], order="C") if name in (rows.dtype.names or ()) else None


def ids_of(rows: Records) -> Ints:
    return np.array(rows["id"])


def weights_of(rows: Records) -> Floats | None:
    return column(rows, "weight")


def partitions_of(rows: Records) -> Ints:
    partition = column(rows, "partition")
    return np.zeros(len(rows), np.int64) if partition is None else partition


def space_of(rows: Records, metric: Metric, time_eps: float) -> Space:
    times = column(rows, "time") if time_eps < math.inf else None
    return Space(np.array(rows["features"], order="C"), metric, times, time_eps)


def select(rows: Records, chosen: NDArray[np.bool_] | Ints) -> Records:
    # Indexing with brackets copies a record field by field.
    return rows.compress(chosen) if chosen.dtype == np.bool_ else rows.take(chosen)


def joined(pieces: Iterable[Records], dtype: np.dtype[np.void]) -> Records:
    return np.concatenate([np.empty(0, np.uint8), *(piece.view(np.uint8) for piece in pieces)]).view(dtype)


def sorted_by(rows: Records, name: str, job: Job) -> Records:
    keys = column(rows, name)
    if keys is None or (keys[1:] >= keys[:-1]).all():
        return rows
    return take(rows, stable_order(keys, job), job)


def in_pieces(blocks: Iterable[Records], size: int) -> Iterator[Records]:
    """The same rows, in pieces of exactly `size` but for the last."""
    waiting: list[Records] = []
    count = 0
    for block in blocks:
        waiting.append(block)
        count += len(block)
        if count >= size:
            rows = joined(waiting, block.dtype)
            whole = count - count % size
            waiting, count = [rows[whole:].copy()], count - whole
            yield from (rows[start : start + size] for start in range(0, whole, size))
    if count:
        yield joined(waiting, waiting[0].dtype)


def partition_starts(partition: Ints) -> Ints:
    """Where each run of one partition starts, and last the number of rows."""
    return np.concatenate([[0], np.flatnonzero(partition[1:] != partition[:-1]) + 1, [len(partition)]])
