"""Whole NumPy columns to and from PostgreSQL's binary formats, with no Python work per row."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust.connecting import Connection
from pgclust.local.link import COPY_HEADER, COPY_TRAILER

Column = NDArray[Any]

ARRAY_HEADER_BYTES = 20
FLOAT8_OID = 701
WKB_POINT = {2: 1, 3: 1001}
SQL_TYPES = {"f8": "float8", "i8": "bigint", "i4": "integer", "b1": "boolean"}


def sql_type(dtype: np.dtype[Any]) -> str:
    """The SQL type that holds a NumPy type."""
    return "text" if dtype.kind == "S" else SQL_TYPES[dtype.str[1:]]


def _records(rows: int, *fields: tuple[Any, Any]) -> Column:
    """One packed big-endian record per row, from pairs of a type and its values."""
    records = np.empty(rows, [("", np.dtype(kind).newbyteorder(">")) for kind, _ in fields])
    for name, (_, values) in zip(records.dtype.names or (), fields, strict=True):
        records[name] = values
    return records


def as_point(points: Column) -> Column:
    """Encode each row as a `point`."""
    return _records(len(points), ("2f8", points))


def as_geometry(points: Column) -> Column:
    """Encode each row as a PostGIS point, in WKB."""
    rows, dimensions = points.shape
    return _records(rows, ("u1", 0), ("u4", WKB_POINT[dimensions]), (("f8", (dimensions,)), points))


def as_vector(points: Column) -> Column:
    """Encode each row as a pgvector `vector`."""
    rows, dimensions = points.shape
    return _records(rows, ("i2", dimensions), ("i2", 0), (("f4", (dimensions,)), points))


def as_array(points: Column) -> Column:
    """Encode each row as a `float8[]`."""
    rows, dimensions = points.shape
    elements = _records(points.size, ("i4", 8), ("f8", points.ravel())).reshape(points.shape)
    header = ("5i4", (1, 0, FLOAT8_OID, dimensions, 1))
    return _records(rows, header, ((elements.dtype, (dimensions,)), elements))


def copy_in(connection: Connection, table: str, batches: Iterable[Sequence[Column]]) -> None:
    """Fill a table by binary COPY. FREEZE requires that the current transaction created it."""
    with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary, FREEZE)") as copy:
        copy.write(COPY_HEADER)
        for columns in batches:
            fields = [
                part for column in columns for part in (("i4", column.itemsize), (column.dtype, column))
            ]
            copy.write(_records(len(columns[0]), ("i2", len(columns)), *fields).tobytes())
        copy.write(COPY_TRAILER)


def export(connection: Connection, source: str, columns: Mapping[str, type[np.generic]]) -> list[Column]:
    """Fetch expressions that are never NULL, each as one binary array. COPY would be read row by row."""
    arrays = ", ".join(
        f"array_send(array_agg(({expression})::{sql_type(np.dtype(kind))}))"
        for expression, kind in columns.items()
    )
    (packed,) = connection.execute(f"SELECT {arrays} FROM {source}", binary=True).fetchall()
    exported = []
    for data, kind in zip(packed, columns.values(), strict=True):
        element = [("length", ">i4"), ("value", np.dtype(kind).newbyteorder(">"))]
        elements = np.frombuffer(memoryview(data or b"")[ARRAY_HEADER_BYTES:], element)
        exported.append(elements["value"].astype(kind))
    return exported
