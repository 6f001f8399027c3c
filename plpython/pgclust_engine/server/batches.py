"""Reading a statement's rows in batches, each aggregated by PostgreSQL into one row of packed columns."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import plpy

from pgclust_engine.server import packed, spi
from pgclust_engine.server.source import Source

# One row with a value per field, under its name, and the number of rows under "count".
Batch = dict[str, Any]
Runner = Callable[[Callable[[], Any]], Any]

_PAGES = 512
_MAX_ROWS_PER_PAGE = 291
_MAX_BATCH_VALUES = 2**24


class Field(NamedTuple):
    name: str
    expression: str
    type: str
    # SQL that aggregates a column, given its expression.
    aggregate: Callable[[str], str] = packed.aggregate


def texts(expression: str) -> str:
    return f"pg_catalog.array_agg({expression})"


def joined_bytes(expression: str) -> str:
    return f"pg_catalog.string_agg({expression}, '')"


def json_list(expression: str) -> str:
    return f"pg_catalog.json_agg({expression})"


def _aggregates(fields: Sequence[Field], inputs: Sequence[str]) -> str:
    listed = (
        f"{field.aggregate(value)} AS {field.name}" for field, value in zip(fields, inputs, strict=True)
    )
    return f"SELECT pg_catalog.count(*) AS count, {', '.join(listed)}"


def page_batches(source: Source, fields: Sequence[Field], wanted_rows: int) -> Iterator[tuple[Batch, float]]:
    """A table's rows by ranges of pages, with the share that is done. Unlike a cursor, this copies no row."""
    assert source.relation is not None
    size = "SELECT pg_relation_size($1) / current_setting('block_size')::bigint"
    pages = spi.scalar(size, spi.Value("oid", source.relation.oid)) or 1
    select = _aggregates(fields, [f"({field.expression})::{field.type}" for field in fields])
    # Even if later pages are as full as pages get, a batch stays far below PostgreSQL's limit on a value.
    most_pages = max(1, min(_PAGES, _MAX_BATCH_VALUES // (_MAX_ROWS_PER_PAGE * len(fields))))
    first, rows_per_page = 0, _MAX_ROWS_PER_PAGE / 2
    while first < pages:
        step = max(1, min(most_pages, int(wanted_rows / rows_per_page)))
        ranged = f"{select} FROM {source.sql} s WHERE s.ctid OPERATOR(pg_catalog.>=) '({first},0)'"
        first += step
        if first < pages:
            ranged += f" AND s.ctid OPERATOR(pg_catalog.<) '({first},0)'"
        batch = source.query(ranged)[0]
        if batch["count"]:
            rows_per_page = max(batch["count"] / step, rows_per_page / 4)
            yield batch, min(first / pages, 1.0)


class Cursor:
    """`SELECT fields rest`, read through `run`, which chooses the snapshot and the search_path."""

    def __init__(
        self, run: Runner, fields: Sequence[Field], rest: str, values: Sequence[spi.Value] = ()
    ) -> None:
        self._run = run
        statement = f"/* {spi.unique_name('cursor')} */ {select(fields, rest)}"
        self._cursor = run(
            lambda: plpy.cursor(spi.prepare(statement, values), [value.value for value in values])
        )
        self._name = spi.scalar("SELECT name FROM pg_cursors WHERE statement = $1", spi.text(statement))
        columns = ", ".join(f"{field.name} {field.type}" for field in fields)
        aggregates = _aggregates(fields, [f"s.{field.name}" for field in fields])
        self._fetch = f"{aggregates} FROM pgclust.fetch($1, $2) s({columns})"

    def batches(self, rows: Callable[[], int]) -> Iterator[Batch]:
        """`rows()` gives the size of the next batch."""
        while True:
            values = (spi.text(self._name), spi.Value("pg_catalog.int4", size := rows()))
            batch = self._run(lambda: spi.execute(self._fetch, *values))[0]  # noqa: B023
            if batch["count"]:
                yield batch
            if batch["count"] < size:
                return

    def __enter__(self) -> "Cursor":
        return self

    def __exit__(self, *_: object) -> None:
        self._cursor.close()


def select(fields: Sequence[Field], rest: str) -> str:
    return f"SELECT {', '.join(f'({field.expression})::{field.type} AS {field.name}' for field in fields)} {rest}"
