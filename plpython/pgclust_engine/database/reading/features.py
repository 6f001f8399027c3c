"""The kinds of feature column: what to read for each, and how its bytes become a matrix with NaN for NULL."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.backend import codec as packed
from pgclust_engine.common.precision import FLOAT4_PRECISION, FLOAT8_PRECISION
from pgclust_engine.database.catalog import INTEGER_TYPES, Column
from pgclust_engine.database.reading.pages import Batch, Field
from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded, RaggedArray

MAX_DIMS = 4096

# Names a row of the batch for a message, such as "row with id 7".
RowName = Callable[[int], str]

_PRECISIONS = dict.fromkeys(INTEGER_TYPES, 0.0) | dict.fromkeys(
    ("float4", "vector", "halfvec"), FLOAT4_PRECISION
)


class Features(ABC):
    # Whether every row is small, so that a range of pages is a bounded batch.
    fixed_width = True

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.dims: int | None = None
        self.dtype: type[np.float64] | type[np.float32] = np.float64

    @abstractmethod
    def fields(self) -> list[Field]: ...

    @abstractmethod
    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        """One row per row of the batch. It has no columns as long as `dims` is unknown."""

    def names(self) -> tuple[str, ...]:
        """Each dimension as an SQL expression over the source's columns."""
        return tuple(self.dimension(axis) for axis in range(self.dims or 0))

    @abstractmethod
    def dimension(self, axis: int, alias: str = "") -> str: ...

    def precision(self, dims: int) -> Floats:
        """For each dimension, the relative step by which its type rounds. Whole numbers are exact."""
        return np.array(
            [_PRECISIONS.get(self.column_of(axis).type, FLOAT8_PRECISION) for axis in range(dims)]
        )

    def column_of(self, axis: int) -> Column:
        return self.columns[min(axis, len(self.columns) - 1)]

    def reference(self, axis: int, alias: str) -> str:
        return self.column_of(axis).sql(alias).removeprefix(".")


class Scalars(Features):
    """Any numeric columns."""

    def __init__(self, columns: list[Column]) -> None:
        super().__init__(columns)
        self.dims = len(columns)

    def dimension(self, axis: int, alias: str = "") -> str:
        return self.reference(axis, alias)

    def fields(self) -> list[Field]:
        return [
            Field(f"x{axis}", self.dimension(axis, "s"), "pg_catalog.float8")
            for axis in range(self.dims or 0)
        ]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        matrix = np.empty((batch["count"], self.dims or 0))
        for axis in range(matrix.shape[1]):
            matrix[:, axis] = packed.unpack(batch[f"x{axis}"], np.float64, math.nan)
        return matrix


class NativePoints(Scalars):
    """A column of type point."""

    def __init__(self, column: Column) -> None:
        super().__init__([column])
        self.dims = 2

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{self.reference(axis, alias)}[{axis}]"


class Vectors(Features):
    """One column whose rows each arrive as a header and equally wide numbers."""

    fixed_width = False
    header: int
    element: str

    def __init__(self, column: Column) -> None:
        super().__init__([column])
        self.column = column
        self.dtype = np.float64 if np.dtype(self.element).itemsize == 8 else np.float32

    @abstractmethod
    def length(self) -> str:
        """SQL for the number of elements; negative if the value is no flat list of numbers."""

    @abstractmethod
    def encoded(self) -> str: ...

    def not_flat(self, row: str) -> Exception:
        return RaggedArray(f'column "{self.column.name}" holds an array of several dimensions in the {row}')

    def fields(self) -> list[Field]:
        fits = f"pgclust.is_between({self.length()}, 1, {MAX_DIMS})"
        return [
            Field("length", self.length(), "pg_catalog.int4"),
            Field("vector", f"CASE WHEN {fits} THEN {self.encoded()} END", "pg_catalog.bytea", self._joined),
        ]

    def _joined(self, expression: str) -> str:
        """SQL that aggregates the rows. One that is longer than the first is an error, and must not swell the batch."""
        dims = self.dims or MAX_DIMS
        # An array may have a bitmap of NULLs.
        most = self.header + dims * np.dtype(self.element).itemsize + dims // 8 + 16
        fits = f"pg_catalog.octet_length({expression}) OPERATOR(pg_catalog.<=) {most}"
        return f"pg_catalog.string_agg({expression}, '') FILTER (WHERE {fits})"

    def rows(self, raw: bytes, count: int, layout: np.dtype[np.void]) -> NDArray[Any]:
        """The numbers of `count` rows."""
        return np.frombuffer(raw, layout)["values"]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        lengths, name = packed.unpack(batch["length"], np.int32, 0), self.column.name
        if lengths.min() < 0:
            raise self.not_flat(row_name(int(lengths.argmin())))
        if lengths.max() > MAX_DIMS:
            raise LimitExceeded(
                f'column "{name}" has {lengths.max()} dimensions, more than the limit of {MAX_DIMS}'
            )
        present = lengths > 0
        if not present.any():
            return np.full((len(lengths), self.dims or 0), math.nan, self.dtype)
        self.dims = self.dims or int(lengths[present.argmax()])
        if (odd := present & (lengths != self.dims)).any():
            raise RaggedArray(
                f'column "{name}" has rows of different lengths',
                detail=f"The {row_name(int(odd.argmax()))} has {lengths[odd.argmax()]} elements, "
                f"and an earlier row has {self.dims}.",
            )
        layout = np.dtype([("header", f"V{self.header}"), ("values", self.element, (self.dims,))])
        matrix = np.full((len(lengths), self.dims), math.nan, self.dtype)
        count = int(np.count_nonzero(present))
        matrix[slice(None) if present.all() else present] = self.rows(batch["vector"], count, layout)
        return matrix


class Arrays(Vectors):
    header = packed.HEADER.size

    def __init__(self, column: Column) -> None:
        self.element = "=f4" if column.type == "float4" else "=f8"
        super().__init__(column)

    def dimension(self, axis: int, alias: str = "") -> str:
        # A slice starts at 1, wherever the array does.
        return f"({self.reference(axis, alias)}[:])[{axis + 1}]"

    def length(self) -> str:
        return f"pgclust.flat_length({self.column.sql()})"

    def encoded(self) -> str:
        element = "pg_catalog.float4" if self.dtype is np.float32 else "pg_catalog.float8"
        return f"pgclust.bytes(pg_catalog.array_replace({self.column.sql()}::{element}[], NULL, 'NaN'::{element}))"

    def rows(self, raw: bytes, count: int, layout: np.dtype[np.void]) -> NDArray[Any]:
        if len(raw) == count * layout.itemsize:
            return super().rows(raw, count, layout)
        # An array that once held a NULL keeps its bitmap of NULLs, and so has its numbers further on.
        size, pieces, end = layout["values"].itemsize, [], 0
        for _ in range(count):
            start = end + packed.data_offset(raw, end)
            pieces.append(raw[start : (end := start + size)])
        return np.frombuffer(b"".join(pieces), layout["values"])


class Embeddings(Vectors):
    """pgvector's vector and halfvec."""

    header = 4

    def __init__(self, column: Column) -> None:
        self.element = ">f2" if column.type == "halfvec" else ">f4"
        super().__init__(column)

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"({self.reference(axis, alias)}::real[])[{axis + 1}]"

    def _value(self) -> str:
        return f"{self.column.sql()}::{self.column.schema}.{self.column.type}"

    def length(self) -> str:
        return f"{self.column.schema}.vector_dims({self._value()})"

    def encoded(self) -> str:
        return f"{self.column.schema}.{self.column.type}_send({self._value()})"


class Cubes(Vectors):
    header = 4
    element = ">f8"

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{self.column.schema}.cube_ll_coord({self.reference(axis, alias)}, {axis + 1})"

    def _call(self, function: str) -> str:
        return f"{self.column.schema}.{function}({self.column.sql()}::{self.column.schema}.cube)"

    def length(self) -> str:
        return f"CASE WHEN NOT {self._call('cube_is_point')} THEN -1 ELSE {self._call('cube_dim')} END"

    def encoded(self) -> str:
        # A point may be stored with both its corners.
        size = f"pg_catalog.int4pl(4, pg_catalog.int4mul(8, {self._call('cube_dim')}))"
        return f"pg_catalog.substr({self._call('cube_send')}, 1, {size})"

    def not_flat(self, row: str) -> Exception:
        return InvalidParameter(f'column "{self.column.name}" holds a cube that is not a point in the {row}')
