"""A frame's columns, each with the type that it would have in PostgreSQL."""

import math
from collections.abc import Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.catalog import NUMBER_TYPES, Column
from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.pipeline.records import EPOCH

# More columns of a matrix are read together, as an array.
_NARROW = 16
# By a column's dtype, or else by the class of its first value. Subclasses come first.
_DTYPES = {
    nw.Boolean: "bool",
    nw.Float32: "float4",
    nw.Float64: "float8",
    nw.Decimal: "numeric",
    nw.Date: "date",
    **dict.fromkeys((nw.String, nw.Categorical, nw.Enum), "text"),
}
_CLASSES: dict[Any, str] = {
    bool | np.bool_: "bool",
    Integral: "int8",
    np.float32 | np.float16: "float4",
    Real: "float8",
    Decimal: "numeric",
    datetime: "timestamp",
    date: "date",
    UUID: "uuid",
}


class FrameColumn:
    """One column. `values` is a narwhals series, or an array with a number or a row of numbers for each row."""

    def __init__(self, name: str, values: Any) -> None:
        self.name, self.values = name, values

    @cached_property
    def described(self) -> Column:
        """The column as the engine sees it."""
        kind = self._type()
        if kind == "geometry":
            return Column(self.name, kind, "postgis", "postgis", False, False, kind)
        return Column(
            self.name, kind.removesuffix("[]"), None, "pg_catalog", kind.endswith("[]"), False, kind
        )

    @cached_property
    def array(self) -> NDArray[Any]:
        """The values in NumPy. Where they are objects, NULL is None."""
        if isinstance(self.values, np.ndarray):
            return self.values
        dtype = self.values.dtype
        if dtype.is_numeric() and dtype != nw.Decimal:
            has_nulls = not dtype.is_float() and self.values.null_count()
            return np.asarray((self.values.cast(nw.Float64) if has_nulls else self.values).to_numpy())
        if dtype in (nw.List, nw.Array) and (rows := self.values.to_numpy()).ndim == 2:
            return np.asarray(rows)
        listed = self.values.to_numpy() if dtype in (nw.List, nw.Array) else self.values.to_list()
        objects = np.fromiter(listed, object, len(self.values))
        objects[self.values.is_null().to_numpy()] = None
        return objects

    def numbers(self, rows: slice) -> Floats:
        """Return numbers as floats, with NaN for NULL."""
        return np.asarray(self.array[rows], np.float64)

    @cached_property
    def times(self) -> Floats:
        """Dates or timestamps as microseconds since 2000, with NaN for NULL."""
        stamps = self.values
        if stamps.dtype == nw.Datetime and stamps.dtype.time_zone:
            stamps = stamps.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        moments = np.array(
            stamps.to_numpy() if stamps.dtype == nw.Datetime else list(map(_in_utc, self.array)), "M8[us]"
        )
        return np.where(np.isnat(moments), math.nan, (moments - np.datetime64(EPOCH, "us")).view(np.int64))

    def texts(self, rows: slice) -> list[str | None]:
        """Return values as PostgreSQL writes them, so that a model knows a partition from either."""
        if isinstance(self.values, np.ndarray):
            return list(map(_text, self.values[rows].tolist()))
        part = self.values[rows]
        values, nulls = part.to_list(), part.is_null().to_list()
        if part.dtype == nw.Float32:
            # Its own shortest digits, not those of the float8 that it has become.
            values = [float(str(value)) for value in part.to_numpy()]
        return [None if is_null else _text(value) for value, is_null in zip(values, nulls, strict=True)]

    def _type(self) -> str:
        if isinstance(self.values, np.ndarray):
            return _type_of(self.values.dtype.type(0)) + "[]" * (self.values.ndim > 1)
        if str(getattr(self.values.to_native(), "dtype", "")) == "geometry":
            return "geometry"
        return _type_of_dtype(self.values.dtype) or _type_of(
            next(iter(self.values.drop_nulls().head(1).to_list()), 0.0)
        )


def _type_of_dtype(dtype: Any) -> str | None:
    if dtype == nw.Datetime:
        return "timestamptz" if dtype.time_zone else "timestamp"
    if dtype in (nw.List, nw.Array):
        return f"{(_type_of_dtype(dtype.inner) or 'text').removesuffix('[]')}[]"
    return "int8" if dtype.is_integer() else _DTYPES.get(dtype.base_type())


def _type_of(value: object) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        element = _type_of(next((item for item in value if item is not None), 0.0)).removesuffix("[]")
        return "float8[]" if element in NUMBER_TYPES and element != "float4" else f"{element}[]"
    if isinstance(value, datetime) and value.tzinfo:
        return "timestamptz"
    return next((name for kind, name in _CLASSES.items() if isinstance(value, kind)), "text")


def _in_utc(value: Any) -> Any:
    return value.astimezone(UTC).replace(tzinfo=None) if getattr(value, "tzinfo", None) else value


def _text(value: Any) -> str | None:
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return None if math.isnan(value) else repr(value + 0.0).removesuffix(".0")
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, datetime):
        return f"{_in_utc(value):%Y-%m-%d %H:%M:%S.%f}".rstrip("0").rstrip(".") + "+00" * bool(value.tzinfo)
    return str(value)


def columns_of(frame: Any) -> dict[str, FrameColumn]:
    """Return the columns of a frame or a matrix, by their names. Those of a matrix are its features."""
    if isinstance(frame, np.ndarray):
        return {name: FrameColumn(name, values) for name, values in _matrix_columns(frame).items()}
    table = nw.from_native(frame, eager_only=True)
    return {str(series.name): FrameColumn(str(series.name), series) for series in table.iter_columns()}


def _matrix_columns(matrix: NDArray[Any]) -> Mapping[str, NDArray[Any]]:
    if matrix.shape[1] > _NARROW:
        return {"columns": matrix}
    return {f"column {axis}": matrix[:, axis] for axis in range(matrix.shape[1])}
