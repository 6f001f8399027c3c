"""What the catalog says about a table that is to take labels, and about its partitions and children."""

from typing import Any

from pgclust_engine.backend import spi
from pgclust_engine.database.source import Source

_FAMILY = """
    WITH RECURSIVE family(oid) AS (
        SELECT $1::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid)"""


def _ask(table: Source, select: str, *values: spi.Value) -> Any:
    return spi.scalar(f"{_FAMILY} {select}", spi.text(table.sql), *values)


def is_owned(table: Source) -> bool:
    return bool(_ask(table, "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = $1::regclass"))


def hides_rows(table: Source) -> bool:
    """Whether row-level security applies to the caller."""
    return bool(_ask(table, "SELECT row_security_active($1::regclass)"))


def has_foreign_children(table: Source) -> bool:
    return bool(_ask(table, "SELECT true FROM family JOIN pg_foreign_table ON ftrelid = oid LIMIT 1"))


def can_divert_writes(table: Source) -> bool:
    """Whether a trigger, a rule or a policy could make a write do something else than it says."""
    select = """
        SELECT true FROM family JOIN pg_class c USING (oid)
        WHERE relhasrules OR relrowsecurity
            OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal) LIMIT 1"""
    return bool(_ask(table, select))


def child_with_column(table: Source, column: str) -> str | None:
    """The name of a descendant that has a column which the table itself lacks."""
    select = "SELECT oid::regclass::text FROM family JOIN pg_attribute ON attrelid = oid AND attname = $2::name LIMIT 1"
    child: str | None = _ask(table, select, spi.text(column))
    return child


def publication_of(table: Source) -> str | None:
    """A publication that would send a new column of the table to its subscribers. One with a column list does not."""
    select = """
        SELECT pubname::text FROM family JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace
        JOIN pg_publication_tables ON (schemaname, tablename) = (nspname, relname) JOIN pg_publication p USING (pubname)
        WHERE NOT EXISTS (SELECT FROM pg_publication_rel
                          WHERE (prpubid, prrelid) = (p.oid, c.oid) AND prattrs IS NOT NULL) LIMIT 1"""
    publication: str | None = _ask(table, select)
    return publication


def has_no_row(table: Source, condition: str = "true") -> bool:
    """Whether surely no row meets a condition."""
    return not hides_rows(table) and not len(
        table.query(f"SELECT FROM {table.sql} WHERE {condition} LIMIT 1")
    )


def column_exists(qualified: str) -> bool:
    """Whether there is a column that is called schema.table.column."""
    return bool(
        spi.scalar(
            """SELECT true FROM parse_ident($1) parts, pg_attribute
               JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
               WHERE (nspname, relname, attname) = (parts[1]::name, parts[2]::name, parts[3]::name)""",
            spi.text(qualified),
        )
    )
