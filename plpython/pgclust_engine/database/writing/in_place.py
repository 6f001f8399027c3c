"""Labels in a column of the source table.

Readers and writers go on while the rows are clustered. Writers are then held off for the update alone.
"""

from pgclust_engine.backend.host import Call
from pgclust_engine.database.marks import Mark
from pgclust_engine.database.reading.keys import choose_key
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.source import Source, open_relation
from pgclust_engine.database.writing import staging as joins
from pgclust_engine.database.writing import tables
from pgclust_engine.database.writing.columns import LabelColumns, column_names
from pgclust_engine.database.writing.locks import hold_writers_off
from pgclust_engine.pipeline.labelling import Outcome
from pgclust_engine.runtime.errors import InvalidParameter, NoPrivilege, WrongObjectType, WrongState

_ELSEWHERE = "Give output_table to write the labels to a table of their own."


class InPlace:
    """Making one locks the table against other runs, and refuses what must not be overwritten."""

    destination = None

    def __init__(self, call: Call, source: Source, id_column: str | None) -> None:
        self._call = call
        name = call.arguments.text("source").strip()
        if source.relation is None or source.relation.kind not in "rp":
            raise WrongObjectType("source must be a table to take a label column", hint=_ELSEWHERE)
        if not tables.is_owned(source):
            raise NoPrivilege(
                f'must be owner of table "{name}" to label it',
                detail="The cluster numbers that have been used are kept with the label column.",
                hint=_ELSEWHERE,
            )
        if tables.has_foreign_children(source):
            raise WrongObjectType(
                f'table "{name}" has foreign partitions or children, so it cannot take a label column',
                detail="Each server commits on its own, so a failure could leave the labels half written.",
                hint=_ELSEWHERE,
            )
        # Other runs wait here, and so does whatever could change the table's definition.
        call.caller.write(f"LOCK TABLE {source.sql} IN SHARE UPDATE EXCLUSIVE MODE")
        self.source = self.table = open_relation(call.caller, source.sql)
        self.sql = source.sql
        self.source_key = self.key = choose_key(self.table, id_column, "address")
        self.columns = LabelColumns(
            column_names(call.arguments), self.table, call.arguments.boolean("overwrite")
        )
        if tables.hides_rows(source):
            call.job.notice(
                f'row-level security applies to "{name}", so rows that it hides are left as they are'
            )

    def check(self, reader: Reader) -> None:
        self._values = reader.deciding_columns()
        self._inputs = list(dict.fromkeys([*self.key.columns, *self._values]))
        for column in self.columns.columns:
            if any(column.name == used.name for used in self._inputs):
                raise InvalidParameter(
                    f'column "{column.name}" is read by the clustering, so it cannot be written'
                )

    def _needs_writing(self, table: str, labels: str) -> str:
        return "true" if self.columns.hidden_values else self.columns.differ(table, labels)

    def prepare(self, outcome: Outcome) -> None:
        """Set aside the rows whose label changes. It runs in the snapshot of the clustering."""
        self._changes = joins.stage(
            self.table, self.key, self._inputs, outcome, self._needs_writing("s", "r")
        )

    def write(self, next_number: int) -> tuple[int, Mark]:
        """Write the labels. Returns the number of rows written, and the label column's mark."""
        caller, changes = self._call.caller, self._changes
        if self.columns.absent or changes.rows:
            rows = f"{self.sql} t JOIN {changes.sql} c ON {joins.matches_staged(self.key)}"
            hold_writers_off(caller, self.sql, bool(self.columns.absent), lambda: rows)
        self.columns.require_empty()
        self.columns.add_absent(caller, self.sql)
        mark = self.columns.mark(self.sql, next_number)
        changed = self._update() if changes.rows else 0
        changes.drop()
        return changed, mark

    def _update(self) -> int:
        """A label belongs to a key with certain inputs. A row that now has others is a row that came later."""
        caller, changes = self._call.caller, self._changes
        now = ", ".join(column.sql("t") for column in self._inputs)
        then = ", ".join(f"c.c{place}" for place in range(len(self._inputs)))
        due = f"""{joins.matches_staged(self.key)} AND {self._needs_writing("t", "c")}
                  AND pg_catalog.record_image_eq(ROW({now}), ROW({then}))"""
        expected = self._count_staged(due) if tables.can_divert_writes(self.table) else None
        update = f"UPDATE {self.sql} t SET {self.columns.assignments('c')} FROM {changes.sql} c WHERE {due}"
        changed: int = caller.write(update).nrows()
        if expected is not None:
            # The statement's own count includes rows whose change a trigger has undone.
            labelled = self._count_staged(f"{self._is_same_row()} AND NOT {self.columns.differ('t', 'c')}")
            if labelled < expected:
                raise WrongState(
                    f"a policy, rule or trigger kept {expected - labelled} of {changes.rows} rows from being labelled",
                    hint=_ELSEWHERE,
                )
            changed = expected
        if changed < changes.rows:
            self._call.job.notice(
                f"{changes.rows - changed} of {changes.rows} rows changed while they were clustered, "
                "and were left as they are",
                hint="The next run labels them.",
            )
        return changed

    def _is_same_row(self) -> str:
        """SQL: is `t` the staged row `c` after its update? That moves a row, so one without a key is known by value."""
        if not self.key.is_address:
            return joins.matches_staged(self.key)
        now = ", ".join(column.sql("t") for column in self._values)
        then = ", ".join(f"c.c{self._inputs.index(column)}" for column in self._values)
        return f"pgclust.key_text(ROW({now})) OPERATOR(pg_catalog.=) pgclust.key_text(ROW({then}))"

    def _count_staged(self, condition: str) -> int:
        """How many staged rows `c` meet a condition with some row `t` of the table."""
        exists = f"EXISTS (SELECT FROM {self.sql} t WHERE {condition})"
        rows = self._call.caller.query(
            f"SELECT pg_catalog.count(*) FROM {self._changes.sql} c WHERE {exists}"
        )
        return int(rows[0]["count"])
