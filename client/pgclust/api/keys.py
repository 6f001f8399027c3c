"""Keys in their own types. A result has them as text, on which no frame could be merged."""

import json
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from ipaddress import ip_address, ip_interface
from typing import Any
from uuid import UUID

import numpy as np

from pgclust.columns import DTYPES, Column, LazyColumns, column_of

_TEXT_TYPES = ("text", "varchar", "bpchar", "name")
# By the name of a type in SQL. Any other stays text.
_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), int),
    **dict.fromkeys(("float4", "float8"), float),
    **dict.fromkeys(("timestamp", "timestamptz"), datetime.fromisoformat),
    **dict.fromkeys(("time", "timetz"), time.fromisoformat),
    "date": date.fromisoformat,
    "numeric": Decimal,
    "uuid": UUID,
    "bool": lambda text: text == "true",
    "bytea": lambda text: bytes.fromhex(text[2:]),
    "inet": lambda text: ip_address(text.partition("/")[0]) if _is_one_host(text) else ip_interface(text),
}


def has_keys(result: Mapping[str, Column]) -> bool:
    """Tell whether a result names rows by keys that are not numbers."""
    return any(not np.ma.getmaskarray(result[name]).all() for name in ("key", "medoid_key") if name in result)


def with_typed_keys(result: Mapping[str, Column], types: Mapping[str, str]) -> Mapping[str, Column]:
    """Add a column for each column of the key, whose SQL types are given by name. One of text needs none.

    They are made on first use, which can take longer than the clustering did.
    """
    if len(types) == 1 and set(types.values()) <= set(_TEXT_TYPES):
        return result
    prefix, added = "" if "key" in result else "medoid_", {}
    for at, (name, kind) in enumerate(types.items()):
        # It takes the place of the empty id or of the key's text, but of no other column.
        is_taken = prefix + name in result and name not in ("id", "key")
        added["key_" * is_taken + prefix + name] = partial(
            _typed, result[f"{prefix}key"], at, len(types), kind
        )
    return LazyColumns({**result, **added})


def _typed(keys: Column, at: int, width: int, kind: str) -> Column:
    texts = keys.data.tolist()
    if width > 1:
        # A key of several columns is a JSON list.
        absent = json.dumps([None] * width)
        rows = json.loads(f"[{','.join(text or absent for text in texts)}]", parse_int=str, parse_float=str)
        texts = [str(row[at]).lower() if isinstance(row[at], bool) else row[at] for row in rows]
    return column_of(
        [_parsed(text, kind) for text in texts] if kind in _PARSERS else texts, DTYPES.get(kind, object)
    )


def _parsed(text: str | None, kind: str) -> Any:
    try:
        return None if text is None else _PARSERS[kind](text)
    except ValueError:
        # Python has no infinite time, and none before the year 1.
        return None


def _is_one_host(text: str) -> bool:
    return ip_interface(text).network.num_addresses == 1
