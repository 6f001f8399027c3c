"""The `Session` inside the server. Its SQL may use the helpers in schema pgclust."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np
import plpy
from numpy.typing import NDArray

from pgclust_engine.backend import codec, process, spi
from pgclust_engine.backend.ctes import refuse_hidden_ctes
from pgclust_engine.backend.cursors import BatchCursor, Portal, aggregates, row_count
from pgclust_engine.backend.pages import read_pages
from pgclust_engine.backend.spill import CursorStore
from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.database.batch_bounds import readable
from pgclust_engine.database.session import (
    OWN_PATH,
    Access,
    Batch,
    BatchSize,
    Cursor,
    Field,
    Pages,
    Reply,
    Savepoint,
    Select,
    Session,
    Value,
)
from pgclust_engine.pipeline.disk.files import SpooledFile
from pgclust_engine.pipeline.disk.store import Store
from pgclust_engine.pipeline.models.opened import KeptModels
from pgclust_engine.pipeline.results import Result, TemporaryFile
from pgclust_engine.runtime.budget import Budget
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job

R = TypeVar("R")

# PostgreSQL's own. A backend works in the data directory.
_TEMPORARY_FOLDER = "base/pgsql_tmp"
# The read-only flag ends with the subtransaction around the statement.
_READ_ONLY = "pg_catalog.set_config('transaction_read_only', 'on', true)"
_AS_CALLER = {
    Access.CALLER: f"SELECT {_READ_ONLY}, pgclust.resume()",
    Access.CALLER_PLAN: f"SELECT {_READ_ONLY}, pgclust.resume_volatile()",
    Access.CALLER_WRITE: "SELECT pgclust.resume_volatile()",
}

_SHORT_STATEMENT = 4096

# The results that `labels_as_table` is showing, innermost last.
offered_labels: list[Iterable[Result]] = []
kept_models = KeptModels()


def _parse(statement: str) -> None:
    # Planning a PREPARE neither runs it nor looks up a name.
    spi.prepare(f"PREPARE p AS {statement}")


_parse_once = lru_cache(32)(_parse)


class BackendSession(Session):
    """Runs statements in the caller's own backend and transaction. Close it once the result has been read."""

    models = kept_models

    def __init__(self, search_path: str) -> None:
        self.search_path = search_path
        self._files = ExitStack()

    def close(self) -> None:
        """Delete the temporary files."""
        self._files.close()

    def _with_access(self, access: Access, action: Callable[[], R]) -> R:
        if access is Access.OWN:
            return action()
        if access is Access.OWN_WRITE:
            return spi.volatile(action)
        if access is Access.CALLER_WRITE:
            # An audit trigger may look its own session up in pg_stat_activity.
            process.show_activity(None)

        def with_path() -> R:
            spi.execute_again("SELECT pg_catalog.set_config('search_path', $1, true)", self.search_path)
            return action()

        result = spi.reenter(_AS_CALLER[access], with_path)
        # A plain SET outlasts the function that pins the path, and would redirect the engine's own statements.
        if process.setting(b"search_path") != OWN_PATH.encode():
            raise NotSupported(
                "a query given to pgclust must not change search_path",
                hint="Use SET LOCAL, or a SET clause on the function.",
            )
        return result

    def run(self, access: Access, statement: str, values: Sequence[Value] = ()) -> Reply:
        execute = spi.execute_kept if access is Access.OWN else spi.execute
        result = self._with_access(access, lambda: execute(statement, values))
        return Reply(list(result), result.nrows())

    def relation_oid(self, name: str) -> int | None:
        (row,) = spi.execute_again("SELECT pgclust.relation_oid($1, $2) AS oid", name, self.search_path)
        oid: int | None = row["oid"]
        return oid

    def parse(self, statement: str) -> None:
        # Only a backslash is read differently under some settings.
        is_lasting = len(statement) <= _SHORT_STATEMENT and "\\" not in statement
        (_parse_once if is_lasting else _parse)(statement)

    def describe(self, query: str, values: Sequence[Value]) -> tuple[list[str], list[int]]:
        statement = f"SELECT * FROM {query} s LIMIT 0"
        empty = self._with_access(Access.CALLER, lambda: spi.execute(statement, values))
        return empty.colnames(), empty.coltypes()

    def refuse_hidden_tables(self, query: str, values: Sequence[Value] = ()) -> None:
        def analyse(statement: str) -> None:
            self._with_access(Access.CALLER, lambda: spi.prepare(statement, values))

        refuse_hidden_ctes(self, query, analyse)

    def read_batch(self, select: Select) -> Batch:
        listed = aggregates(select.fields, (readable(field).sql for field in select.fields))
        execute = partial(spi.execute_kept, role=select.kept_for) if select.kept_for else spi.execute
        statement = f"SELECT {listed} {select.rest}"
        (row,) = self._with_access(select.access, lambda: execute(statement, select.values))
        return codec.decode(select.fields, row_count(select.fields, row), row)

    def open_cursor(self, select: Select, budget: Budget | None = None) -> Cursor:
        return BatchCursor(partial(self._with_access, select.access), select, budget)

    def read_pages(
        self, pages: Pages, fields: Sequence[Field], size: BatchSize, budget: Budget
    ) -> Generator[tuple[Batch, float | None], None, None]:
        return read_pages(self, pages, fields, size, budget)

    def arrays_as_table(self, columns: Mapping[str, NDArray[Any]]) -> tuple[str, list[Value]]:
        listed, values = [], []
        for number, (name, array) in enumerate(columns.items(), 1):
            if array.dtype == object:
                listed.append(f"pg_catalog.unnest(${number}) AS {name}")
                values.append(Value("pg_catalog.bytea[]", array.tolist()))
            else:
                kind = "bigints" if array.dtype == np.int64 else "floats"
                listed.append(f"pg_catalog.unnest(pgclust.{kind}(${number})) AS {name}")
                values.append(Value(f"pgclust.packed_{kind}", codec.pack(array)))
        return f"(SELECT {', '.join(listed)})", values

    @contextmanager
    def labels_as_table(self, results: Iterable[Result]) -> Iterator[str]:
        offered_labels.append(results)
        try:
            yield "pgclust.computed_labels()"
        finally:
            offered_labels.pop()

    def copy_into(self, table: str, select: Select) -> int:
        # A statement that writes takes a new snapshot, but a cursor keeps its own.
        with closing(Portal(partial(self._with_access, select.access), select.sql, select.values)) as portal:
            insert = partial(portal.fetch, f"INSERT INTO {table} SELECT *", MAX_INTEGER, select.fields)
            return int(self._with_access(Access.CALLER_PLAN, insert).nrows())

    def spill_store(self, job: Job) -> AbstractContextManager[Store]:
        return closing(CursorStore(self, job))

    def temporary_file(self, in_memory: int) -> TemporaryFile:
        limit = self.value("SELECT setting::bigint FROM pg_settings WHERE name = 'temp_file_limit'")
        return self._files.enter_context(closing(SpooledFile(in_memory, _TEMPORARY_FOLDER, limit)))

    def in_snapshot(self, action: Callable[[], R]) -> R:
        return spi.reenter("SELECT pgclust.resume()", action)

    @contextmanager
    def savepoint(self) -> Iterator[Savepoint]:
        savepoint, subtransaction, error = Savepoint(), plpy.subtransaction(), True
        with spi.calling_postgresql():
            subtransaction.enter()
        try:
            yield savepoint
            error = savepoint.rolls_back
        finally:
            subtransaction.exit(Exception if error else None, None, None)

    def stable_text(self, value: str) -> str:
        return f"pgclust.key_text({value})"

    def stable_json(self, values: Sequence[str]) -> str:
        return f"pgclust.key_array({', '.join(values)})"

    def shard_step(self, function: str, order: str, fields: Sequence[Field]) -> str | None:
        columns = ", ".join(codec.aggregate(field, field.sql) for field in fields)
        return f"pgclust.{function}({order}, ARRAY[{columns}])"
