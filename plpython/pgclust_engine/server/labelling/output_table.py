"""Labels in a table of their own, beside the source's key columns.

A rerun changes rows and never the table itself, so its readers go on, and its views, grants and indexes stay.
"""

import json

from pgclust_engine.errors import DuplicateTable, InvalidParameter, NoPrivilege, WrongObjectType, WrongState
from pgclust_engine.server import spi
from pgclust_engine.server.call import Call
from pgclust_engine.server.catalog import INTEGER_TYPES
from pgclust_engine.server.destination import claim
from pgclust_engine.server.keys import Key
from pgclust_engine.server.labelling import joins
from pgclust_engine.server.labelling.columns import LabelColumns, column_names
from pgclust_engine.server.labelling.marks import read_mark, write_mark
from pgclust_engine.server.labelling.outcome import Outcome
from pgclust_engine.server.source import Source, open_source

_MARK = "labels by"


class OutputTable:
    def __init__(self, call: Call, source: Source, key: Key) -> None:
        self._call = call
        self._key = key
        self.source = source
        self._overwrite = call.arguments.boolean("overwrite")
        self._names = column_names(call.arguments)
        if clash := {column.name for column in key.columns} & set(self._names):
            raise InvalidParameter(f'column "{min(clash)}" is part of the key, so it cannot be written')
        self._mark = f"{_MARK} {json.dumps([column.name for column in key.columns], ensure_ascii=False)}"
        self._destination = claim(call, "output_table", self._check_existing)
        self.sql, existing = self._destination.sql, self._destination.existing
        # An earlier run's table. Any other is replaced.
        self.table = existing if existing is not None and self._is_continued(existing) else None
        self.columns = LabelColumns(self._names, self.table, self._overwrite)

    def _is_continued(self, table: Source) -> bool:
        return read_mark(table, None, _MARK) == self._mark and set(self._key.columns) <= set(table.columns)

    def _check_existing(self, table: Source, name: str) -> None:
        if table.sql == self.source.sql:
            raise InvalidParameter(
                f'output_table "{name}" is the source',
                hint="Leave output_table out to add a column to the source.",
            )
        facts = spi.execute(
            """SELECT pg_has_role(relowner, 'USAGE') AS owned, row_security_active(oid) AS secured,
                      EXISTS (SELECT FROM pg_inherits WHERE oid IN (inhrelid, inhparent)) AS inherits
               FROM pg_class WHERE oid = $1::regclass""",
            spi.text(table.sql),
        )[0]
        if facts["inherits"]:
            raise WrongObjectType(
                f'output_table "{name}" is a partition, a parent or a child of another table'
            )
        if not facts["owned"]:
            raise NoPrivilege(f'must be owner of output_table "{name}"')
        if self._is_continued(table):
            if facts["secured"]:
                raise WrongState(f'row-level security could hide rows of output_table "{name}"')
        elif not self._overwrite:
            reason = (
                "has another key" if read_mark(table, None, _MARK) else "was not written by cluster_table"
            )
            raise DuplicateTable(
                f'output_table "{name}" exists, and {reason}',
                hint="Choose another name, or add overwrite => true to replace it.",
            )

    def prepare(self, outcome: Outcome) -> None:
        """In the snapshot of the clustering."""
        self._outcome = outcome
        # Whole numbers in memory are the keys. Other keys, and rows outside the filter, come from the source.
        filtered = self._call.arguments.given("filter")
        in_memory = self._key.is_number and self._key.columns[0].is_builtin(*INTEGER_TYPES) and not filtered
        self._staged = None if in_memory else self._stage(outcome)

    def _stage(self, outcome: Outcome) -> joins.Staged:
        staged = joins.stage(self.source, self._key, self._key.columns, outcome)
        if spi.volatile(lambda: spi.scalar(f"SELECT count(kind) FROM {staged.sql}")) != outcome.rows:
            raise WrongState(
                "source gave other rows when it was read again",
                hint="Store the rows of a query that is random, or that reads remote data, in a table first.",
            )
        return staged

    def write(self) -> int:
        rows = (
            f"(SELECT cluster, kind, id AS c0 FROM {joins.LABELS})"
            if self._staged is None
            else self._staged.sql
        )
        with joins.offering(self._outcome):
            changed = self._create(rows) if self.table is None else self._synchronize(rows)
        if self._staged is not None:
            self._staged.drop()
        write_mark(self.sql, None, self._mark)
        return changed

    def _create(self, rows: str) -> int:
        caller, keys, labels = self._call.caller, self._key.columns, self.columns.columns
        if self._destination.existing is not None:
            caller.write(f"DROP TABLE {self.sql}")
        create = f"CREATE TABLE {self.sql} ({self._column_list}) AS SELECT"
        if self._staged is None:
            # Faster than an INSERT.
            values = [f"c0::{keys[0].declared}", *(column.value for column in labels)]
            count = self._count(f"{create} {', '.join(values)} FROM {rows} c")
        else:
            # This keeps the keys' lengths and collations.
            values = [*(column.sql() for column in keys), *(f"NULL::{column.type}" for column in labels)]
            caller.write(
                f"{create} {', '.join(values)} FROM {self.source.sql} s WITH NO DATA", *self.source.values
            )
            count = self._insert(f"{rows} c")
        # Without a key, a table that is published for replication would refuse a rerun's updates.
        caller.write(f"ALTER TABLE {self.sql} REPLICA IDENTITY FULL")
        self.sql = open_source(caller, self.sql).sql
        return count

    @property
    def _column_list(self) -> str:
        return ", ".join(map(spi.quote, [*(column.name for column in self._key.columns), *self._names]))

    def _insert(self, rows: str) -> int:
        values = [f"c.c{place}" for place in range(len(self._key.columns))]
        values += [f"c.{column.value}" for column in self.columns.columns]
        return self._count(
            f"INSERT INTO {self.sql} ({self._column_list}) SELECT {', '.join(values)} FROM {rows}"
        )

    def _synchronize(self, rows: str) -> int:
        """One join finds the differences. Nobody else can write to the table, so its rows stay at their ctid."""
        self.columns.add_absent(self._call.caller, self.sql)
        same, differ = joins.matches_staged(self._key), self.columns.differ("t", "c")
        delta = f"pg_temp.{spi.unique_name('differences')}"
        due = self._count(f"""
            CREATE TEMPORARY TABLE {delta} ON COMMIT DROP AS
            SELECT t.ctid AS place, c.* FROM {self.sql} t FULL JOIN {rows} c ON {same}
            WHERE t.ctid IS NULL OR c.c0 IS NULL OR {differ}""")
        spi.execute(f"ANALYZE {delta} (place, c0)")
        there = f"{delta} c WHERE t.ctid OPERATOR(pg_catalog.=) c.place"
        changed = (
            self._count(f"DELETE FROM {self.sql} t USING {there} AND c.c0 IS NULL")
            + self._count(
                f"UPDATE {self.sql} t SET {self.columns.assignments('c')} FROM {there} AND c.c0 IS NOT NULL"
            )
            + self._insert(f"{delta} c WHERE c.place IS NULL")
        )
        if changed < due:
            raise WrongState(f"a rule or trigger kept {due - changed} of {due} rows from being labelled")
        spi.execute(f"DROP TABLE {delta}")
        return changed

    def _count(self, statement: str) -> int:
        return int(self._call.caller.write(statement).nrows())
