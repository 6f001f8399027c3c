"""What the pipeline asks of a source, and reading all of its rows into memory."""

import math
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.rounding import RoundingWatch
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.pipeline.schema import Group, Schema, require_distinct
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job

# Each row may be a cluster of its own, and a cluster's number is an SQL integer.
MAX_ROWS = 2**31 - 1
# The column of lines and polygons, as well-known binary.
SHAPE = "shape"


class RowSource(Protocol):
    """One reading of a source. What it knows grows as the batches are read."""

    # The share of the rows that has been read, where known.
    done: float | None
    # Whether the batches ended early, at a line or a polygon among points.
    met_shapes: bool
    rounding: RoundingWatch

    @property
    def schema(self) -> Schema: ...

    def batches(self) -> Generator[Rows, None, None]:
        """Yield at least one batch, of rows that are in range. Their ids are in any order; ranks of keys ascend."""

    def groups(self, column: str) -> list[Group]:
        """Return the group that each number in a column stands for. Without that column there is one, empty."""

    def expressions(self) -> tuple[str, ...]:
        """Return each feature as an SQL expression over the source's columns."""


class _GrowingArray:
    """An array that grows where it is, so that the rows are never held twice."""

    def __init__(self, like: NDArray[Any], expected_rows: int) -> None:
        # Memory that is taken at once comes in huge pages, and costs nothing until it is touched.
        self._array = np.empty((expected_rows, *like.shape[1:]), like.dtype)
        self._count = 0

    def append(self, values: NDArray[Any]) -> None:
        end = self._count + len(values)
        if self._array.shape[1:] != values.shape[1:]:
            # The rows so far were all NULL, and gave no length.
            self._array = np.full((self._count, *values.shape[1:]), math.nan, values.dtype)
        if end > len(self._array):
            self._array.resize((end, *values.shape[1:]), refcheck=False)
        self._array[self._count : end] = values
        self._count = end

    def finish(self) -> NDArray[Any]:
        self._array.resize((self._count, *self._array.shape[1:]), refcheck=False)
        return self._array


def read_rows(
    source: RowSource, job: Job, working_memory: Callable[[int], float] | None = None
) -> Rows | None:
    """Read all rows into memory, in id order. None if the source meets a shape, or the rows are too many.

    `working_memory(count)` is what clustering so many rows takes beside them. Without it, too many are an error.
    """
    job.phase("reading")
    held = job.budget.held
    with closing(source.batches()) as batches:
        rows = _collect(batches, source, job, working_memory)
    if rows is None or source.met_shapes:
        job.budget.held = held
        return None
    if not (rows.ids[1:] >= rows.ids[:-1]).all():
        job.phase("sorting")
        with job.reserve(24 * len(rows), "sorting the rows"):
            ids, order = stable_sort(rows.columns.pop("id"), job)
            rows.reorder(order, job)
            rows["id"] = ids
    require_distinct(rows.ids, source.schema)
    return rows


def _collect(
    batches: Iterator[Rows], source: RowSource, job: Job, working_memory: Callable[[int], float] | None
) -> Rows | None:
    columns: dict[str, _GrowingArray] = {}
    keys, count, array_bytes = Keys(), 0, 0
    for batch in batches:
        count += len(batch)
        # All rows so far, as they grow wider once one tells the length of an array.
        need = count * batch.layout.itemsize - array_bytes
        texts = _text_bytes(batch)
        # A table that is far too large shows it at once. Its later pages may be somewhat emptier.
        coming = max(int(0.8 * count / (source.done or 1)) - count, 0)
        if working_memory:
            more = need + texts + coming * batch.layout.itemsize + working_memory(count + coming)
            if more > job.budget.free:
                return None
        if count > MAX_ROWS:
            raise LimitExceeded(
                f"the source has more than the limit of {MAX_ROWS} rows in memory",
                hint="Fit a model on a sample, and label all rows with cluster_predict.",
            )
        if need > job.budget.free and source.done:
            job.budget.require((array_bytes + need) / source.done - array_bytes, "the rows")
        job.reserve(need + texts, "the rows")
        array_bytes += need
        if not columns:
            expected = int(1.01 * count / source.done) if source.done else 0
            expected = min(expected, job.budget.free // batch.layout.itemsize)
            columns = {name: _GrowingArray(values, expected) for name, values in batch.columns.items()}
        for name, values in batch.columns.items():
            columns[name].append(values)
        if batch.keys is not None:
            keys.extend(batch.keys)
    return Rows({name: array.finish() for name, array in columns.items()}, keys or None)


def _text_bytes(batch: Rows) -> int:
    keys = sum(map(sys.getsizeof, batch.keys.lists)) if batch.keys else 0
    return keys + sum(map(sys.getsizeof, batch.columns.get(SHAPE, ())))
