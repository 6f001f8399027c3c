"""SQL and sizes by which every session keeps a batch small, whatever its rows hold."""

from collections.abc import Sequence

from pgclust_engine.database.session import TEXT_BYTES, Field, Form, Select, if_at_most, total_length
from pgclust_engine.runtime.budget import Budget

MAX_ROWS_PER_PAGE = 291

_PAGES = 512
_MAX_BATCH_VALUES = 2**24
# No point is stored in more bytes, even with Z, M, a box and a few collections around it.
_POINT_BYTES = 128
# Of a value, on its way from PostgreSQL to a Python object.
_COPIES = 8


def most_pages(fields: Sequence[Field]) -> int:
    """Return the most pages of a batch. Even if they are full, it stays far below PostgreSQL's limit on a value."""
    return max(1, min(_PAGES, _MAX_BATCH_VALUES // (MAX_ROWS_PER_PAGE * len(fields))))


def readable(field: Field) -> Field:
    """Return the field as it is to be selected. A small shape stands in for a large one, which could swell a batch."""
    if field.form is not Form.POINTS:
        return field
    large = f"pg_catalog.pg_column_size({field.expression}) OPERATOR(pg_catalog.>) {_POINT_BYTES}"
    return field._replace(expression=f"CASE WHEN {large} THEN 'LINESTRING(0 0, 1 1)' ELSE {field.sql} END")


def readable_query(select: Select) -> str:
    """Return the SQL of a query whose fields are `readable`."""
    return select._replace(fields=[readable(field) for field in select.fields]).sql


class Padding:
    """Bounds the bytes of a cursor's batch, although a cursor is fetched by rows.

    A row with long text is followed by as many empty rows as its text is long. One whose text alone would pass the
    budget is refused before Python sees it.
    """

    # The query's last column: the bytes of a row's texts, and NULL in the empty rows.
    WIDTH = Field("width", "width", "pg_catalog.int8")

    def __init__(self, select: Select, budget: Budget) -> None:
        self._select, self._budget = select, budget
        self._texts = [field.name for field in select.fields if field.is_unbounded]

    @classmethod
    def where_needed(cls, select: Select, budget: Budget | None) -> "Padding | None":
        """Pad a query that has a budget and text of any length."""
        return cls(select, budget) if budget and any(field.is_unbounded for field in select.fields) else None

    def query(self) -> str:
        """Return the query with its empty rows, and with `WIDTH`."""
        measured = total_length(self._texts)
        copies = f"pg_catalog.generate_series(0::pg_catalog.int8, {self.empty_rows(measured)})"
        width, most = if_at_most("copy", 0, measured), self._budget.limit // _COPIES
        values = [
            f"{if_at_most(width, most, field.name)} AS {field.name}" if field.is_unbounded else field.name
            for field in self._select.fields
        ]
        rows = f"SELECT *, {copies} AS copy FROM ({readable_query(self._select)} OFFSET 0) r"
        return f"SELECT {', '.join(values)}, {width} AS width FROM ({rows}) p"

    def empty_rows(self, width: str) -> str:
        """Return SQL for the number of empty rows after a row of this width."""
        return f"{width} OPERATOR(pg_catalog./) {TEXT_BYTES * len(self._texts)}"

    def require_room(self, widest: int) -> None:
        """Refuse a row of this width unless it fits."""
        self._budget.require(_COPIES * widest, f"a row with {widest} bytes in its key, groups or shape")
