"""Labels in a table of their own, beside the source's key columns.

A rerun changes rows and never the table itself, so its readers go on, and its views, grants and indexes stay.
"""

from dataclasses import replace

from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import quoted_names
from pgclust_engine.database.marks import Mark, read_marks, write_mark
from pgclust_engine.database.names import quote
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.session import Field, unique_name
from pgclust_engine.database.source import Source, find_relation
from pgclust_engine.database.writing import staging, tables
from pgclust_engine.database.writing.columns import LabelColumns, column_names
from pgclust_engine.database.writing.destination import Destination, claim, refuse_if_read
from pgclust_engine.database.writing.locks import hold_writers_off
from pgclust_engine.database.writing.origin import Origin
from pgclust_engine.database.writing.tables import count_rows
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.runtime.errors import DuplicateTable, InvalidParameter, NoPrivilege, WrongState

# The key's type has no order, a key is too long for an index, or the user has added a row twice.
_CANNOT_BE_INDEXED = ("42704", "42883", "54000", "23505")
_OR_DELETE = (
    "Choose another name, or add overwrite => true to replace its rows, with any values of your own in them."
)


class OutputTable:
    """The `Target` that is a table of its own. `read` is the source with any filter."""

    def __init__(self, call: Call, source: Source, key: Key, read: Source) -> None:
        self._call, self._session, self._read = call, call.session, read
        self._source, self._source_key = source, key
        self._overwrite = call.arguments.boolean("overwrite")
        self._names = column_names(call)
        if clash := {column.name for column in key.columns} & set(self._names):
            raise InvalidParameter(f'column "{min(clash)}" is part of the key, so it cannot be written')
        if key.is_address:
            raise InvalidParameter(
                "ctid cannot be the key of an output_table",
                detail="An update or VACUUM FULL gives a row another ctid, and so another row's label.",
                hint="Leave output_table out to label the table in place, or give it a primary key.",
            )
        # The table that this run goes on with, and its own key columns. Any other table is replaced.
        self.table: Source | None = None
        self.key = key
        self._has_other_query = False
        self._claimed = claim(call, "output_table", self._check_existing)
        self.destination: Destination | None = self._claimed
        self.sql = self._claimed.sql
        self.columns = LabelColumns(call.session, self._names, self.table, self._overwrite)

    def _check_existing(self, table: Source, name: str) -> None:
        refuse_if_read(table, "output_table", name, self._read)
        if not tables.is_owned(table):
            raise NoPrivilege(f'must be owner of output_table "{name}"')
        marks = {
            column: mark
            for column, mark in read_marks(self._session, table.sql).items()
            if mark.role == "key"
        }
        earlier = next(filter(None, (Origin.from_note(mark.note) for mark in marks.values())), None)
        origin = Origin.of(self._source, self._source_key, table.sql)
        key = Key(self._session, [column for column in table.columns if column.name in (marks or origin.key)])
        renamed = earlier is not None and origin.has_the_key_of(earlier)
        if not (self._holds_key(key, renamed) and (marks or self._awaits_labels(table))):
            if not self._overwrite:
                reason = "has another key" if marks else "was not written by cluster_table"
                raise DuplicateTable(
                    f'output_table "{name}" exists, and {reason}',
                    hint="Choose another name, or add overwrite => true to drop it, with all its rows and columns.",
                )
            self.table, self.key = None, self._source_key
            return
        if tables.hides_rows(table):
            raise WrongState(f'row-level security could hide rows of output_table "{name}"')
        if earlier is not None and not origin.reads_the_tables_of(earlier) and not self._overwrite:
            raise DuplicateTable(
                f'output_table "{name}" holds the labels of another source',
                detail=f"Its rows came from {', '.join(earlier.tables) or 'a query that reads no table'}.",
                hint=_OR_DELETE,
            )
        self.table, self.key = table, key
        self._has_other_query = earlier is not None and origin.query != earlier.query

    def _holds_key(self, key: Key, renamed: bool) -> bool:
        """Whether some columns of an existing table can stand for the source's key."""
        wanted = self._source_key.columns
        return len(key.columns) == len(wanted) and all(
            (replace(own, name=column.name) if renamed else own) == column
            for own, column in zip(key.columns, wanted, strict=True)
        )

    def _awaits_labels(self, table: Source) -> bool:
        """Whether it is an empty table with the label column, as a migration makes one."""
        return any(column.name == self._names[0] for column in table.columns) and tables.has_no_row(table)

    def prepare(self, labelling: Labelling) -> None:
        """Stage the rows to write, unless the labels alone make them up."""
        self._labelling = labelling
        # Whole numbers in memory are the keys. Other keys, and rows outside the filter, come from the source.
        in_memory = self._source_key.is_integer and not self._call.arguments.given("filter")
        self._staged = None if in_memory else self._stage(labelling)

    def _stage(self, labelling: Labelling) -> staging.Staged:
        staged = staging.stage(self._source, self._source_key, self._source_key.columns, labelling)
        if self._session.execute(f"SELECT count(kind) FROM {staged.sql}").rows[0]["count"] != labelling.rows:
            raise WrongState(
                "source gave other rows when it was read again",
                hint="Store the rows of a query that is random, or that reads remote data, in a table first.",
            )
        return staged

    def write(self, next_number: int) -> tuple[int, Mark]:
        if self.table is None:
            changed = self._create()
            mark = self.columns.mark(self.sql, next_number)
        elif self._staged is not None:
            changed, mark = self._synchronize(self.table, self._staged.sql, next_number)
        else:
            with self._session.labels_as_table(self._labelling) as labels:
                rows = f"(SELECT cluster, kind, id AS c0 FROM {labels} r)"
                changed, mark = self._synchronize(self.table, rows, next_number)
        if self._staged is not None:
            self._session.execute(f"DROP TABLE {self._staged.sql}")
        self._mark_key()
        return changed, mark

    def _mark_key(self) -> None:
        """Mark the key's columns. The first time they also become the primary key, which replication needs."""
        first = read_marks(self._session, self.sql).get(self.key.columns[0].name)
        if (first is None or first.sequence is None) and not self._add_primary_key():
            # Without either, a table that is published for replication would refuse a rerun's updates.
            self._session.execute_as_caller(f"ALTER TABLE {self.sql} REPLICA IDENTITY FULL")
        note = Origin.of(self._source, self._source_key, self.sql).note()
        for column in self.key.columns:
            write_mark(self._session, self.sql, column.name, "key", note=note)

    def _add_primary_key(self) -> bool:
        """Whether the table has one afterwards."""
        if self.table is not None and self.table.relation is not None and self.table.relation.primary_key:
            return True
        add = f"ALTER TABLE {self.sql} ADD PRIMARY KEY ({quoted_names(self.key.columns)})"
        return not self._session.failure_of(lambda: self._session.execute_as_caller(add), *_CANNOT_BE_INDEXED)

    def _create(self) -> int:
        session, keys, labels = self._session, self.key.columns, self.columns.columns
        if self._claimed.existing is not None:
            session.execute_as_caller(f"DROP TABLE {self.sql}")
        if self._staged is None:
            fields = [Field(quote(keys[0].name), "id", keys[0].declared)]
            fields += [Field(column.sql, column.value, column.type) for column in labels]
            count = session.create_from_labels(self.sql, fields, self._labelling)
        else:
            # This keeps the keys' lengths and collations.
            values = [*(column.sql() for column in keys), *(f"NULL::{column.type}" for column in labels)]
            empty = f"SELECT {', '.join(values)} FROM {self._source.sql} s WITH NO DATA"
            session.execute_as_caller(
                f"CREATE TABLE {self.sql} ({self._column_list}) AS {empty}", *self._source.values
            )
            count = self._insert(f"{self._staged.sql} c")
        created = find_relation(session, self.sql)
        assert created is not None
        self.sql = created.sql
        return count

    @property
    def _column_list(self) -> str:
        return ", ".join(map(quote, [*(column.name for column in self.key.columns), *self._names]))

    def _insert(self, rows: str) -> int:
        values = [f"c.c{at}" for at in range(len(self.key.columns))]
        values += [f"c.{column.value}" for column in self.columns.columns]
        insert = f"INSERT INTO {self.sql} ({self._column_list}) SELECT {', '.join(values)} FROM {rows}"
        return self._session.execute_as_caller(insert).row_count

    def _differences(self, rows: str) -> str:
        """A query of the rows to delete (no c0), to insert (no address) and to update."""
        return f"""
            SELECT t.ctid AS address, c.* FROM {self.sql} t FULL JOIN {rows} c ON {staging.matches_staged(self.key)}
            WHERE t.ctid IS NULL OR c.c0 IS NULL OR {self.columns.differ("t", "c")}"""

    def _synchronize(self, table: Source, rows: str, next_number: int) -> tuple[int, Mark]:
        """One join finds the differences. Nobody else can write to the table, so its rows stay at their ctid."""
        session, delta = self._session, f"pg_temp.{unique_name('differences')}"
        differences = self._differences(rows)
        there = f"{delta} c WHERE t.ctid OPERATOR(pg_catalog.=) c.address"

        def find_rows() -> str:
            session.execute_as_caller(f"CREATE TEMPORARY TABLE {delta} ON COMMIT DROP AS {differences}")
            session.execute(f"ANALYZE {delta} (address, c0)")
            return f"{self.sql} t, {there}"

        hold_writers_off(session, self.sql, bool(self.columns.absent), find_rows)
        self.columns.require_empty()
        counts = session.query(f"SELECT count(*) AS due, count(*) - count(c0) AS gone FROM {delta}")[0]
        if counts["gone"] and not self._overwrite:
            self._refuse_losing_values(table, counts["gone"])
        self.columns.add_absent(self.sql)
        mark = self.columns.mark(self.sql, next_number)
        session.execute_as_caller(f"DELETE FROM {self.sql} t USING {there} AND c.c0 IS NULL")
        assignments = self.columns.assignments("c")
        session.execute_as_caller(f"UPDATE {self.sql} t SET {assignments} FROM {there} AND c.c0 IS NOT NULL")
        self._insert(f"{delta} c WHERE c.address IS NULL")
        session.execute(f"DROP TABLE {delta}")
        if tables.can_divert_writes(table) and (kept := count_rows(session, f"({differences}) d")):
            raise WrongState(f"a rule or trigger kept {kept} of {counts['due']} rows from being labelled")
        return counts["due"], mark

    def _refuse_losing_values(self, table: Source, gone: int) -> None:
        """Refuse to delete rows with values of the user's if another query, or no row in common, suggests a mistake."""
        ours = {
            *read_marks(self._session, self.sql),
            *self._names,
            *(column.name for column in self.key.columns),
        }
        added = [column for column in table.columns if column.name not in ours]
        if added and (self._has_other_query or gone == count_rows(self._session, self.sql)):
            raise DuplicateTable(
                f'output_table "{self._claimed.name}" seems to hold the labels of another source',
                detail=f"This run would delete {gone} of its rows, with their values in {quoted_names(added)}.",
                hint=_OR_DELETE,
            )
