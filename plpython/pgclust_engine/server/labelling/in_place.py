"""Labels in a column of the source table.

Readers and writers go on while the rows are clustered. Writers are then held off for the update alone: a writer
that met our row locks halfway through its own work could be chosen as a deadlock's victim.
"""

from pgclust_engine.errors import InvalidParameter, NoPrivilege, WrongObjectType, WrongState
from pgclust_engine.server import spi
from pgclust_engine.server.call import Call
from pgclust_engine.server.catalog import Column
from pgclust_engine.server.labelling import joins
from pgclust_engine.server.labelling.columns import LabelColumns, column_names
from pgclust_engine.server.labelling.outcome import Outcome
from pgclust_engine.server.reader import Reader
from pgclust_engine.server.source import Source, open_source

_ELSEWHERE = "Give output_table to write the labels to a table of their own."
_HAS_FOREIGN_PARTITIONS = """
    SELECT EXISTS (SELECT FROM pg_partition_tree($1::regclass) JOIN pg_foreign_table ON ftrelid = relid)"""


class InPlace:
    def __init__(self, call: Call, source: Source) -> None:
        self._call = call
        name = call.arguments.text("source").strip()
        if source.relation is None or source.relation.kind not in "rp":
            raise WrongObjectType("source must be a table to take a label column", hint=_ELSEWHERE)
        oid = spi.Value("oid", source.relation.oid)
        if not spi.scalar("SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = $1", oid):
            raise NoPrivilege(
                f'must be owner of table "{name}" to label it',
                detail="The cluster numbers that have been used are kept in the label column's comment.",
                hint=_ELSEWHERE,
            )
        if spi.scalar(_HAS_FOREIGN_PARTITIONS, oid):
            raise WrongObjectType(
                f'table "{name}" has foreign partitions, so it cannot take a label column',
                detail="Each server commits on its own, so a failure could leave the labels half written.",
                hint=_ELSEWHERE,
            )
        # Other runs wait here, and so does whatever could change the table's definition.
        call.caller.write(f"LOCK TABLE {source.sql} IN SHARE UPDATE EXCLUSIVE MODE")
        self.source = self.table = open_source(call.caller, source.sql)
        self.sql = source.sql
        self.columns = LabelColumns(
            column_names(call.arguments), self.table, call.arguments.boolean("overwrite")
        )
        if spi.scalar("SELECT row_security_active($1)", oid):
            call.job.notice(
                f'row-level security applies to "{name}", so rows that it hides are left as they are'
            )

    def check(self, reader: Reader) -> None:
        self._key = reader.key
        self._inputs = _inputs(reader)
        for column in self.columns.columns:
            if any(column.name == used.name for used in self._inputs):
                raise InvalidParameter(
                    f'column "{column.name}" is read by the clustering, so it cannot be written'
                )

    def prepare(self, outcome: Outcome) -> None:
        """In the snapshot of the clustering."""
        self._changes = joins.stage(
            self.table, self._key, self._inputs, outcome, self.columns.differ("s", "r")
        )

    def write(self) -> int:
        caller, changes = self._call.caller, self._changes
        if self.columns.absent or changes.rows:
            # In one step, as a second upgrade could deadlock with a transaction that reads and then writes.
            mode = "ACCESS EXCLUSIVE" if self.columns.absent else "EXCLUSIVE"
            caller.write(f"LOCK TABLE {self.sql} IN {mode} MODE")
        self.columns.add_absent(caller, self.sql)
        changed = self._update() if changes.rows else 0
        changes.drop()
        return changed

    def _update(self) -> int:
        """A label belongs to a key with certain inputs. A row that now has others is a row that came later."""
        caller, changes = self._call.caller, self._changes
        now = ", ".join(column.sql("t") for column in self._inputs)
        then = ", ".join(f"c.c{place}" for place in range(len(self._inputs)))
        due = f"""{joins.matches_staged(self._key)} AND {self.columns.differ("t", "c")}
                  AND pg_catalog.record_image_eq(ROW({now}), ROW({then}))"""
        update = f"UPDATE {self.sql} t SET {self.columns.assignments('c')} FROM {changes.sql} c WHERE {due}"
        changed: int = caller.write(update).nrows()
        if changed < changes.rows:
            left = caller.query(f"SELECT pg_catalog.count(*) FROM {self.sql} t, {changes.sql} c WHERE {due}")
            if kept := left[0]["count"]:
                raise WrongState(
                    f"a policy, rule or trigger kept {kept} of {changes.rows} rows from being labelled",
                    hint=_ELSEWHERE,
                )
            self._call.job.notice(
                f"{changes.rows - changed} of {changes.rows} rows changed while they were clustered, "
                "and were left as they are",
                hint="The next run labels them.",
            )
        return changed


def _inputs(reader: Reader) -> list[Column]:
    """The key's columns, then all others that decide a row's label."""
    grouped = [column for grouping in reader.groupings.values() for column in grouping.columns]
    features = reader.features.columns if reader.features else []
    used = (*reader.key.columns, *features, reader.weight, reader.time, *grouped)
    return list(dict.fromkeys(column for column in used if column is not None))
