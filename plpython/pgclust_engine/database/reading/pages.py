"""Reading a statement's rows in batches, each aggregated by PostgreSQL into one row of packed columns."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import plpy

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import spi
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.budget import Budget

# One row with a value per field, under its name, and the number of rows under "count".
Batch = dict[str, Any]
Runner = Callable[[Callable[[], Any]], Any]

# The bytes that a row's place in a batch allows its text. A longer text takes the places of several rows.
TEXT_BYTES = 64

_PAGES = 512
_MAX_ROWS_PER_PAGE = 291
_MAX_BATCH_VALUES = 2**24
# Of a value, on its way from PostgreSQL to a Python object.
_COPIES = 8


class Field(NamedTuple):
    name: str
    expression: str
    type: str
    # SQL that aggregates a column, given its expression.
    aggregate: Callable[[str], str] = packed.aggregate
    # Whether it is text or bytea of any length.
    is_unbounded: bool = False


def texts(expression: str) -> str:
    return f"pg_catalog.array_agg({expression})"


def json_list(expression: str) -> str:
    return f"pg_catalog.json_agg({expression})"


def _aggregates(fields: Sequence[Field], inputs: Sequence[str]) -> str:
    listed = (
        f"{field.aggregate(value)} AS {field.name}" for field, value in zip(fields, inputs, strict=True)
    )
    return f"SELECT pg_catalog.count(*) AS count, {', '.join(listed)}"


def _width(values: Sequence[str]) -> str:
    """SQL for the bytes of some values together."""
    lengths = (f"coalesce(pg_catalog.octet_length({value}), 0)::pg_catalog.int8" for value in values)
    return f"({' OPERATOR(pg_catalog.+) '.join(lengths)})"


def _if_at_most(width: str, limit: int, value: str) -> str:
    return f"CASE WHEN {width} OPERATOR(pg_catalog.<=) {limit} THEN {value} END"


def page_batches(
    source: Source, fields: Sequence[Field], wanted_rows: int, budget: Budget
) -> Iterator[tuple[Batch, float | None]]:
    """A table's rows by ranges of pages, with the share that is done. Unlike a cursor, this copies no row.

    A range cannot be bounded by its bytes, so at the first long text a cursor takes over.
    """
    assert source.relation is not None
    size = """SELECT pg_relation_size($1) / current_setting('block_size')::bigint AS pages,
                     current_setting('transaction_isolation') = 'serializable' AS is_serializable"""
    pages, is_serializable = spi.execute(size, spi.Value("oid", source.relation.oid))[0].values()
    if is_serializable:
        # A scan of a range takes no predicate lock. This one locks the whole table, and reads nothing.
        source.query(f"SELECT FROM {source.sql} TABLESAMPLE pg_catalog.system (0)")
    pages, select = pages or 1, _page_aggregates(fields)
    # Even if later pages are as full as pages get, a batch stays far below PostgreSQL's limit on a value.
    most_pages = max(1, min(_PAGES, _MAX_BATCH_VALUES // (_MAX_ROWS_PER_PAGE * len(fields))))
    first, rows_per_page = 0, _MAX_ROWS_PER_PAGE / 2
    while first < pages:
        step = max(1, min(most_pages, int(wanted_rows / rows_per_page)))
        rest = f"FROM {source.sql} s WHERE s.ctid OPERATOR(pg_catalog.>=) '({first},0)'"
        first += step
        end = f" AND s.ctid OPERATOR(pg_catalog.<) '({first},0)'" if first < pages else ""
        batch = source.query(f"{select} {rest}{end}")[0]
        if batch.get("has_long_text"):
            with Cursor(source.caller.read, fields, rest, budget=budget) as cursor:
                yield from ((batch, None) for batch in cursor.batches(lambda: wanted_rows))
            return
        if batch["count"]:
            rows_per_page = max(batch["count"] / step, rows_per_page / 4)
            yield batch, min(first / pages, 1.0)


def _page_aggregates(fields: Sequence[Field]) -> str:
    """A select list that leaves out any long text, and says so under "has_long_text"."""
    values = [f"({field.expression})::{field.type}" for field in fields]
    unbounded = [value for field, value in zip(fields, values, strict=True) if field.is_unbounded]
    if not unbounded:
        return _aggregates(fields, values)
    width, limit = _width(unbounded), TEXT_BYTES * len(unbounded)
    guarded = [_if_at_most(width, limit, value) if value in unbounded else value for value in values]
    return f"{_aggregates(fields, guarded)}, pg_catalog.max({width}) OPERATOR(pg_catalog.>) {limit} AS has_long_text"


class Cursor:
    """`SELECT fields rest`, read through `run`, which chooses the snapshot and the search_path.

    A cursor is fetched by rows, not by bytes. So with a `budget`, a row with long text is followed by as many empty
    rows as its text is long, and one whose text alone would pass the budget is refused before Python sees it.
    """

    def __init__(
        self,
        run: Runner,
        fields: Sequence[Field],
        rest: str,
        values: Sequence[spi.Value] = (),
        budget: Budget | None = None,
    ) -> None:
        self._run, self._fields = run, fields
        self._budget = budget if any(field.is_unbounded for field in fields) else None
        self._row_bytes = TEXT_BYTES * sum(field.is_unbounded for field in fields)
        rows = select(fields, rest)
        statement = (
            f"/* {spi.unique_name('cursor')} */ {self._padded(rows, self._budget) if self._budget else rows}"
        )
        self._cursor = run(
            lambda: plpy.cursor(spi.prepare(statement, values), [value.value for value in values])
        )
        self._name = spi.scalar("SELECT name FROM pg_cursors WHERE statement = $1", spi.text(statement))

    def _padded(self, rows: str, budget: Budget) -> str:
        """The rows with a last column, "width", which is NULL in the empty ones."""
        measured = _width([field.name for field in self._fields if field.is_unbounded])
        places = f"pg_catalog.generate_series(0::pg_catalog.int8, {self._padding(measured)})"
        width = _if_at_most("place", 0, measured)
        values = [
            _if_at_most(width, budget.limit // _COPIES, field.name) if field.is_unbounded else field.name
            for field in self._fields
        ]
        return f"SELECT {', '.join(values)}, {width} FROM (SELECT *, {places} AS place FROM ({rows} OFFSET 0) r) p"

    def _padding(self, width: str) -> str:
        return f"{width} OPERATOR(pg_catalog./) {self._row_bytes}"

    def _fetch(self, count: int) -> Batch:
        fields = self._fields
        columns = ", ".join(f"{field.name} {field.type}" for field in fields)
        select, rows = _aggregates(fields, [f"s.{field.name}" for field in fields]), f"s({columns})"
        if self._budget:
            select += (
                f", pg_catalog.max(width) AS widest, pg_catalog.sum({self._padding('width')}) AS padding"
            )
            rows = f"s({columns}, width pg_catalog.int8) WHERE width IS NOT NULL"
        values = spi.text(self._name), spi.Value("pg_catalog.int4", count)
        batch: Batch = self._run(lambda: spi.execute(f"{select} FROM pgclust.fetch($1, $2) {rows}", *values))[
            0
        ]
        if self._budget and batch["count"]:
            self._budget.require(
                _COPIES * batch["widest"], f"a row with {batch['widest']} bytes in its key, groups or shape"
            )
        return batch

    def batches(self, rows: Callable[[], int]) -> Iterator[Batch]:
        """`rows()` gives the size of the next batch."""
        asked = accounted = 0
        while accounted >= asked:
            batch = self._fetch(count := rows())
            asked += count
            accounted += batch["count"] + int(batch.get("padding") or 0)
            if batch["count"]:
                yield batch

    def __enter__(self) -> "Cursor":
        return self

    def __exit__(self, *_: object) -> None:
        self._cursor.close()


def select(fields: Sequence[Field], rest: str) -> str:
    return f"SELECT {', '.join(f'({field.expression})::{field.type} AS {field.name}' for field in fields)} {rest}"
