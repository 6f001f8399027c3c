"""The `Session` over psycopg. Its SQL needs nothing but PostgreSQL."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from psycopg import sql
from psycopg.pq import DiagnosticField

from pgclust.local import codec, cursors
from pgclust.local.disk import LocalSession
from pgclust.local.errors import ServerError
from pgclust.local.link import Link, Statement
from pgclust.local.snapshots import Snapshots
from pgclust.local.statements import Statements
from pgclust.local.transaction import Transaction, set_local
from pgclust_engine.common.contract import KINDS
from pgclust_engine.database.session import (
    Access,
    Batch,
    BatchSize,
    Cursor,
    Field,
    Pages,
    Reply,
    Savepoint,
    Select,
    Value,
    unique_name,
)
from pgclust_engine.pipeline.results import Result
from pgclust_engine.runtime.budget import Budget

R = TypeVar("R")

# The settings under which a key is written as text, and the starts of other values that give the same text.
_STABLE_SETTINGS = {
    "DateStyle": ("ISO",),
    "TimeZone": ("UTC", "Etc/UTC"),
    "IntervalStyle": ("postgres",),
    "bytea_output": ("hex",),
    "extra_float_digits": ("3", "2", "1"),
}
_PACKED_LABELS = (
    "ids pg_catalog.int8[], clusters pg_catalog.int4[], kinds pg_catalog.int4[], keys pg_catalog.json"
)
_BATCHES_AHEAD = 4
_KIND_NAMES = np.array(KINDS, bytes)


class ClientSession(LocalSession):
    """Runs a call's statements on a connection, inside `transaction`."""

    def __init__(self, link: Link, transaction: Transaction, holds_snapshots: bool) -> None:
        super().__init__()
        self.search_path = transaction.settings["search_path"]
        self._link, self._settings = link, dict(transaction.settings)
        self._statements = Statements(link, self.search_path)
        self.snapshots = Snapshots(self._statements, transaction.is_read_committed, holds_snapshots)
        self._open_portal = partial(cursors.Portal, self._statements, self.snapshots)

    def run(self, access: Access, statement: str, values: Sequence[Value] = ()) -> Reply:
        result = self._statements.run(access, self._statements.make(statement, values))
        return Reply(self._statements.rows(result), result.command_tuples or 0)

    def run_all(self, access: Access, *statements: str) -> None:
        self._statements.run(access, *statements)

    def parse(self, statement: str) -> None:
        try:
            with self.savepoint():
                # Parsing a PREPARE neither runs it nor looks up a name.
                self._link.run(Statement(f"PREPARE p AS {statement}", is_dry=True))
        except ServerError as error:
            # The protocol takes one statement at a time, which it says once all of them have been parsed.
            if error.parts.get(DiagnosticField.SOURCE_FUNCTION) != "exec_parse_message":
                raise

    def describe(self, query: str, values: Sequence[Value]) -> tuple[list[str], list[int]]:
        empty = f"SELECT * FROM {query} s LIMIT 0"
        names = self._statements.names(
            self._statements.run(Access.CALLER, self._statements.make(empty, values))
        )
        if not names:
            return [], []
        # A result's own description gives the type under a domain.
        columns = [f"c{at}" for at in range(len(names))]
        types = ", ".join(f"pg_catalog.pg_typeof({column})::pg_catalog.oid" for column in columns)
        nulls = f"(SELECT) one LEFT JOIN ({empty}) e({', '.join(columns)}) ON true"
        return names, self.query_as_caller(f"SELECT ARRAY[{types}] AS types FROM {nulls}", *values)[0][
            "types"
        ]

    def refuse_hidden_tables(self, query: str, values: Sequence[Value] = ()) -> None:
        """No statement has called the engine."""

    def read_batch(self, select: Select) -> Batch:
        with closing(self._open_portal(select.access, cursors.aggregated(select), select.values)) as portal:
            (result,) = portal.fetches(lambda: 2)
        return cursors.aggregated_batch(select.fields, result, self._link.encoding)

    def open_cursor(self, select: Select, budget: Budget | None = None) -> Cursor:
        return cursors.RowCursor(self._open_portal, select, budget, self._link.encoding)

    def read_pages(
        self, pages: Pages, fields: Sequence[Field], size: BatchSize, budget: Budget
    ) -> Generator[tuple[Batch, float | None], None, None]:
        if not any(field.is_unbounded for field in fields):
            yield from cursors.page_batches(
                self._open_portal, pages.table, pages.number, fields, size, self._link.encoding
            )
            return
        # A range of pages cannot be bounded by its bytes.
        with closing(self.open_cursor(Select(fields, f"FROM {pages.table} s"), budget)) as cursor:
            yield from ((batch, None) for batch in cursor.batches(lambda: size))

    def arrays_as_table(self, columns: Mapping[str, NDArray[Any]]) -> tuple[str, list[Value]]:
        listed = (f"pg_catalog.unnest(${number}) AS {name}" for number, name in enumerate(columns, 1))
        return f"(SELECT {', '.join(listed)})", list(map(codec.array_value, columns.values()))

    @contextmanager
    def labels_as_table(self, results: Iterable[Result]) -> Iterator[str]:
        table = f"pg_temp.{unique_name('labels')}"
        uncompressed = ", ".join(
            f"ALTER {column.split()[0]} SET STORAGE EXTERNAL" for column in _PACKED_LABELS.split(",")
        )
        self._link.defer(
            f"CREATE TEMPORARY TABLE {table} ({_PACKED_LABELS})", f"ALTER TABLE {table} {uncompressed}"
        )
        sent = []
        for batch in (batch for result in results for batch in result.batches()):
            ids = Value("int8[]", None) if batch.keys else codec.array_value(batch.ids)
            values = [
                ids,
                *(codec.array_value(each.astype(np.int32)) for each in (batch.clusters, batch.kinds)),
            ]
            values.append(Value("json", batch.keys.lists[0] if batch.keys else None))
            sent.append(
                self._link.send(self._statements.make(f"INSERT INTO {table} VALUES ($1, $2, $3, $4)", values))
            )
            if len(sent) > _BATCHES_AHEAD:
                self._link.wait_for(sent.pop(0))
        yield f"""(
            SELECT id, CASE WHEN cluster OPERATOR(pg_catalog.>=) 0 THEN cluster END AS cluster, key,
                   ('[0:{len(KINDS) - 1}]={{{",".join(KINDS)}}}'::pg_catalog.text[])[kind] AS kind
            FROM (SELECT pg_catalog.unnest(ids) AS id, pg_catalog.unnest(clusters) AS cluster,
                         pg_catalog.unnest(kinds) AS kind, pg_catalog.json_array_elements_text(keys) AS key
                  FROM {self.snapshots.rows_of(f"TABLE {table}", _PACKED_LABELS)}) unpacked)"""
        self._link.defer(f"DROP TABLE {table}")

    def create_from_labels(self, table: str, fields: Sequence[Field], results: Iterable[Result]) -> int:
        # COPY is three times as fast as any statement that inserts.
        create = f"CREATE TABLE {table} ({', '.join(f'{field.name} {field.type}' for field in fields)})"
        id_bytes = self._statements.run(Access.CALLER_WRITE, create, f"TABLE {table}").fsize(0)

        def rows(batch: Result) -> bytes:
            columns: dict[str, tuple[NDArray[Any], NDArray[Any] | int]] = {
                "id": (batch.ids.astype(f"i{id_bytes}"), id_bytes),
                "cluster": (batch.clusters.astype(np.int32), np.where(batch.clusters < 0, -1, 4)),
                "kind": (_KIND_NAMES[batch.kinds], np.strings.str_len(_KIND_NAMES)[batch.kinds]),
            }
            return codec.copy_data([columns[field.expression] for field in fields])

        before, after = self._statements.around(Access.CALLER_WRITE)
        self._link.defer(*before)
        batches = (batch for result in results for batch in result.batches())
        count = self._link.copy_in(f"COPY {table} FROM STDIN (FORMAT binary)", map(rows, batches))
        self._link.defer(*after)
        return count

    def copy_into(self, table: str, select: Select) -> int:
        columns = ", ".join(f"{field.name} {field.type}" for field in select.fields)
        return self.snapshots.insert(table, select.sql, select.values, columns)

    def in_snapshot(self, action: Callable[[], R]) -> R:
        with self.snapshots.held():
            return action()

    @contextmanager
    def savepoint(self) -> Iterator[Savepoint]:
        savepoint, name, error = Savepoint(), unique_name("savepoint"), True
        self._link.defer(f"SAVEPOINT {name}")
        try:
            yield savepoint
            error = savepoint.rolls_back
        finally:
            if error:
                self._link.recover(name)
            self._link.defer(f"RELEASE {name}")

    def stable_text(self, value: str) -> str:
        return self._under_stable_settings([value], "({})::pg_catalog.text")

    def stable_json(self, values: Sequence[str]) -> str:
        as_text = self._under_stable_settings(values, "pg_catalog.jsonb_build_array({})::pg_catalog.text")
        return f"{as_text}::pg_catalog.jsonb"

    def _under_stable_settings(self, values: Sequence[str], conversion: str) -> str:
        """Settings that differ are changed just for the conversion, since the caller's SQL must keep the caller's."""
        own = {name: self._settings[name] for name in _STABLE_SETTINGS}
        differing = [
            name for name, same in _STABLE_SETTINGS.items() if own[name].partition(",")[0] not in same
        ]
        if not differing:
            return conversion.format(", ".join(values))
        change = "pg_catalog.set_config('{}', {}, true)".format
        there = [change(name, sql.quote(_STABLE_SETTINGS[name][0])) for name in differing]
        back = [change(name, sql.quote(own[name])) for name in differing]
        names = ", ".join(f"v{at}" for at in range(len(values)))
        steps = ", ".join([*there, conversion.format(names), *back])
        given = f"(SELECT {', '.join(values)} OFFSET 0) given({names})"
        return f"(SELECT (ARRAY[{steps}])[{len(there) + 1}] FROM {given})"

    def shard_step(self, function: str, order: str, fields: Sequence[Field]) -> str | None:
        return None

    def is_restricted(self) -> bool:
        return False

    def setting(self, name: str) -> str:
        return self._settings[name] if name in self._settings else super().setting(name)

    def set_local(self, name: str, value: str) -> None:
        self._settings[name] = value
        self._link.defer(set_local(name, value))
