"""Reading a query in batches, each of which PostgreSQL aggregates into one row."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pgclust_engine.backend import codec, spi
from pgclust_engine.database.session import (
    TEXT_BYTES,
    Batch,
    BatchSize,
    Field,
    Select,
    Value,
    if_at_most,
    text,
    total_length,
    unique_name,
)
from pgclust_engine.pipeline.schema import MAX_DIMS
from pgclust_engine.runtime.budget import Budget

# Runs an action with a query's `Access`.
Runner = Callable[[Callable[[], Any]], Any]

# Of a value, on its way from PostgreSQL to a Python object.
_COPIES = 8


def aggregates(fields: Sequence[Field], values: Iterable[str], dims: int = MAX_DIMS) -> str:
    """Return a select list that counts the rows, and aggregates each field from its SQL in `values`."""
    pairs = zip(fields, values, strict=True)
    listed = (f"{codec.aggregate(field, value, dims)} AS {field.name}" for field, value in pairs)
    return f"pg_catalog.count(*) AS count, {', '.join(listed)}"


class Portal:
    """A cursor that SQL can fetch from. It keeps the snapshot and the search_path with which it was opened."""

    def __init__(self, run: Runner, query: str, values: Sequence[Value]) -> None:
        statement = f"/* {unique_name('cursor')} */ {query}"

        def open_cursor() -> Any:
            plan = spi.prepare(statement, values)
            with spi.calling_postgresql():
                return plan.cursor([value.value for value in values])

        self._cursor = run(open_cursor)
        (found,) = spi.execute_again("SELECT name FROM pg_cursors WHERE statement = $1", statement)
        self._name = found["name"]

    def fetch(self, before: str, count: int, fields: Sequence[Field], after: str = "") -> Any:
        """Run a statement in which the next `count` rows stand between `before` and `after`, as `s`."""
        columns = ", ".join(f"{field.name} {field.type}" for field in fields)
        statement = f"{before} FROM pgclust.fetch($1, {count}) s({columns}) {after}"
        return spi.execute(statement, [text(self._name)])

    def close(self) -> None:
        self._cursor.close()


class BatchCursor:
    """The session's `Cursor`.

    A cursor is fetched by rows, not by bytes. So with a `budget`, a row with long text is followed by as many empty
    rows as its text is long, and one whose text alone would pass the budget is refused before Python sees it.
    """

    def __init__(self, run: Runner, select: Select, budget: Budget | None) -> None:
        self._run, self._fields = run, select.fields
        self._row_bytes = TEXT_BYTES * sum(field.is_unbounded for field in select.fields)
        self._budget = budget if self._row_bytes else None
        query = select._replace(fields=[codec.readable(field) for field in select.fields]).sql
        query = self._padded(query, self._budget) if self._budget else query
        self._portal = Portal(run, query, select.values)

    def batches(self, size: Callable[[], BatchSize]) -> Iterator[Batch]:
        asked = accounted = 0
        while accounted >= asked:
            wanted = size()
            row = self._fetch(wanted)
            asked += wanted.rows
            accounted += row["count"] + int(row.get("padding") or 0)
            if row["count"]:
                yield codec.decode(self._fields, row["count"], row)

    def close(self) -> None:
        self._portal.close()

    def _padded(self, query: str, budget: Budget) -> str:
        """The query with a last column, "width", which is NULL in the empty rows."""
        measured = total_length([field.name for field in self._fields if field.is_unbounded])
        copies = f"pg_catalog.generate_series(0::pg_catalog.int8, {self._padding(measured)})"
        width = if_at_most("copy", 0, measured)
        values = [
            if_at_most(width, budget.limit // _COPIES, field.name) if field.is_unbounded else field.name
            for field in self._fields
        ]
        return f"SELECT {', '.join(values)}, {width} FROM (SELECT *, {copies} AS copy FROM ({query} OFFSET 0) r) p"

    def _padding(self, width: str) -> str:
        return f"{width} OPERATOR(pg_catalog./) {self._row_bytes}"

    def _fetch(self, size: BatchSize) -> Any:
        fields, condition = self._fields, ""
        listed = aggregates(fields, (f"s.{field.name}" for field in fields), size.dims)
        if self._budget:
            listed += ", pg_catalog.max(width) AS widest"
            listed += f", pg_catalog.sum({self._padding('width')}) AS padding"
            fields, condition = [*fields, Field("width", "", "pg_catalog.int8")], "WHERE width IS NOT NULL"
        row = self._run(lambda: self._portal.fetch(f"SELECT {listed}", size.rows, fields, condition))[0]
        if self._budget and row["count"]:
            purpose = f"a row with {row['widest']} bytes in its key, groups or shape"
            self._budget.require(_COPIES * row["widest"], purpose)
        return row
