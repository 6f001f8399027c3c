"""Marks: how a later run knows which columns cluster_table wrote, and which numbers it has used.

A mark is a sequence that the column owns. It follows the column through renames, moves and dumps, and is dropped with
it. Its name tells the column's role, and its start value, which unlike its current value obeys a rollback, is the next
cluster number. A line in the column's comment is a mark too. It serves owners who may not create objects in the
schema, and otherwise becomes a sequence at the next run.
"""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.database.names import literal, quote
from pgclust_engine.database.session import Access, Session, Value, text
from pgclust_engine.runtime.errors import SerializationFailure

Role = Literal["clusters", "kinds", "key"]

_PURPOSES = {
    "clusters": "marks a label column of cluster_table(); its start value is the next cluster number",
    "kinds": "marks a kind column of cluster_table()",
    "key": "marks a key column of an output table of cluster_table()",
}
_LINE = re.compile(r"(?m)^[ \t]*pgclust: (clusters \(next number (\d{1,10})\)|kinds|key)[ \t\r]*$")
# In the comment of an output table, it marks the key columns.
_TABLE_LINE = re.compile(r"(?m)^[ \t]*pgclust: labels by (\[.*\])[ \t\r]*$")

_SEQUENCES = """
    SELECT attname::text AS column, split_part(relname, '_', 2) AS role, seqstart AS next_number,
           format('%s.%I', relnamespace::regnamespace, relname) AS sequence, obj_description(c.oid, 'pg_class') AS note
    FROM pg_depend JOIN pg_class c ON c.oid = objid JOIN pg_sequence ON seqrelid = c.oid
    JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE (classid, refclassid, refobjid) = ('pg_class'::regclass, 'pg_class'::regclass, $1::regclass)
        AND relname ~ '^pgclust_(clusters|kinds|key)_'
    ORDER BY seqstart"""
_COMMENTS = """
    SELECT attname::text AS column, description, d.ctid::text AS version FROM pg_description d
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
    WHERE classoid = 'pg_class'::regclass AND objoid = $1::regclass"""


@dataclass(frozen=True)
class Mark:
    """What a column is to cluster_table."""

    role: Role
    next_number: int = 0
    # The sequence's qualified name. None for a line in a comment.
    sequence: str | None = None
    # Whatever `write_mark` was given to keep.
    note: str = ""

    @property
    def identity(self) -> str | None:
        """The sequence's own name, which tells this column from any other, whatever it is called now."""
        return self.sequence and self.sequence.rpartition(".")[2]


def read_marks(session: Session, table: str | int) -> dict[str, Mark]:
    """Return the marks of a table, given its qualified name or its OID, by the names of its columns."""
    marks: dict[str, Mark] = {}
    for row in session.query(
        f"{_COMMENTS} AND strpos(description, 'pgclust: ') > 0", Value("regclass", str(table))
    ):
        if row["column"] is None and (line := _TABLE_LINE.search(row["description"])):
            with suppress(ValueError, TypeError):
                marks |= dict.fromkeys(json.loads(line[1]), Mark("key"))
        elif row["column"] is not None and (line := _LINE.search(row["description"])):
            role: Role = "clusters" if line[2] else "kinds" if line[1] == "kinds" else "key"
            marks[row["column"]] = Mark(role, _in_range(int(line[2] or 0)))
    for row in session.query(_SEQUENCES, Value("regclass", str(table))):
        note = (row["note"] or "").partition("\n")[2]
        noted = marks[row["column"]].next_number if row["column"] in marks else 0
        next_number = _in_range(max(row["next_number"], noted))
        marks[row["column"]] = Mark(row["role"], next_number, row["sequence"], note)
    return marks


def _in_range(number: int) -> int:
    return min(max(number, 0), MAX_INTEGER + 1)


def write_mark(
    session: Session, table: str, column: str, role: Role, next_number: int = 0, note: str = ""
) -> Mark:
    """Mark a column. It fails if another run has done so since this transaction's snapshot was taken."""
    old = read_marks(session, table).get(column)
    sequence = old.sequence if old else None
    if old and sequence and old.role != role:
        session.execute(f"DROP SEQUENCE {sequence}")
        sequence = None
    sequence = sequence or _create_sequence(session, table, column, role)
    if sequence is None:
        line = f"pgclust: {role}" + f" (next number {next_number})" * (role == "clusters")
        _replace_line(session, table, column, _LINE, line)
        return Mark(role, next_number)

    session.execute(f"ALTER SEQUENCE {sequence} START WITH {next_number}")
    # An old snapshot still shows the version that another transaction has replaced.
    if session.value("SELECT count(*) FROM pg_sequence WHERE seqrelid = $1::regclass", text(sequence)) > 1:
        raise _concurrent_run()
    _comment(session, f"SEQUENCE {sequence}", f"{_PURPOSES[role]}\n{note}".strip())
    _replace_line(session, table, column, _LINE, "")
    if role == "key":
        _replace_line(session, table, None, _TABLE_LINE, "")
    return Mark(role, next_number, sequence, note)


def _create_sequence(session: Session, table: str, column: str, role: Role) -> str | None:
    """The name of a new sequence that the column owns, or None without the right to make one."""
    found = "SELECT relnamespace::regnamespace::text, relowner::regrole::text FROM pg_class WHERE oid = $1::regclass"
    schema, owner = session.query(found, text(table))[0].values()
    sequence = f"{schema}.pgclust_{role}_{secrets.token_hex(6)}"
    # A role that may dump the table must be able to dump its marks too.
    create = (
        f"CREATE SEQUENCE {sequence} MINVALUE 0",
        f"GRANT SELECT ON SEQUENCE {sequence} TO PUBLIC",
        f"ALTER SEQUENCE {sequence} OWNER TO {owner}",
        f"ALTER SEQUENCE {sequence} OWNED BY {table}.{quote(column)}",
    )
    return (
        None if session.failure_of(lambda: session.run_all(Access.OWN_WRITE, *create), "42501") else sequence
    )


def _replace_line(session: Session, table: str, column: str | None, old: re.Pattern[str], new: str) -> None:
    """Change pgclust's line in the comment of a column, or of the table. The rest of the comment is the user's."""

    def versions() -> dict[str, str]:
        own = f"{_COMMENTS} AND attname IS NOT DISTINCT FROM $2::name"
        rows = session.query(own, text(table), text(column))
        return {row["version"]: row["description"] for row in rows}

    before = versions()
    comment = next(iter(before.values()), "")
    if new or old.search(comment):
        kept = [line for line in comment.splitlines() if not old.match(line)]
        target = f"TABLE {table}" if column is None else f"COLUMN {table}.{quote(column)}"
        _comment(session, target, "\n".join([*kept, new] if new else kept))
        if before.keys() & versions().keys():
            raise _concurrent_run()


def _comment(session: Session, target: str, comment: str) -> None:
    session.execute(f"COMMENT ON {target} IS {literal(comment)}")


def _concurrent_run() -> SerializationFailure:
    return SerializationFailure(
        "could not serialize access due to a concurrent cluster_table", hint="Run the transaction again."
    )
