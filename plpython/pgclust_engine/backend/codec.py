"""Arrays as bytes, in PostgreSQL's own layout: no element is ever converted on its own."""

import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pgclust_engine.kernels.arrays import Mask

# Dimensions, offset of the data (0 without a bitmap of NULLs), element type, length, lower bound.
HEADER = struct.Struct("=iiIii")
_LENGTH_WORD = 4
_INT8_OID, _FLOAT8_OID = 20, 701


def aggregate(expression: str) -> str:
    """SQL that packs a column, for `unpack`."""
    return f"pgclust.bytes(pg_catalog.array_agg({expression}))"


def split(raw: bytes) -> tuple[int, Mask | None, memoryview]:
    """An array's length, which elements are not NULL (None: all), and the bytes of those elements."""
    _, offset, _, length, _ = HEADER.unpack_from(raw)
    if offset == 0:
        return length, None, memoryview(raw)[HEADER.size :]
    bitmap = np.frombuffer(raw, np.uint8, (length + 7) // 8, HEADER.size)
    present = np.unpackbits(bitmap, count=length, bitorder="little").view(np.bool_)
    return length, present, memoryview(raw)[offset - _LENGTH_WORD :]


def data_offset(raw: bytes, start: int) -> int:
    """How far after its start the elements of an array of one dimension begin."""
    offset: int = HEADER.unpack_from(raw, start)[1]
    return offset - _LENGTH_WORD if offset else HEADER.size


def unpack(raw: bytes, dtype: DTypeLike, null: float) -> NDArray[Any]:
    """The elements, with `null` for NULL. The result may be a read-only view."""
    length, present, data = split(raw)
    values = np.frombuffer(data, dtype)
    if present is None:
        return values
    filled = np.full(length, null, dtype)
    filled[present] = values
    return filled


def pack(values: NDArray[np.int64] | NDArray[np.float64]) -> bytes:
    """At least one value, for pgclust.bigints() or pgclust.floats()."""
    element = _INT8_OID if values.dtype == np.int64 else _FLOAT8_OID
    return b"".join((HEADER.pack(1, 0, element, len(values), 1), np.ascontiguousarray(values).data))
