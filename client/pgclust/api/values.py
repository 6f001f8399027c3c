"""Python values as the text that PostgreSQL reads, to be bound and never pasted into SQL."""

import json
import math
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from psycopg.adapt import PyFormat, Transformer

# A datetime is also a date.
_SQL_TYPES: dict[Any, str] = {
    bool: "bool",
    float: "float8",
    Decimal: "numeric",
    bytes | bytearray | memoryview: "bytea",
    UUID: "uuid",
    dict: "jsonb",
    datetime: "timestamp",
    date: "date",
    time: "time",
    timedelta: "interval",
}


def plain(value: Any) -> Any:
    """The value in Python's built-in types: NumPy and pandas values are converted, and sequences become lists."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        # Finer units would come out as a bare integer.
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if hasattr(value, "tolist") and not isinstance(value, memoryview):
        value = value.tolist()
    if isinstance(value, list | tuple | range | set | frozenset):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return value


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    """The entries whose value is not None."""
    return {name: value for name, value in values.items() if value is not None}


def as_text(value: Any) -> str | None:
    """The value as PostgreSQL's input text. A list becomes an array, a dict JSON, and None stays NULL."""
    value = plain(value)
    if value is None:
        return None
    if isinstance(value, dict):
        return json.dumps(_for_json(value), default=as_text)
    if isinstance(value, bytes | bytearray | memoryview):
        return "\\x" + value.hex()
    if isinstance(value, timedelta) and value.days < 0:
        # Under IntervalStyle sql_standard, a lone leading minus would apply to the time of day too.
        return f"{value.days} days +{value.seconds}.{value.microseconds:06} seconds"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        # An integer argument takes 10.0, and still refuses 10.5.
        return f"{value:.0f}"
    return _dump(_leaves_as_text(value) if isinstance(value, list) else value)


def sql_type(value: Any) -> str | None:
    """The name of the SQL type that a plain value has of its own. Text has none, so that it can stand for any."""
    if isinstance(value, list):
        found = {kind.removesuffix("[]") for item in value if (kind := sql_type(item))}
        widest = next((kind for kind in ("float8", "numeric", "int8") if kind in found), None)
        element = (
            widest
            if len(found) > 1 and found <= {"int4", "int8", "numeric", "float8"}
            else min(found, default=None)
        )
        return element and f"{element}[]"
    if isinstance(value, int) and not isinstance(value, bool):
        return "int4" if abs(value) < 2**31 else "int8" if abs(value) < 2**63 else "numeric"
    name = next((name for kind, name in _SQL_TYPES.items() if isinstance(value, kind)), None)
    return f"{name}tz" if getattr(value, "tzinfo", None) else name


def _for_json(value: Any) -> Any:
    """JSON has no infinity or NaN, but PostgreSQL reads them from strings."""
    if isinstance(value, dict):
        return {key: _for_json(item) for key, item in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _leaves_as_text(items: list[Any]) -> list[Any]:
    return [_leaves_as_text(item) if isinstance(item, list) else as_text(item) for item in items]


def _dump(value: object) -> str | None:
    dumped = Transformer().get_dumper(value, PyFormat.TEXT).dump(value)
    return None if dumped is None else bytes(dumped).decode()
