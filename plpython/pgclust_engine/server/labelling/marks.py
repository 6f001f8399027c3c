"""What pgclust wrote, and the numbers that it has used, stand in one line of a column's or table's comment.

So they travel with the data through dumps and renames. The rest of the comment is the user's.
"""

import re

from pgclust_engine.errors import SerializationFailure
from pgclust_engine.server import spi
from pgclust_engine.server.source import Source

_COMMENTS = """
    SELECT ctid::text, description FROM pg_description
    WHERE classoid = 'pg_class'::regclass AND objoid = $1::regclass AND objsubid = CASE WHEN $2 IS NULL THEN 0 ELSE (
        SELECT min(attnum) FROM pg_attribute WHERE attrelid = $1::regclass AND attname = $2::name) END"""


def _comments(table: str, column: str | None) -> dict[str, str]:
    """The versions that this snapshot shows, by their place in the catalog."""
    return {
        row["ctid"]: row["description"] for row in spi.execute(_COMMENTS, spi.text(table), spi.text(column))
    }


def _find(comment: str, mark: str) -> re.Match[str] | None:
    """The line of the same sort as `mark`, which its first word tells."""
    return re.search(rf"(?m)^[ \t]*pgclust: ({mark.split()[0]}\b[^\r\n]*)", comment)


def read_mark(table: Source, column: str | None, like: str) -> str:
    """Empty if there is none."""
    found = _find("\n".join(_comments(table.sql, column).values()), like)
    return found[1].strip() if found else ""


def write_mark(table: str, column: str | None, mark: str) -> None:
    before = _comments(table, column)
    comment = next(iter(before.values()), "")
    if found := _find(comment, mark):
        comment = comment[: found.start(1)] + mark + comment[found.end(1) :]
    else:
        comment += "\n" * bool(comment) + f"pgclust: {mark}"
    target = f"TABLE {table}" if column is None else f"COLUMN {table}.{spi.quote(column)}"
    spi.execute(f"COMMENT ON {target} IS {spi.scalar('SELECT quote_literal($1)', spi.text(comment))}")
    # An old snapshot still shows the version that another transaction has replaced.
    if before.keys() & _comments(table, column).keys():
        raise SerializationFailure(
            "could not serialize access due to a concurrent cluster_table", hint="Run the transaction again."
        )
