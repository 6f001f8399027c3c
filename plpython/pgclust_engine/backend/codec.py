"""Columns as bytes, in the layout in which PostgreSQL stores arrays. No value is ever converted on its own."""

import math
import struct
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pgclust_engine.database.session import Batch, Field, Form, Points, as_times
from pgclust_engine.kernels.arrays import Mask
from pgclust_engine.kernels.geometry_bytes import read_points
from pgclust_engine.pipeline.plain_keys import uuid_lines
from pgclust_engine.pipeline.schema import MAX_DIMS

# Dimensions, offset of the data (0 without a bitmap of NULLs), element type, length, lower bound.
HEADER = struct.Struct("=iiIii")
_LENGTH_WORD = 4
_INT8_OID, FLOAT8_OID = 20, 701
_UUID = "pg_catalog.uuid"
_INTEGERS = {"pg_catalog.int4": np.int32, "pg_catalog.int8": np.int64}


def aggregate(field: Field, value: str, dims: int | None = MAX_DIMS) -> str:
    """Return SQL that turns all values of a field into one, for `decode`. Vectors far past `dims` are left out."""
    if field.form in (Form.BYTES, Form.ARRAYS):
        if field.form is Form.ARRAYS:
            value = f"pgclust.bytes({value})"
        joined = f"pg_catalog.string_agg({value}, '')"
        if dims is None:
            return joined
        # An array may have a bitmap of NULLs.
        most = HEADER.size + 8 * dims + dims // 8 + 16
        return f"{joined} FILTER (WHERE pg_catalog.octet_length({value}) OPERATOR(pg_catalog.<=) {most})"
    if field.form is Form.LINES and field.type != _UUID:
        lines = rf"pg_catalog.textcat(pg_catalog.string_agg({value}, E'\n'), E'\n')"
        return f"pg_catalog.convert_to({lines}, pg_catalog.getdatabaseencoding())"
    plain = {Form.LARGEST: "max", Form.LIST: "array_agg", Form.JSON: "json_agg"}
    if field.form in plain:
        return f"pg_catalog.{plain[field.form]}({value})"
    return f"pgclust.bytes(pg_catalog.array_agg({value}))"


def decode(fields: Sequence[Field], count: int, aggregated: Mapping[str, Any]) -> Batch:
    """Turn the aggregates of `count` rows into a batch."""
    batch = Batch(count, {}, set())
    for field in fields if count else ():
        value = aggregated[field.name]
        if field.form is Form.NUMBERS and field.type in _INTEGERS:
            if _split(value)[1] is not None:
                batch.with_nulls.add(field.name)
            value = _unpack(value, _INTEGERS[field.type], 0)
        elif field.form is Form.NUMBERS:
            value = _unpack(value, np.float64, math.nan)
        elif field.form is Form.TIMES:
            value = as_times(_unpack(value, np.int64, np.iinfo(np.int64).min))
        elif field.form is Form.ARRAYS:
            value = partial(_matrix, value, float_type(field))
        elif field.form is Form.LINES:
            value = uuid_lines(_split(value)[2]) if field.type == _UUID else np.frombuffer(value, np.uint8)
        elif field.form is Form.POINTS:
            value = _points(value)
        batch.columns[field.name] = value
    return batch


def length(raw: bytes) -> int:
    """Return the number of elements of an array."""
    return int(HEADER.unpack_from(raw)[3])


def pack(values: NDArray[np.int64] | NDArray[np.float64]) -> bytes:
    """Make the bytes of an array of at least one value, for pgclust.bigints() or pgclust.floats()."""
    element = _INT8_OID if values.dtype == np.int64 else FLOAT8_OID
    return b"".join((HEADER.pack(1, 0, element, len(values), 1), np.ascontiguousarray(values).data))


def flat_array(dtype: DTypeLike, dims: int) -> np.dtype[np.void]:
    """Return the layout of an array of one dimension without a bitmap of NULLs."""
    header = [(name, "=i4") for name in ("dimensions", "offset", "element", "length", "lower_bound")]
    return np.dtype([*header, ("values", dtype, (dims,))])


def float_type(field: Field) -> DTypeLike:
    """Return the type of the elements of a field of arrays."""
    return np.float32 if "float4" in field.type else np.float64


def _split(raw: bytes) -> tuple[int, Mask | None, memoryview]:
    """An array's length, which elements are not NULL (None: all), and the bytes of those elements."""
    _, offset, _, count, _ = HEADER.unpack_from(raw)
    if offset == 0:
        return count, None, memoryview(raw)[HEADER.size :]
    bitmap = np.frombuffer(raw, np.uint8, (count + 7) // 8, HEADER.size)
    present = np.unpackbits(bitmap, count=count, bitorder="little").view(np.bool_)
    return count, present, memoryview(raw)[offset - _LENGTH_WORD :]


def _spread(values: NDArray[Any], present: Mask | None, null: float) -> NDArray[Any]:
    if present is None:
        return values
    filled = np.full((len(present), *values.shape[1:]), null, values.dtype)
    filled[present] = values
    return filled


def _unpack(raw: bytes, dtype: DTypeLike, null: float) -> NDArray[Any]:
    """The elements, with `null` for NULL. The result may be a read-only view."""
    _, present, data = _split(raw)
    return _spread(np.frombuffer(data, dtype), present, null)


def _matrix(raw: bytes, dtype: DTypeLike, count: int, dims: int) -> NDArray[Any]:
    layout = flat_array(dtype, dims)
    if len(raw) == count * layout.itemsize:
        return np.frombuffer(raw, layout)["values"]
    # An array that once held a NULL keeps its bitmap of NULLs, and so has its numbers further on.
    rows, end = [], 0
    for _ in range(count):
        offset = HEADER.unpack_from(raw, end)[1]
        start = end + (offset - _LENGTH_WORD if offset else HEADER.size)
        rows.append(raw[start : (end := start + layout["values"].itemsize)])
    return np.frombuffer(b"".join(rows), layout["values"])


def _points(raw: bytes) -> Points | None:
    count, present, data = _split(raw)
    count = count if present is None else int(present.sum())
    xy, z, srids = np.empty((count, 2)), np.full(count, math.nan), np.empty(count, np.int64)
    stored = np.frombuffer(data, np.uint8).copy()
    found = read_points(stored, stored.view(np.uint32), stored.view(np.float64), xy, z, srids)
    only_points, in_collection, with_z, without_z = found
    if not only_points:
        return None
    xy, z, srids = _spread(xy, present, math.nan), _spread(z, present, math.nan), _spread(srids, present, -1)
    return Points(xy, z, srids, with_z, without_z, in_collection)
