"""Rows with a NULL, NaN, infinite or empty value."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.reading.features import RowName
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.arrays import Floats, Mask
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import NullValue

_BLOCK_VALUES = 1 << 20


class Gaps:
    """Finds such rows, in one array or chunk by chunk, and reports them as the `missing` argument asks."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._columns: dict[str, None] = {}
        self._count = 0
        self._zero_vectors = 0

    def usable(
        self, features: NDArray[Any], weights: Floats | None, times: Floats | None, row_name: RowName
    ) -> Mask:
        reader = self._reader
        usable = np.ones(len(features), np.bool_)
        for column, values in ((reader.weight, weights), (reader.time, times)):
            if column and values is not None:
                self._exclude(usable, ~np.isfinite(values), 0, [column.name], row_name)
        if reader.features is None:
            return usable
        if features.shape[1] == 0:
            self._exclude(usable, np.ones_like(usable), 0, [reader.features.columns[0].name], row_name)
            return usable
        step = _BLOCK_VALUES // features.shape[1]
        for start in range(0, len(features), step):
            block = features[start : start + step]
            finite = np.isfinite(block)
            if not finite.all():
                bad: Mask = ~np.logical_and.reduce(finite, axis=1)
                axes = np.flatnonzero(
                    ~finite[bad.argmax()] if reader.missing == "error" else ~finite.all(axis=0)
                )
                names = [reader.features.column_of(axis).name for axis in axes.tolist()]
                self._exclude(usable, bad, start, names, row_name)
            if reader.metric is Metric.cosine and not reader.standardize:
                self.exclude_zero_vectors(usable, block, start, row_name)
            reader.call.job.check()
        return usable

    def exclude_zero_vectors(self, usable: Mask, block: NDArray[Any], start: int, row_name: RowName) -> None:
        assert self._reader.features is not None
        zero: Mask = ~np.logical_or.reduce(block, axis=1)
        self._zero_vectors += int(np.count_nonzero(zero))
        self._exclude(
            usable, zero, start, [column.name for column in self._reader.features.columns], row_name, True
        )

    def _exclude(
        self, usable: Mask, bad: Mask, start: int, names: list[str], row_name: RowName, zero: bool = False
    ) -> None:
        if not bad.any():
            return
        if self._reader.missing == "error":
            what = "a zero vector, which has no cosine distance," if zero else "a missing value"
            raise NullValue(
                f'column "{names[0]}" has {what} in the {row_name(start + int(bad.argmax()))}',
                hint="Use missing => 'skip' to leave such rows out.",
            )
        self._columns |= dict.fromkeys(names)
        rows = usable[start : start + len(bad)]
        self._count += int(np.count_nonzero(rows & bad))
        rows &= ~bad

    def warn(self) -> None:
        if self._count:
            rows = "1 row" if self._count == 1 else f"{self._count} rows"
            columns = ", ".join(f'"{name}"' for name in self._columns)
            zeros = (
                f" A zero vector has no cosine distance; {self._zero_vectors} were found."
                if self._zero_vectors
                else ""
            )
            self._reader.call.job.warn(
                f"skipped {rows} with a missing value in {columns}",
                detail=f"NULL, NaN, infinite and empty values are missing.{zeros}",
                hint="Such rows are returned with kind 'skipped'.",
            )
