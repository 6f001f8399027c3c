"""Rows, as they are read, prepared, spilled to disk and sent to other servers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgclust_engine.common.contract import SKIPPED
from pgclust_engine.kernels.arrays import Floats, Ints, Mask
from pgclust_engine.kernels.sorting import stable_order, take, take_in_place
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.runtime.job import Job

# How rows are packed into bytes: a NumPy record type with a field for each column.
Layout = np.dtype[np.void]

# The columns that rows may have beside "id" and "features". A partition is its number among the source's groups.
WEIGHT, TIME, PARTITION = "weight", "time", "partition"
# Rows that have only their label, which is -1 for none, and their kind.
LABELLED: Layout = np.dtype([("id", "<i8"), ("label", "<i8"), ("kind", "u1")])


@dataclass
class Rows:
    """Columns of equal length, by name. "id" is always there, and "features" is a matrix with a row for each id.

    A missing value is not finite. Until a row tells how long an array is, the features have no columns.
    """

    columns: dict[str, NDArray[Any]]
    # Where ids are the ranks of keys.
    keys: Keys | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __setitem__(self, name: str, values: NDArray[Any]) -> None:
        self.columns[name] = values

    @property
    def ids(self) -> Ints:
        return self["id"]

    @property
    def features(self) -> NDArray[Any]:
        return self["features"]

    @property
    def dims(self) -> int:
        return int(self.features.shape[1])

    @property
    def weights(self) -> Floats | None:
        return self.columns.get(WEIGHT)

    @property
    def times(self) -> Floats | None:
        """Microseconds since 2000."""
        return self.columns.get(TIME)

    @property
    def partitions(self) -> Ints:
        return self[PARTITION] if PARTITION in self.columns else np.zeros(len(self), np.int64)

    @property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self.columns.values())

    @property
    def layout(self) -> Layout:
        return np.dtype([(name, values.dtype, values.shape[1:]) for name, values in self.columns.items()])

    def name(self, row_id: int) -> str:
        """Describe a row for a message, as 'id 7' or 'key "a"'."""
        return f"id {row_id}" if self.keys is None else f'key "{self.keys.text(row_id)}"'

    def space(self, metric: Metric, time_eps: float = math.inf) -> Space:
        """Return the rows as a neighbour search takes them."""
        return Space(self.features, metric, self.times if time_eps < math.inf else None, time_eps)

    def partition_starts(self) -> Ints:
        """Return where each partition starts, and last the number of rows, for rows in partition order."""
        codes = self.columns.get(PARTITION, np.empty(0))
        return np.concatenate([[0], np.flatnonzero(codes[1:] != codes[:-1]) + 1, [len(self)]])

    def select(self, chosen: Mask | Ints | slice) -> "Rows":
        """Return some rows of a batch. Those of a slice share their memory with these."""
        if isinstance(chosen, slice):
            return Rows({name: values[chosen] for name, values in self.columns.items()}, self.keys)
        rows = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Rows({name: values.take(rows, 0) for name, values in self.columns.items()}, self.keys)

    def reorder(self, order: Ints, job: Job) -> None:
        """Keep only the rows in `order`, which are distinct. Unlike `select`, it suits any number of rows."""
        for name, values in self.columns.items():
            self[name] = (take_in_place if name == "features" else take)(values, order, job)

    def sorted_by(self, name: str, job: Job) -> "Rows":
        """Return the rows in the order of a column, if they have it. Ties keep their order."""
        values = self.columns.get(name)
        if values is None or (values[1:] >= values[:-1]).all():
            return self
        order = stable_order(values, job)
        return Rows({name: take(values, order, job) for name, values in self.columns.items()}, self.keys)

    def widened(self, dims: int) -> "Rows":
        """Give rows whose features have no columns yet `dims` missing ones."""
        if self.dims:
            return self
        missing = np.full((len(self), dims), math.nan, self.features.dtype)
        return Rows(self.columns | {"features": missing}, self.keys)

    def pack(self) -> NDArray[np.void]:
        """Return the rows as records, whose bytes `unpack` reads."""
        records = np.empty(len(self), self.layout)
        for name, values in self.columns.items():
            records[name] = values
        return records


def unpack(data: bytes | memoryview, layout: Layout) -> Rows:
    """Read packed rows into new arrays."""
    records = np.frombuffer(data, layout)
    return Rows({name: records[name].copy() for name in layout.names or ()})


def concatenate(batches: Sequence[Rows]) -> Rows:
    """Join at least one batch. Their keys must follow one another."""
    first = batches[0]
    joined = Rows({name: np.concatenate([rows[name] for rows in batches]) for name in first.columns})
    for rows in batches:
        if rows.keys is not None:
            joined.keys = joined.keys or Keys(rows.keys.starts[0])
            joined.keys.extend(rows.keys)
    return joined


def in_slices(rows: Rows, job: Job) -> Iterator[Rows]:
    """Yield rows in memory as batches that share that memory."""
    return map(rows.select, job.slices(len(rows), rows.dims))


def runs_of(values: Ints, job: Job) -> Iterator[tuple[int, Ints]]:
    """Yield each distinct value, from the least, with the positions that hold it. No value is negative."""
    order = stable_order(values, job)
    starts = np.flatnonzero(np.diff(values[order], prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(values)]):
        yield int(values[order[start]]), order[start:end]


def labelled_rows(
    ids: Ints, labels: ArrayLike = -1, kinds: ArrayLike = SKIPPED, **measures: ArrayLike
) -> Rows:
    """Make rows of the layout `LABELLED`, with any further float columns. By default they are skipped rows."""
    columns: dict[str, NDArray[Any]] = {"id": ids, "label": np.full(len(ids), labels, np.int64)}
    columns["kind"] = np.full(len(ids), kinds, np.uint8)
    return Rows(columns | {name: np.full(len(ids), values, np.float64) for name, values in measures.items()})
