"""The rows of a call, held as one NumPy array per column."""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np
import psycopg
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

NOISE = -1
BATCH_ROWS = 20_000
DTYPES = {
    "bool": np.bool_,
    "int2": np.int16,
    "int4": np.int32,
    "int8": np.int64,
    "float4": np.float32,
    "float8": np.float64,
}

Column = np.ma.MaskedArray[Any, Any]


def _column(values: list[Any], dtype: type) -> Column:
    objects = np.fromiter(values, object, len(values))
    nulls = np.equal(objects, np.array(None)) if None in values else np.zeros(len(values), np.bool_)
    if dtype is not object:
        objects[nulls] = 0
    return np.ma.MaskedArray(objects.astype(dtype, copy=False), nulls)


def _joined(parts: list[Column]) -> Column:
    data = np.concatenate([part.data for part in parts])
    return np.ma.MaskedArray(data, np.hstack([part.mask for part in parts]))


class Result:
    """The rows of a call, with columns by attribute or by key: `result.cluster`, `result["kind"]`.

    NULL is -1 in `cluster`, NaN in floats, masked in other numbers, and None elsewhere. A column of
    equally long numeric arrays is a matrix. `notices` holds what the server said during the call.
    """

    def __init__(self, columns: Mapping[str, Column], notices: Sequence[str] = ()) -> None:
        self._columns = dict(columns)
        self._arrays: dict[str, NDArray[Any]] = {}
        self.notices = tuple(notices)

    @classmethod
    def fetch(cls, cursor: psycopg.Cursor[tuple[Any, ...]], notices: Sequence[str]) -> "Result":
        """Read all rows of an executed cursor."""
        described = cursor.description or []
        dtypes = [DTYPES.get(column.type_display, object) for column in described]
        parts = [[_column([], dtype)] for dtype in dtypes]
        # In batches, as a Python tuple for every row would take ten times the memory of the arrays.
        while rows := cursor.fetchmany(BATCH_ROWS):
            for at, dtype in enumerate(dtypes):
                parts[at].append(_column(list(map(itemgetter(at), rows)), dtype))
        columns = {column.name: _joined(part) for column, part in zip(described, parts, strict=True)}
        return cls(columns, notices)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            raise KeyError(f"the result has no column {name!r}; it has {', '.join(self._columns)}")
        if name not in self._arrays:
            self._arrays[name] = self._array(name)
        return self._arrays[name]

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as unknown:
            raise AttributeError(*unknown.args) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._columns]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dict of Python values, with None for NULL."""
        lists = [column.tolist() for column in self._columns.values()]
        return (dict(zip(self._columns, row, strict=True)) for row in zip(*lists, strict=True))

    def __repr__(self) -> str:
        return "\n".join([f"<Result of {len(self):,} rows: {', '.join(self._columns)}>", *self.notices])

    def one(self) -> dict[str, Any]:
        """The only row, as a dict. Any other number of rows is an error."""
        if len(self) != 1:
            raise ValueError(f"the result has {len(self):,} rows, not one")
        return next(iter(self))

    def to_pandas(self) -> "pd.DataFrame":
        """A frame with the SQL result's NULLs as missing values, in pandas' nullable integer types."""
        import pandas as pd

        def series(column: Column) -> Any:
            data, nulls = column.data, np.ma.getmaskarray(column)
            if data.dtype.kind == "i":
                return pd.arrays.IntegerArray(data, nulls)
            if data.dtype.kind == "b":
                return pd.arrays.BooleanArray(data, nulls)
            return column.filled(np.nan) if data.dtype.kind == "f" else data

        return pd.DataFrame({name: series(column) for name, column in self._columns.items()})

    def _array(self, name: str) -> NDArray[Any]:
        column = self._columns[name]
        data: NDArray[Any] = column.data
        if data.dtype.kind == "O":
            lengths = {len(value) if isinstance(value, list) else 0 for value in data if value is not None}
            present = ~np.ma.getmaskarray(column)
            if len(lengths) != 1 or 0 in lengths or not all(isinstance(x, float) for x in data[present][0]):
                return data
            matrix = np.full((len(data), *lengths), np.nan)
            matrix[present] = data[present].tolist()
            return matrix
        if data.dtype.kind == "f" or name == "cluster":
            filled: NDArray[Any] = column.filled(np.nan if data.dtype.kind == "f" else NOISE)
            return filled
        return column if np.ma.is_masked(column) else data
