"""A session that reads a frame. It tells from a field's form and column what the SQL would have given."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from pgclust.local.disk import LocalSession
from pgclust.local.frames import geometry
from pgclust.local.frames.columns import FrameColumn
from pgclust.local.frames.keys import FrameKey
from pgclust_engine.database.session import Batch, BatchSize, Cursor, Field, Form, Select
from pgclust_engine.runtime.budget import Budget
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported

_DAY = 86_400
# The seconds of each unit of an interval, by a pattern of its names.
_UNITS = {
    r"us|microseconds?": Decimal("0.000001"),
    r"ms|milliseconds?": Decimal("0.001"),
    r"s|sec(?:ond)?s?": Decimal(1),
    r"m|min(?:ute)?s?": Decimal(60),
    r"h|hrs?|hours?": Decimal(3600),
    r"d|days?": Decimal(_DAY),
    r"w|weeks?": Decimal(7 * _DAY),
    r"mon(?:th)?s?": Decimal(30 * _DAY),
    r"y|years?": Decimal("365.25") * _DAY,
}
_NUMBER = r"\d+(?:\.\d*)?|\.\d+"
_PART = re.compile(rf"\s*(?:(\d+):(\d+)(?::({_NUMBER}))?|([-+]?(?:{_NUMBER}))\s*([a-z]+))\s*")


def _needs_a_database(*_: Any, **__: Any) -> NoReturn:
    raise NotSupported(
        "the self-join runs in PostgreSQL, so it cannot cluster a data frame",
        hint="Leave method out: the result is the same.",
    )


class FrameSession(LocalSession):
    """Reads a frame's columns in the order of its rows."""

    search_path = ""

    run = parse = describe = refuse_hidden_tables = read_batch = read_pages = _needs_a_database
    arrays_as_table = labels_as_table = copy_into = in_snapshot = savepoint = shard_step = _needs_a_database

    def __init__(self, columns: Mapping[str, FrameColumn], key: FrameKey) -> None:
        super().__init__()
        self._columns, self._key = columns, key

    def open_cursor(self, select: Select, budget: Budget | None = None) -> Cursor:
        return _FrameCursor(
            self._key.count, lambda rows: {field.name: self._values(field, rows) for field in select.fields}
        )

    def _values(self, field: Field, rows: slice) -> Any:
        if field.column is None:
            return (
                self._key.ids[rows]
                if field.name == "id"
                else json.dumps(self._key.texts[rows], ensure_ascii=False)
            )
        column = self._columns[field.column]
        if field.form is Form.POINTS:
            return geometry.points(column.values.to_native(), rows)
        if field.form is Form.TIMES:
            return column.times[rows]
        if field.form is Form.LIST:
            return column.texts(rows)
        if field.form is Form.ARRAYS:
            return lambda count, dims: _matrix(column.array[rows])
        return _lengths(column.array[rows]) if column.described.is_array else column.numbers(rows)

    def stable_text(self, value: str) -> str:
        return value

    def stable_json(self, values: Sequence[str]) -> str:
        return ", ".join(values)

    def cut_name(self, name: str) -> str:
        return name

    def type_name(self, declared: str) -> str:
        return declared

    def seconds(self, interval: str) -> Decimal:
        total, given = Decimal(0), interval.lower()
        for hours, minutes, seconds, number, unit in _PART.findall(given):
            size = next((size for names, size in _UNITS.items() if re.fullmatch(names, unit)), Decimal("NaN"))
            total += (
                Decimal(number) * size
                if unit
                else 3600 * int(hours) + 60 * int(minutes) + Decimal(seconds or 0)
            )
        if total.is_nan() or _PART.sub("", given) or not given:
            raise InvalidParameter(
                f'time_eps is not an interval: "{interval}"',
                hint="Give a timedelta, or text such as '7 days'.",
            )
        return total

    def spatial_reference(self, schema: str, srid: int | None) -> tuple[str, str] | None:
        shapes = (
            column.values.to_native()
            for column in self._columns.values()
            if column.described.type == "geometry"
        )
        return next(
            (
                (each.crs.to_wkt("WKT1_GDAL") or "", "")
                for each in shapes
                if each.crs and geometry.srid(each) == srid
            ),
            None,
        )


class _FrameCursor:
    def __init__(self, count: int, read: Callable[[slice], dict[str, Any]]) -> None:
        self._count, self._read = count, read

    def batches(self, size: Callable[[], BatchSize]) -> Iterator[Batch]:
        end = 0
        while (start := end) < self._count:
            end = min(start + size().rows, self._count)
            yield Batch(end - start, self._read(slice(start, end)), set())

    def close(self) -> None:
        pass


def _lengths(vectors: NDArray[Any]) -> NDArray[Any]:
    """0 for NULL, and -1 for what is no flat list."""
    if vectors.ndim > 1:
        return np.full(len(vectors), vectors.shape[1])
    return np.array(
        [0 if vector is None else len(vector) if np.ndim(vector) == 1 else -1 for vector in vectors]
    )


def _matrix(vectors: NDArray[Any]) -> NDArray[Any]:
    if vectors.ndim > 1:
        return vectors
    return np.array([vector for vector in vectors if vector is not None and len(vector)], np.float64)
