"""Columns as bytes. SQL gives each value a binary form, and those of a batch are read together, joined."""

import json
import math
import struct
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray

from pgclust.local.statements import Binary
from pgclust_engine.database.session import Batch, Field, Form, Points, Value, as_times
from pgclust_engine.kernels.geometry_bytes import read_wkb_points

_NUMBERS = {"float8": ">f8", "int8": ">i8", "int4": ">i4"}
# What stands for NULL. An int8 is left out, which shortens its column.
_NULLS = {"float8": "'NaN'", "int4": "0", "timestamp": "'infinity'", "timestamptz": "'infinity'"}
# Dimensions, whether it has a NULL, element type, length, lower bound. Each element then follows its size.
_ARRAY_HEADER = struct.Struct(">iiIii")


def _type(field: Field) -> str:
    return field.type.removeprefix("pg_catalog.")


def is_joined(field: Field) -> bool:
    """Tell whether a field's values can be joined. A list of bytea cannot, so only a cursor reads it."""
    return not (field.form is Form.LIST and _type(field) == "bytea")


def encoded(field: Field, value: str) -> str:
    """Return SQL for the bytes or the text of one value."""
    kind = _type(field)
    if field.form in (Form.NUMBERS, Form.TIMES):
        filled = f"coalesce({value}, {_NULLS[kind]})" if kind in _NULLS else value
        return f"pg_catalog.{kind}{'_' * (field.form is Form.TIMES)}send({filled})"
    if field.form is Form.ARRAYS:
        return f"pg_catalog.array_send({value})"
    if field.form is Form.POINTS:
        schema = field.type.rpartition(".")[0]
        wkb = f"{schema}.st_asewkb({value}::{schema}.geometry, 'NDR')"
        return f"coalesce({wkb}, pg_catalog.boolsend(false))"
    if kind == "bytea":
        return value
    return f"pg_catalog.textcat(coalesce(pg_catalog.to_json({value})::pg_catalog.text, 'null'), ',')"


def decode(fields: Sequence[Field], count: int, joined: Sequence[Any], encoding: str) -> Batch:
    """Turn the joined values of each field into a batch of `count` rows."""
    batch = Batch(count, {}, set())
    for field, raw in zip(fields, joined, strict=True) if count else ():
        value = raw = raw or b""
        if field.form is Form.NUMBERS:
            dtype = np.dtype(_NUMBERS[_type(field)])
            if len(raw) < count * dtype.itemsize:
                batch.with_nulls.add(field.name)
                raw = bytes(count * dtype.itemsize)
            value = np.frombuffer(raw, dtype).astype(dtype.newbyteorder("="))
        elif field.form is Form.TIMES:
            value = as_times(np.frombuffer(raw, ">i8"))
        elif field.form is Form.ARRAYS:
            value = partial(_matrix, raw, ">f4" if "float4" in field.type else ">f8")
        elif field.form is Form.POINTS:
            value = _points(raw, count)
        elif _type(field) == "text":
            listed = f"[{raw[:-1].decode(encoding)}]"
            value = listed if field.form is Form.JSON else json.loads(listed)
        batch.columns[field.name] = value
    return batch


def array_value(values: NDArray[Any]) -> Value:
    """Make an SQL array of int32, int64, float64 or bytes objects."""
    name = {"i4": "int4", "i8": "int8", "f8": "float8", "O": "bytea"}[values.dtype.str[1:]]
    header = _ARRAY_HEADER.pack(1, 0, psycopg.postgres.types[name].oid, len(values), 1)
    if values.dtype == object:
        return Value(
            "bytea[]", Binary(b"".join([header, *(len(each).to_bytes(4) + each for each in values)]))
        )
    elements = np.empty(len(values), _element(values.dtype.newbyteorder(">")))
    elements["size"], elements["value"] = values.itemsize, values
    return Value(f"{name}[]", Binary(header + elements.tobytes()))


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
