"""Reading a query in batches, each of which PostgreSQL aggregates into one row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from pgclust_engine.backend import codec, spi
from pgclust_engine.database.batch_bounds import Padding, readable_query
from pgclust_engine.database.session import Batch, BatchSize, Field, Form, Select, Value, text, unique_name
from pgclust_engine.runtime.budget import Budget

# Runs an action with a query's `Access`.
Runner = Callable[[Callable[[], Any]], Any]


def aggregates(fields: Sequence[Field], values: Iterable[str], dims: int | None = None) -> str:
    """Return a select list that aggregates each field from its SQL in `values`, and from which `row_count` reads."""
    pairs = zip(fields, values, strict=True)
    listed = (f"{codec.aggregate(field, value, dims)} AS {field.name}" for field, value in pairs)
    return ", ".join(listed if _counting_field(fields) else ["pg_catalog.count(*) AS count", *listed])


def row_count(fields: Sequence[Field], aggregated: Mapping[str, Any]) -> int:
    """Return the number of rows that `aggregates` has taken."""
    if (name := _counting_field(fields)) is None:
        return int(aggregated["count"])
    return codec.length(aggregated[name]) if aggregated[name] else 0


def _counting_field(fields: Sequence[Field]) -> str | None:
    """An array's length spares an aggregate."""
    return next((field.name for field in fields if field.form is Form.NUMBERS), None)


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
    """The session's `Cursor`."""

    def __init__(self, run: Runner, select: Select, budget: Budget | None) -> None:
        self._run, self._fields, self._padding = run, select.fields, Padding.where_needed(select, budget)
        self._portal = Portal(
            run, self._padding.query() if self._padding else readable_query(select), select.values
        )

    def batches(self, size: Callable[[], BatchSize]) -> Iterator[Batch]:
        asked = accounted = 0
        while accounted >= asked:
            wanted = size()
            row = self._fetch(wanted)
            asked += wanted.rows
            count = row_count(self._fields, row)
            accounted += count + int(row.get("padding") or 0)
            if count:
                yield codec.decode(self._fields, count, row)

    def close(self) -> None:
        self._portal.close()

    def _fetch(self, size: BatchSize) -> Any:
        fields, condition = self._fields, ""
        listed = aggregates(fields, (f"s.{field.name}" for field in fields), size.dims)
        if self._padding:
            listed += ", pg_catalog.max(width) AS widest"
            listed += f", pg_catalog.sum({self._padding.empty_rows('width')}) AS padding"
            fields, condition = [*fields, Padding.WIDTH], "WHERE width IS NOT NULL"
        row = self._run(lambda: self._portal.fetch(f"SELECT {listed}", size.rows, fields, condition))[0]
        if self._padding and row["widest"] is not None:
            self._padding.require_room(row["widest"])
        return row
