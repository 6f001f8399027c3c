"""Opening cursors so that all of a call's rows come from one snapshot.

REPEATABLE READ gives that by itself. But a call that writes needs READ COMMITTED, to see what has changed meanwhile,
and so may the caller's transaction. There one cursor still has one snapshot, which is enough for most calls. For the
others, either nothing commits between their cursors, or a temporary function opens them: see `Snapshots.held`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from psycopg import sql

from pgclust.local.statements import Binary, Statements
from pgclust_engine.database.session import Access, Value, text, unique_name
from pgclust_engine.runtime.errors import SerializationFailure

_OPEN = (
    "CREATE OR REPLACE FUNCTION pg_temp.pgclust_open() RETURNS pg_catalog.void LANGUAGE plpgsql STABLE AS {}"
)
# VOLATILE, so that it sees what the call has written since the snapshot.
_ROWS = """
    CREATE FUNCTION pg_temp.pgclust_rows(query text) RETURNS SETOF record LANGUAGE plpgsql VOLATILE ROWS 100
    AS 'BEGIN RETURN QUERY EXECUTE query; END'"""
_CURRENT = "SELECT pg_catalog.pg_current_snapshot()"


class SnapshotMoved(SerializationFailure):
    """A second reading would see commits that the first did not."""

    def __init__(self) -> None:
        super().__init__(
            "could not read the source again in the same snapshot",
            detail="Under READ COMMITTED that needs a transaction that may write, and the TEMPORARY privilege.",
            hint="Use REPEATABLE READ, or call pgclust outside a transaction.",
        )


class Snapshots:
    """Opens the cursors of a call. With `uses_functions`, `held` really holds a snapshot; else it only watches."""

    def __init__(self, statements: Statements, is_read_committed: bool, uses_functions: bool) -> None:
        self._statements, self._link = statements, statements.link
        self._uses_functions, self._is_watching = uses_functions, is_read_committed and not uses_functions
        # The cursor whose snapshot is held.
        self._holder: str | None = None
        # The snapshot of each cursor, and that of the first which has been read to its end.
        self._opened_in: dict[str, bytes | None] = {}
        self._first: bytes | None = None
        if uses_functions:
            self._link.defer(_OPEN.format("'BEGIN END'"), _ROWS)

    def drop_functions(self) -> None:
        """Drop the temporary functions. After an error, the rollback does."""
        if self._uses_functions:
            self._link.defer("DROP FUNCTION pg_temp.pgclust_open(), pg_temp.pgclust_rows(text)")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Give the cursors that are opened inside one snapshot.

        A STABLE function runs in the snapshot of its query. So a cursor that calls one for each row that is fetched
        lets it open further cursors in that snapshot, at any later time.
        """
        if self._holder or not self._uses_functions:
            first = self._first
            yield
            self._first = first
            return
        self._holder = unique_name("snapshot")
        calls = "SELECT pg_temp.pgclust_open() FROM (SELECT generate_series(1, 2147483647)) turns"
        self._link.defer(f"DECLARE {self._holder} NO SCROLL CURSOR FOR {calls}")
        try:
            yield
        finally:
            self._link.defer(f"CLOSE {self._holder}")
            self._holder = None

    def open(self, access: Access, query: str, values: Sequence[Value]) -> str:
        """Open a cursor, and return its name. Its errors may wait for the first fetch."""
        name = unique_name("cursor")
        declare = self._statements.make(f"DECLARE {name} NO SCROLL CURSOR FOR {query}", values)
        if access is Access.CALLER and self._holder:
            self._open_in_held_snapshot(name, query, values)
        elif access is Access.CALLER and self._is_watching:
            before, after = self._statements.around(access)
            results = self._link.run(_CURRENT, *before, declare, *after, _CURRENT)
            self._opened_in[name] = results[0].get_value(0, 0)
            if self._first not in (None, results[-1].get_value(0, 0)):
                raise SnapshotMoved
        else:
            self._statements.defer(access, declare)
        return name

    def finished(self, cursor: str) -> None:
        """Note that a cursor has been read to its end. One that is given up has no part in the result."""
        self._first = self._first or self._opened_in.get(cursor)

    def rows_of(self, query: str, columns: str) -> str:
        """Return a FROM item `s` for a statement on the call's own tables or cursors, which an old snapshot misses."""
        return f"pg_temp.pgclust_rows({sql.quote(query)}) s({columns})" if self._holder else f"({query}) s"

    def insert(self, table: str, query: str, values: Sequence[Value], columns: str) -> int:
        """Insert the rows of a caller's query into a temporary table, and return their number."""
        cursor = self.open(Access.CALLER, query, values) if self._holder else None
        rows = f"SELECT * FROM {self.rows_of(f'FETCH ALL FROM {cursor}', columns)}" if cursor else query
        insert = self._statements.make(f"INSERT INTO {table} {rows}", () if cursor else values)
        count = self._statements.run(Access.CALLER, insert).command_tuples or 0
        if cursor:
            self._link.defer(f"CLOSE {cursor}")
        elif self._is_watching and self._first != self._link.run(_CURRENT)[0].get_value(0, 0):
            raise SnapshotMoved
        return count

    def _open_in_held_snapshot(self, name: str, query: str, values: Sequence[Value]) -> None:
        """The query and its values reach the function through settings, so that no log of DDL shows them."""
        for number, value in enumerate([text(query), *values]):
            given = value if isinstance(value.value, Binary) else text(self._statements.as_text(value))
            self._link.defer(
                self._statements.make(f"SELECT set_config('pgclust.value_{number}', $1::text, true)", [given])
            )
        passed = [
            "NULL" if value.value is None else f"pg_catalog.current_setting('pgclust.value_{number}')"
            for number, value in enumerate(values, 1)
        ]
        using = ", ".join(f"{each}::{value.type}" for each, value in zip(passed, values, strict=True))
        body = f"""DECLARE portal pg_catalog.refcursor := '{name}';
                   BEGIN OPEN portal NO SCROLL FOR EXECUTE pg_catalog.current_setting('pgclust.value_0')
                   {using and f"USING {using}"}; END"""
        self._link.defer(_OPEN.format(sql.quote(body)))
        self._statements.defer(Access.CALLER, f"FETCH {self._holder}")
