"""Labels in a column of the source table.

Readers and writers go on while the rows are clustered. Writers are then held off for the update alone.
"""

from pgclust_engine.database.call import Call
from pgclust_engine.database.marks import Mark
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.source import Source, find_relation, is_relation_name
from pgclust_engine.database.writing import staging, tables
from pgclust_engine.database.writing.columns import LabelColumns, column_names
from pgclust_engine.database.writing.destination import Destination
from pgclust_engine.database.writing.locks import hold_writers_off
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.runtime.errors import InvalidParameter, NoPrivilege, WrongObjectType, WrongState

_ELSEWHERE = "Give output_table to write the labels to a table of their own."


def lock_source(call: Call) -> None:
    """Lock the table that is to be labelled in place, before its columns are read.

    Other runs wait here, and so does whatever could change the table's definition.
    """
    name = call.arguments.text("source").strip()
    relation = find_relation(call.session, name) if is_relation_name(name) else None
    if relation is None or relation.kind not in "rp":
        # Opening the source, or `InPlace`, says what is wrong.
        return
    table = Source(call.session, relation.sql, [])
    if not tables.is_owned(table):
        raise NoPrivilege(
            f'must be owner of table "{name}" to label it',
            detail="The cluster numbers that have been used are kept with the label column.",
            hint=_ELSEWHERE,
        )
    if tables.has_foreign_children(table):
        raise WrongObjectType(
            f'table "{name}" has foreign partitions or children, so it cannot take a label column',
            detail="Each server commits on its own, so a failure could leave the labels half written.",
            hint=_ELSEWHERE,
        )
    call.session.execute_as_caller(f"LOCK TABLE {table.sql} IN SHARE UPDATE EXCLUSIVE MODE")


def require_table(source: Source) -> None:
    """Refuse a source that has no columns of its own to write to."""
    if source.relation is None or source.relation.kind not in "rp":
        raise WrongObjectType("source must be a table to take a label column", hint=_ELSEWHERE)


class InPlace:
    """The `Target` that is the source itself, which `lock_source` has locked."""

    def __init__(self, call: Call, plan: ReadPlan) -> None:
        self._session, self._job, self._source = call.session, call.job, plan.source
        self.table: Source | None = plan.source
        self.destination: Destination | None = None
        self.sql, self.key = plan.source.sql, plan.key
        overwrite = call.arguments.boolean("overwrite")
        self.columns = LabelColumns(call.session, column_names(call), plan.source, overwrite)
        if tables.hides_rows(plan.source):
            name = call.arguments.text("source").strip()
            call.job.notice(
                f'row-level security applies to "{name}", so rows that it hides are left as they are'
            )
        self._values = plan.deciding_columns()
        self._inputs = list(dict.fromkeys([*self.key.columns, *self._values]))
        for column in self.columns.columns:
            if any(column.name == used.name for used in self._inputs):
                raise InvalidParameter(
                    f'column "{column.name}" is read by the clustering, so it cannot be written'
                )

    def _needs_writing(self, table: str, labels: str) -> str:
        return "true" if self.columns.hidden_values else self.columns.differ(table, labels)

    def prepare(self, labelling: Labelling) -> None:
        """Stage the rows whose label changes."""
        changes = self._needs_writing("s", "r")
        self._changes = staging.stage(self._source, self.key, self._inputs, labelling, changes)

    def write(self, next_number: int) -> tuple[int, Mark]:
        session, changes = self._session, self._changes
        if self.columns.absent or changes.rows:
            rows = f"{self.sql} t JOIN {changes.sql} c ON {staging.matches_staged(self.key)}"
            hold_writers_off(session, self.sql, bool(self.columns.absent), lambda: rows)
        self.columns.require_empty()
        self.columns.add_absent(self.sql)
        mark = self.columns.mark(self.sql, next_number)
        changed = self._update() if changes.rows else 0
        session.execute(f"DROP TABLE {changes.sql}")
        return changed, mark

    def _update(self) -> int:
        """Label the staged rows, except those whose key or inputs have changed since they were read."""
        session, changes = self._session, self._changes
        now = ", ".join(column.sql("t") for column in self._inputs)
        then = ", ".join(f"c.c{at}" for at in range(len(self._inputs)))
        due = f"""{staging.matches_staged(self.key)} AND {self._needs_writing("t", "c")}
                  AND pg_catalog.record_image_eq(ROW({now}), ROW({then}))"""
        expected = self._count_staged(due) if tables.can_divert_writes(self._source) else None
        update = f"UPDATE {self.sql} t SET {self.columns.assignments('c')} FROM {changes.sql} c WHERE {due}"
        changed: int = session.execute_as_caller(update).row_count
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
            self._job.notice(
                f"{changes.rows - changed} of {changes.rows} rows changed while they were clustered, "
                "and were left as they are",
                hint="The next run labels them.",
            )
        return changed

    def _is_same_row(self) -> str:
        """SQL for whether `t` is the staged row `c`, updated. An update moves a row, so a keyless one goes by value."""
        if not self.key.is_address:
            return staging.matches_staged(self.key)
        now = ", ".join(column.sql("t") for column in self._values)
        then = ", ".join(f"c.c{self._inputs.index(column)}" for column in self._values)
        as_text = self._session.stable_text
        return f"{as_text(f'ROW({now})')} OPERATOR(pg_catalog.=) {as_text(f'ROW({then})')}"

    def _count_staged(self, condition: str) -> int:
        """How many staged rows `c` meet a condition with some row `t` of the table."""
        exists = f"EXISTS (SELECT FROM {self.sql} t WHERE {condition})"
        query = f"SELECT pg_catalog.count(*) FROM {self._changes.sql} c WHERE {exists}"
        rows = self._session.query_as_caller(query)
        return int(rows[0]["count"])
