"""Columns as bytes. SQL gives each value a binary form, and those of a batch are read together, joined."""

import json
import math
import struct
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray

from pgclust.local.statements import Binary
from pgclust_engine.database.session import Batch, Field, Form, Points, Value, as_times
from pgclust_engine.kernels.geometry_bytes import read_wkb_points
from pgclust_engine.pipeline.plain_keys import uuid_lines

# Fields whose values travel as one.
Pack = list[Field]

# Dimensions, whether it has a NULL, element type, length, lower bound. Each element then follows its size.
_ARRAY_HEADER = struct.Struct(">iiIii")


def _type(field: Field) -> str:
    return field.type.removeprefix("pg_catalog.")


def _is_float(field: Field) -> bool:
    return field.form is Form.NUMBERS and _type(field) == "float8"


def packs(fields: Sequence[Field]) -> list[Pack]:
    """Put up to four floats together. PostgreSQL takes far longer to start a binary value than to fill it."""
    floats = list(filter(_is_float, fields))
    return [floats[at : at + 4] for at in range(0, len(floats), 4)] + [
        [f] for f in fields if not _is_float(f)
    ]


def is_joined(pack: Pack) -> bool:
    """Tell whether values can be joined. A list of bytea cannot, so only a cursor reads it."""
    return not (pack[0].form is Form.LIST and _type(pack[0]) == "bytea")


def encoded(pack: Pack, value_of: Callable[[Field], str]) -> str:
    """Return SQL for the bytes or the text of one row's values."""
    field, kind, value = pack[0], _type(pack[0]), value_of(pack[0])
    if _is_float(field):
        return _encoded_floats([f"coalesce({value_of(each)}, 'NaN')" for each in pack])
    if field.form is Form.NUMBERS:
        # A NULL int8 is left out, which shortens its column.
        return (
            f"pg_catalog.int8send({value})"
            if kind == "int8"
            else f"pg_catalog.int4send(coalesce({value}, 0))"
        )
    if field.form is Form.TIMES:
        return f"pg_catalog.{kind}_send(coalesce({value}, 'infinity'))"
    if field.form is Form.ARRAYS:
        return f"pg_catalog.array_send({value})"
    if field.form is Form.POINTS:
        schema = field.type.rpartition(".")[0]
        return f"coalesce({schema}.st_asewkb({value}::{schema}.geometry, 'NDR'), pg_catalog.boolsend(false))"
    if field.form is Form.LINES:
        return f"pg_catalog.uuid_send({value})" if kind == "uuid" else rf"pg_catalog.textcat({value}, E'\n')"
    if kind == "bytea":
        return value
    return f"pg_catalog.textcat(coalesce(pg_catalog.to_json({value})::pg_catalog.text, 'null'), ',')"


def _encoded_floats(values: list[str]) -> str:
    if len(values) == 1:
        return f"pg_catalog.float8send({values[0]})"
    points = [f"pg_catalog.point({x}, {y})" for x, y in zip_longest(values[::2], values[1::2], fillvalue="0")]
    return (
        f"pg_catalog.point_send({points[0]})"
        if len(points) == 1
        else f"pg_catalog.lseg_send(pg_catalog.lseg({', '.join(points)}))"
    )


def decode(packed: Sequence[Pack], count: int, joined: Sequence[Any], encoding: str) -> Batch:
    """Turn the joined values of each pack into a batch of `count` rows."""
    batch = Batch(count, {}, set())
    for pack, raw in zip(packed, joined, strict=True) if count else ():
        if _is_float(pack[0]):
            floats = np.frombuffer(raw, ">f8").reshape(count, -1)
            batch.columns.update(
                (field.name, floats[:, at].astype(np.float64)) for at, field in enumerate(pack)
            )
        elif _type(pack[0]) == "int8" and len(raw or b"") < 8 * count:
            batch.with_nulls.add(pack[0].name)
            batch.columns[pack[0].name] = np.zeros(count, np.int64)
        else:
            batch.columns[pack[0].name] = _decoded(pack[0], raw or b"", count, encoding)
    return batch


def _decoded(field: Field, raw: Any, count: int, encoding: str) -> Any:
    if field.form is Form.NUMBERS:
        return np.frombuffer(raw, ">i8" if _type(field) == "int8" else ">i4").astype(np.int64)
    if field.form is Form.TIMES:
        return as_times(np.frombuffer(raw, ">i8"))
    if field.form is Form.ARRAYS:
        return partial(_matrix, raw, ">f4" if "float4" in field.type else ">f8")
    if field.form is Form.POINTS:
        return _points(raw, count)
    if field.form is Form.LINES:
        return uuid_lines(raw) if _type(field) == "uuid" else np.frombuffer(raw, np.uint8)
    if _type(field) == "bytea":
        return raw
    listed = f"[{raw[:-1].decode(encoding)}]"
    return listed if field.form is Form.JSON else json.loads(listed)


def copy_data(columns: Sequence[tuple[NDArray[Any], NDArray[Any] | int]]) -> bytes:
    """Return rows as binary COPY takes them. A column is its values, and the size of each in bytes, -1 for NULL."""
    fields = [pair for values, _ in columns for pair in (("", ">i4"), ("", values.dtype.newbyteorder(">")))]
    rows = np.empty(len(columns[0][0]), [("count", ">i2"), *fields])
    used = np.ones((len(rows), rows.itemsize), np.bool_)
    rows["count"], names, end = len(columns), iter((rows.dtype.names or ())[1:]), 2
    for values, sizes in columns:
        rows[next(names)], rows[next(names)] = sizes, values
        end += 4 + values.itemsize
        used[:, end - values.itemsize : end] = np.arange(values.itemsize) < np.reshape(sizes, (-1, 1))
    return rows.view(np.uint8)[used.reshape(-1)].tobytes()


def array_value(values: NDArray[Any]) -> Value:
    """Make an SQL array of int32, int64, float64 or bytes objects."""
    name = {"i4": "int4", "i8": "int8", "f8": "float8", "O": "bytea"}[values.dtype.str[1:]]
    header = _ARRAY_HEADER.pack(1, 0, psycopg.postgres.types[name].oid, len(values), 1)
    if values.dtype == object:
        return Value(
            "pg_catalog.bytea[]",
            Binary(b"".join([header, *(len(each).to_bytes(4) + each for each in values)])),
        )
    elements = np.empty(len(values), _element(values.dtype.newbyteorder(">")))
    elements["size"], elements["value"] = values.itemsize, values
    return Value(f"pg_catalog.{name}[]", Binary(header + elements.tobytes()))


def _element(dtype: Any) -> np.dtype[np.void]:
    return np.dtype([("size", ">i4"), ("value", dtype)])


def _matrix(raw: bytes, dtype: str, count: int, dims: int) -> NDArray[Any]:
    layout = np.dtype([("header", f"V{_ARRAY_HEADER.size}"), ("elements", _element(dtype), (dims,))])
    return np.frombuffer(raw, layout, count)["elements"]["value"]


def _points(raw: bytes, count: int) -> Points | None:
    xyz, srids = np.full((count, 3), math.nan), np.full(count, -1)
    found = read_wkb_points(np.frombuffer(raw, np.uint8).copy(), xyz.reshape(-1).view(np.int64), srids)
    only_points, in_collection, with_z, without_z = found
    return (
        Points(xyz[:, :2].copy(), xyz[:, 2], srids, with_z, without_z, in_collection) if only_points else None
    )
