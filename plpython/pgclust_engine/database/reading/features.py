"""The kinds of feature column: what to read for each, and how it becomes a matrix with NaN for NULL."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.catalog import Column
from pgclust_engine.database.session import Batch, Field, Form
from pgclust_engine.database.source import Source
from pgclust_engine.pipeline.schema import MAX_DIMS
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded, RaggedArray

# Names a row of a batch by its position, for a message such as "... in the row with id 7".
RowName = Callable[[int], str]

# The most numbers in a vector that counts as small.
_SHORT_VECTOR = 16


class Features(ABC):
    """Reads feature columns. It remembers what the rows so far have told, such as the length of an array."""

    # Whether every row is small, so that a range of pages is a bounded batch.
    fixed_width = True

    def __init__(self, columns: list[Column], dims: int | None = None) -> None:
        self.columns, self.dims = columns, dims
        self.srid: int | None = None

    @abstractmethod
    def fields(self) -> list[Field]:
        """Return what to read from the source as `s`."""

    @abstractmethod
    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        """Return a new matrix with a row for each of the batch. It has no columns as long as `dims` is unknown."""

    @abstractmethod
    def dimension(self, axis: int, alias: str = "") -> str:
        """Return SQL for one feature."""

    def reference(self, axis: int, alias: str) -> str:
        """Return SQL for the column that holds a feature."""
        return self._holder(axis).sql(alias).removeprefix(".")

    def _holder(self, axis: int) -> Column:
        return self.columns[min(axis, len(self.columns) - 1)]


class Scalars(Features):
    """Any number of numeric columns, or none."""

    def __init__(self, columns: list[Column]) -> None:
        super().__init__(columns, len(columns))

    def dimension(self, axis: int, alias: str = "") -> str:
        return self.reference(axis, alias)

    def fields(self) -> list[Field]:
        return [
            Field(f"x{axis}", self.dimension(axis, "s"), "pg_catalog.float8", column=self._holder(axis).name)
            for axis in range(self.dims or 0)
        ]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        matrix = np.empty((batch.count, self.dims or 0))
        for axis in range(matrix.shape[1]):
            matrix[:, axis] = batch[f"x{axis}"]
        return matrix


class NativePoints(Scalars):
    """A column of type point."""

    def __init__(self, column: Column) -> None:
        super().__init__([column])
        self.dims = 2

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{self.reference(axis, alias)}[{axis}]"


class Vectors(Features):
    """One column with a list of numbers in each row."""

    fixed_width = False

    def __init__(self, column: Column, element: str) -> None:
        super().__init__([column])
        self.column, self._element = column, element
        self._dtype = np.float64 if np.dtype(element).itemsize == 8 else np.float32

    @abstractmethod
    def length(self) -> str:
        """Return SQL for the number of elements; negative if the value is no flat list of numbers."""

    @abstractmethod
    def _vector(self) -> Field:
        """The numbers: by default as bytes, after a header of four."""

    def _numbers(self, vectors: Any, count: int, dims: int) -> NDArray[Any]:
        return np.frombuffer(vectors, [("header", "V4"), ("values", self._element, (dims,))])["values"]

    def _not_flat(self, row: str) -> Exception:
        return RaggedArray(f'column "{self.column.name}" holds an array of several dimensions in the {row}')

    def look_ahead(self, table: Source) -> None:
        """If a table's first vector is short, take every row to be small. A longer one is an error, and is not read."""
        length = self.length()
        first = f"SELECT {length} AS dims FROM {table.sql} s WHERE {length} OPERATOR(pg_catalog.>) 0 LIMIT 1"
        dims = self.dims or next((row["dims"] for row in table.query(first)), None)
        if dims is not None and dims <= _SHORT_VECTOR:
            self.dims, self.fixed_width = dims, True

    def fields(self) -> list[Field]:
        length, vector, most = self.length(), self._vector(), self.dims if self.fixed_width else MAX_DIMS
        fits = f"{length} OPERATOR(pg_catalog.>) 0 AND {length} OPERATOR(pg_catalog.<=) {most}"
        guarded = vector._replace(expression=f"CASE WHEN {fits} THEN {vector.expression} END")
        return [
            field._replace(column=self.column.name)
            for field in (Field("length", length, "pg_catalog.int4"), guarded)
        ]

    def decode(self, batch: Batch, row_name: RowName) -> NDArray[Any]:
        lengths, name = batch["length"], self.column.name
        if lengths.min() < 0:
            raise self._not_flat(row_name(int(lengths.argmin())))
        if lengths.max() > MAX_DIMS:
            raise LimitExceeded(
                f'column "{name}" has {lengths.max()} dimensions, more than the limit of {MAX_DIMS}'
            )
        present = lengths > 0
        if not present.any():
            return np.full((len(lengths), self.dims or 0), math.nan, self._dtype)
        self.dims = self.dims or int(lengths[present.argmax()])
        if (odd := present & (lengths != self.dims)).any():
            raise RaggedArray(
                f'column "{name}" has rows of different lengths',
                detail=f"The {row_name(int(odd.argmax()))} has {lengths[odd.argmax()]} elements, "
                f"and an earlier row has {self.dims}.",
            )
        matrix = np.full((len(lengths), self.dims), math.nan, self._dtype)
        numbers = self._numbers(batch["vector"], int(np.count_nonzero(present)), self.dims)
        matrix[slice(None) if present.all() else present] = numbers
        return matrix


class Arrays(Vectors):
    """A numeric array."""

    def __init__(self, column: Column) -> None:
        super().__init__(column, "f4" if column.type == "float4" else "f8")

    def dimension(self, axis: int, alias: str = "") -> str:
        # A slice starts at 1, wherever the array does.
        return f"({self.reference(axis, alias)}[:])[{axis + 1}]"

    def length(self) -> str:
        is_nested = f"pg_catalog.array_ndims({self.column.sql()}) OPERATOR(pg_catalog.>) 1"
        return f"CASE WHEN {is_nested} THEN -1 ELSE pg_catalog.cardinality({self.column.sql()}) END"

    def _vector(self) -> Field:
        element = "pg_catalog.float4" if self._dtype is np.float32 else "pg_catalog.float8"
        value = f"pg_catalog.array_replace({self.column.sql()}::{element}[], NULL, 'NaN'::{element})"
        stored = (
            self.column.sql() if self.column.declared == f"pg_catalog._{element.partition('.')[2]}" else None
        )
        return Field("vector", value, f"{element}[]", Form.ARRAYS, stored=stored)

    def _numbers(self, vectors: Any, count: int, dims: int) -> NDArray[Any]:
        return np.asarray(vectors(count, dims))


class Embeddings(Vectors):
    """pgvector's vector and halfvec."""

    def __init__(self, column: Column) -> None:
        super().__init__(column, ">f2" if column.type == "halfvec" else ">f4")

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"({self.reference(axis, alias)}::real[])[{axis + 1}]"

    def _call(self, function: str) -> str:
        schema = self.column.schema
        return f"{schema}.{function}({self.column.sql()}::{schema}.{self.column.type})"

    def length(self) -> str:
        return self._call("vector_dims")

    def _vector(self) -> Field:
        return Field("vector", self._call(f"{self.column.type}_send"), "pg_catalog.bytea", Form.BYTES)


class Cubes(Vectors):
    """Points of the extension cube."""

    def __init__(self, column: Column) -> None:
        super().__init__(column, ">f8")

    def dimension(self, axis: int, alias: str = "") -> str:
        return f"{self.column.schema}.cube_ll_coord({self.reference(axis, alias)}, {axis + 1})"

    def _call(self, function: str) -> str:
        return f"{self.column.schema}.{function}({self.column.sql()}::{self.column.schema}.cube)"

    def length(self) -> str:
        return f"CASE WHEN NOT {self._call('cube_is_point')} THEN -1 ELSE {self._call('cube_dim')} END"

    def _vector(self) -> Field:
        # A point may be stored with both its corners.
        size = f"pg_catalog.int4pl(4, pg_catalog.int4mul(8, {self._call('cube_dim')}))"
        value = f"pg_catalog.substr({self._call('cube_send')}, 1, {size})"
        return Field("vector", value, "pg_catalog.bytea", Form.BYTES)

    def _not_flat(self, row: str) -> Exception:
        return InvalidParameter(f'column "{self.column.name}" holds a cube that is not a point in the {row}')
