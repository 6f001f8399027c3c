"""A column of a result: an array of its values, masked where they are NULL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import repeat
from operator import is_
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
    nulls = np.fromiter(map(is_, values, repeat(None)), np.bool_, len(values))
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


class LazyColumns(Mapping[str, Column]):
    """Columns by name. One that is given as a function is made when it is first asked for."""

    def __init__(self, columns: Mapping[str, Column | Callable[[], Column]]) -> None:
        self._columns = dict(columns)

    def __getitem__(self, name: str) -> Column:
        if callable(column := self._columns[name]):
            column = self._columns[name] = column()
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)
