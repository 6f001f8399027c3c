"""The rows of a call, held as one NumPy array per column."""

import html
import warnings
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import UUID

import numpy as np
import psycopg
from numpy.typing import NDArray

from pgclust.api.errors import ServerWarning
from pgclust.columns import DTYPES, Column, column_of, joined
from pgclust.notices import Notice

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

NOISE = -1
BATCH_ROWS = 20_000
# At each end of a long result, in a notebook.
SHOWN_ROWS = 5


def fetch_columns(cursor: psycopg.Cursor[tuple[Any, ...]]) -> dict[str, Column]:
    """Read all rows of an executed cursor."""
    described = cursor.description or []
    dtypes = [DTYPES.get(column.type_display, object) for column in described]
    parts: list[list[Column]] = [[] for _ in dtypes]
    # In batches, as a Python tuple for every row would take ten times the memory of the arrays.
    while rows := cursor.fetchmany(BATCH_ROWS):
        for at, dtype in enumerate(dtypes):
            parts[at].append(column_of(list(map(itemgetter(at), rows)), dtype))
    return {column.name: joined(parts[at], dtypes[at]) for at, column in enumerate(described)}


class Answer(NamedTuple):
    """What an engine gives for a call."""

    columns: Mapping[str, Column]
    notices: Sequence[Notice]
    # For a pandas frame, the index of the result's rows.
    index: Any = None

    def result(self, stacklevel: int) -> "Result":
        """Make the result, and raise its warnings in the frame that is so far up from the caller's."""
        for notice in self.notices:
            if notice.severity == "WARNING":
                warnings.warn(notice.text, ServerWarning, stacklevel=stacklevel + 1)
        return Result(self.columns, [notice.text for notice in self.notices], self.index)


class Result:
    """The rows of a call, with columns by attribute or by key: `result.cluster`, `result["kind"]`.

    NULL is -1 in `cluster`, NaN in floats, masked in other numbers, and None elsewhere. A column of
    equally long numeric arrays is a matrix. `notices` holds the messages of the call.
    """

    def __init__(self, columns: Mapping[str, Column], notices: Sequence[str] = (), index: Any = None) -> None:
        self._columns, self._index = columns, index
        self._arrays: dict[str, NDArray[Any]] = {}
        self.notices = tuple(notices)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self._columns)

    def __len__(self) -> int:
        # The id may be a key that is yet to be made.
        return len(self._columns["key"] if "key" in self._columns else next(iter(self._columns.values()), ()))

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

    def _repr_html_(self) -> str:
        """The first and the last rows as a table, for notebooks."""
        count = len(self)
        shown = (
            [*range(SHOWN_ROWS), None, *range(count - SHOWN_ROWS, count)]
            if count > 4 * SHOWN_ROWS
            else range(count)
        )

        def cell(column: Column, row: int | None) -> str:
            value = "…" if row is None else column[row : row + 1].tolist()[0]
            return f"<td>{'' if value is None else html.escape(str(value))}</td>"

        head = "".join(f"<th>{html.escape(name)}</th>" for name in self._columns)
        body = "".join(
            f"<tr>{''.join(cell(column, row) for column in self._columns.values())}</tr>" for row in shown
        )
        notes = "".join(
            f"<p>{html.escape(note)}</p>" for note in (f"{count:,} row{'s' * (count != 1)}", *self.notices)
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{notes}"

    def one(self) -> dict[str, Any]:
        """The only row, as a dict. Any other number of rows is an error."""
        if len(self) != 1:
            raise ValueError(f"the result has {len(self):,} rows, not one")
        return next(iter(self))

    def to_pandas(self) -> "pd.DataFrame":
        """A frame with the SQL result's NULLs as missing values, in pandas' nullable integer types.

        The result of a pandas frame has that frame's index.
        """
        import pandas as pd

        def series(column: Column) -> Any:
            data, nulls = column.data, np.ma.getmaskarray(column)
            if data.dtype.kind == "i":
                return pd.arrays.IntegerArray(data, nulls)
            if data.dtype.kind == "b":
                return pd.arrays.BooleanArray(data, nulls)
            return column.filled(np.nan) if data.dtype.kind == "f" else data

        return pd.DataFrame({name: series(column) for name, column in self._columns.items()}, self._index)

    def to_polars(self) -> "pl.DataFrame":
        """A Polars frame, with null for NULL. Polars has no type for a uuid, so that is text."""
        import polars as pl

        def series(column: Column) -> pl.Series:
            if column.dtype != object:
                return pl.Series(column.data).scatter(np.flatnonzero(column.mask), None)
            values, first = column.data.tolist(), _first(column)
            if isinstance(first, UUID):
                values = [value and str(value) for value in values]
            return pl.Series(values, dtype=pl.String if first is None else None, strict=False)

        return pl.DataFrame({name: series(column) for name, column in self._columns.items()})

    def to_arrow(self) -> "pa.Table":
        """An Arrow table, with null for NULL."""
        import pyarrow as pa

        def array(column: Column) -> Any:
            if column.dtype != object:
                return pa.array(column.data, mask=np.ma.getmaskarray(column))
            if isinstance(first := _first(column), UUID):
                return pa.array([value and value.bytes for value in column.data], pa.uuid())
            return pa.array(column.data, pa.string() if first is None else None)

        return pa.table({name: array(column) for name, column in self._columns.items()})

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


def _first(column: Column) -> Any:
    """The first value that is not NULL, if any."""
    return next(iter(column.data[~np.ma.getmaskarray(column)][:1]), None)
