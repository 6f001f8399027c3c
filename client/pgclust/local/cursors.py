"""Reading in batches. The next ones are asked for ahead, so that the server works while the client does."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from psycopg.pq.abc import PGresult

from pgclust.local import codec
from pgclust.local.link import Results, Statement
from pgclust.local.snapshots import Snapshots
from pgclust.local.statements import Statements
from pgclust_engine.database.batch_bounds import (
    MAX_ROWS_PER_PAGE,
    Padding,
    most_pages,
    readable,
    readable_query,
)
from pgclust_engine.database.session import Access, Batch, BatchSize, Field, Select, Value
from pgclust_engine.runtime.budget import Budget

_AHEAD = 4
# libpq takes some 40 bytes for each value, beside the value.
_MOST_VALUES = 2**16


class Portal:
    """An open cursor."""

    def __init__(
        self,
        statements: Statements,
        snapshots: Snapshots,
        access: Access,
        query: str,
        values: Sequence[Value],
    ) -> None:
        self._statements, self._snapshots, self._access = statements, snapshots, access
        self._name = snapshots.open(access, query, values)
        self._is_open = True

    def fetches(self, rows: Callable[[], int]) -> Iterator[PGresult]:
        """Yield its rows, so many at a time."""
        link, (before, after) = self._statements.link, self._statements.around(self._access)
        sent: deque[tuple[int, Results]] = deque()
        # Most results fit into the first.
        ahead = 0
        while True:
            while len(sent) <= ahead:
                fetch = Statement(f"FETCH {(count := rows())} FROM {self._name}", is_binary=True)
                sent.append((count, link.send(*before, fetch, *after)))
            count, results = sent.popleft()
            result = link.wait_for(results)[-1 - len(after)]
            if result.ntuples < count:
                self._snapshots.finished(self._name)
                yield result
                return
            yield result
            ahead = _AHEAD

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._statements.link.defer(f"CLOSE {self._name}")


# Opens a query with an access and values.
Opener = Callable[[Access, str, Sequence[Value]], Portal]


class RowCursor:
    """The session's `Cursor`. Plain SQL cannot aggregate a part of a cursor, so its rows come one by one."""

    def __init__(self, open_portal: Opener, select: Select, budget: Budget | None, encoding: str) -> None:
        self._packs, self._encoding = codec.packs(select.fields), encoding
        self._padding = padding = Padding.where_needed(select, budget)
        listed = [codec.encoded(pack, lambda field: f"s.{field.name}") for pack in self._packs]
        listed += ["s.width"] if padding else []
        rows = padding.query() if padding else readable_query(select)
        self._portal = open_portal(
            select.access, f"SELECT {', '.join(listed)} FROM ({rows}) s", select.values
        )

    def batches(self, size: Callable[[], BatchSize]) -> Iterator[Batch]:
        most_rows = max(_MOST_VALUES // len(self._packs), 64)
        for result in self._portal.fetches(lambda: min(size().rows, most_rows)):
            if rows := self._real_rows(result):
                columns = [self._column(result, rows, at) for at in range(len(self._packs))]
                yield codec.decode(self._packs, len(rows), columns, self._encoding)

    def close(self) -> None:
        self._portal.close()

    def _real_rows(self, result: PGresult) -> Sequence[int]:
        rows = range(result.ntuples)
        if self._padding is None:
            return rows
        widths = list(map(result.get_value, rows, repeat(len(self._packs))))
        self._padding.require_room(int(np.frombuffer(b"".join(filter(None, widths)), ">i8").max(initial=0)))
        return [row for row in rows if widths[row]] if None in widths else rows

    def _column(self, result: PGresult, rows: Sequence[int], at: int) -> Any:
        values = map(result.get_value, rows, repeat(at))
        return b"".join(filter(None, values)) if codec.is_joined(self._packs[at]) else list(values)


def aggregated(select: Select) -> str:
    """Return a query of one row: the number of rows, and each pack's joined values."""
    values = (codec.encoded(pack, lambda field: readable(field).sql) for pack in codec.packs(select.fields))
    joined = (f"pg_catalog.string_agg({value}, '')" for value in values)
    return f"SELECT pg_catalog.count(*), {', '.join(joined)} {select.rest}"


def aggregated_batch(fields: Sequence[Field], result: PGresult, encoding: str) -> Batch:
    """Read a row of `aggregated`."""
    count, *joined = map(result.get_value, repeat(0), range(result.nfields))
    return codec.decode(codec.packs(fields), int.from_bytes(count or b""), joined, encoding)


def page_batches(
    open_portal: Opener, table: str, pages: int, fields: Sequence[Field], size: BatchSize, encoding: str
) -> Generator[tuple[Batch, float], None, None]:
    """Yield a table's rows from one cursor, each of whose rows holds a range of pages. The last range has no end."""
    step = max(1, min(most_pages(fields), 2 * size.rows // MAX_ROWS_PER_PAGE))
    first, end = "first", f"first OPERATOR(pg_catalog.+) {step}"
    end = f"CASE WHEN {end} OPERATOR(pg_catalog.<) {pages} THEN {end} ELSE 4294967295 END"
    low, high = (f"pg_catalog.format('(%s,0)', {page})::pg_catalog.tid" for page in (first, end))
    starts = f"pg_catalog.generate_series(0::pg_catalog.int8, {pages - 1}, {step}) first"
    rest = (
        f"FROM {table} s WHERE s.ctid OPERATOR(pg_catalog.>=) r.low AND s.ctid OPERATOR(pg_catalog.<) r.high"
    )
    ranges = f"SELECT {low} AS low, {high} AS high FROM {starts} OFFSET 0"
    portal = open_portal(
        Access.CALLER, f"SELECT a.* FROM ({ranges}) r, LATERAL ({aggregated(Select(fields, rest))}) a", ()
    )
    try:
        for number, result in enumerate(portal.fetches(lambda: 1), 1):
            if result.ntuples and (batch := aggregated_batch(fields, result, encoding)).count:
                yield batch, min(number * step / pages, 1.0)
    finally:
        portal.close()
