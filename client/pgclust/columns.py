"""A column of a result: an array of its values, masked where they are NULL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Column = np.ma.MaskedArray[Any, Any]

# By the name of a type in SQL. Any other holds objects.
DTYPES: dict[str, type] = {
    **dict.fromkeys(("bool", "boolean"), np.bool_),
    "int2": np.int16,
    **dict.fromkeys(("int4", "integer"), np.int32),
    **dict.fromkeys(("int8", "bigint"), np.int64),
    "float4": np.float32,
    "float8": np.float64,
}


def column_of(values: list[Any], dtype: type) -> Column:
    """Make a column of Python values, with None for NULL."""
    objects = np.fromiter(values, object, len(values))
    nulls = np.equal(objects, np.array(None)) if None in values else np.zeros(len(values), np.bool_)
    if dtype is not object:
        objects[nulls] = 0
    return np.ma.MaskedArray(objects.astype(dtype, copy=False), nulls)


def joined(parts: Sequence[Column], dtype: type) -> Column:
    """Put columns end to end."""
    if len(parts) < 2:
        return parts[0] if parts else column_of([], dtype)
    return np.ma.MaskedArray(
        np.concatenate([part.data for part in parts]), np.hstack([part.mask for part in parts])
    )
