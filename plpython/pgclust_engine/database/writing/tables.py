"""What the catalog says about a table that is to take labels, and about its partitions and children."""

from typing import Any

from pgclust_engine.database.session import Session, Value, text
from pgclust_engine.database.source import Source

_FAMILY = """
    WITH RECURSIVE family(oid) AS (
        SELECT $1::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)"""


def _ask(table: Source, select: str, *values: Value) -> Any:
    return table.session.value(f"{_FAMILY} {select}", text(table.sql), *values)


def is_owned(table: Source) -> bool:
    """Tell whether the caller owns the table, or is a member of a role that does."""
    return bool(_ask(table, "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = $1::regclass"))


def hides_rows(table: Source) -> bool:
    """Tell whether row-level security applies to the caller."""
    return bool(_ask(table, "SELECT row_security_active($1::regclass)"))


def has_foreign_children(table: Source) -> bool:
    """Tell whether some of its rows are on other servers."""
    return bool(_ask(table, "SELECT true FROM family JOIN pg_foreign_table ON ftrelid = oid LIMIT 1"))


def can_divert_writes(table: Source) -> bool:
    """Tell whether a trigger, a rule or a policy could make a write do something else than it says."""
    select = """
        SELECT true FROM family JOIN pg_class c USING (oid)
        WHERE relhasrules OR relrowsecurity
            OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal) LIMIT 1"""
    return bool(_ask(table, select))


def child_with_column(table: Source, column: str) -> str | None:
    """Return the name of a descendant that has a column which the table itself lacks."""
    select = "SELECT oid::regclass::text FROM family JOIN pg_attribute ON attrelid = oid AND attname = $2::name LIMIT 1"
    child: str | None = _ask(table, select, text(column))
    return child


def publication_of(table: Source) -> str | None:
    """Find a publication that would send a new column of the table to its subscribers."""
    select = """
        SELECT pubname::text FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname) JOIN pg_publication p USING (pubname)
        WHERE NOT EXISTS (SELECT FROM pg_publication_rel
                          WHERE (prpubid, prrelid) = (p.oid, c.oid) AND prattrs IS NOT NULL) LIMIT 1"""
    publication: str | None = _ask(table, select)
    return publication


def has_no_row(table: Source, condition: str = "true") -> bool:
    """Tell whether surely no row meets a condition."""
    return not hides_rows(table) and not table.query(f"SELECT FROM {table.sql} WHERE {condition} LIMIT 1")


def column_exists(session: Session, qualified: str) -> bool:
    """Tell whether there is a column that is called schema.table.column."""
    return bool(
        session.value(
            """SELECT true FROM parse_ident($1) parts, pg_attribute
               JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
               WHERE (nspname, relname, attname) = (parts[1]::name, parts[2]::name, parts[3]::name)""",
            text(qualified),
        )
    )


def count_rows(session: Session, rows: str) -> int:
    """Count a table or a subquery as a write would see it, with this call's own changes."""
    return int(session.execute_as_caller(f"SELECT pg_catalog.count(*) FROM {rows}").rows[0]["count"])
