"""The rows of a source that meet the caller's condition."""

from collections.abc import Sequence

from pgclust_engine.database.names import quote
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.session import Session, Value
from pgclust_engine.database.source import Source, open_source, parses
from pgclust_engine.runtime.errors import BadSyntax


def filtered(source: Source, key: Key, condition: str, params: Sequence[Value]) -> Source:
    """Return the rows that meet the condition, with their key."""
    table = source.sql if source.relation else f"{source.sql} s"
    address = [quote(column.name) for column in key.columns if column not in source.columns]
    columns, where = ", ".join([*address, source.readable_columns()]), _enclosed(source.session, condition)
    return open_source(source.session, f"SELECT {columns} FROM {table} WHERE {where}", params, "filter")


def _enclosed(session: Session, condition: str) -> str:
    """In parentheses it can hold no further clause, and if it parses bare too, it cannot close them."""
    enclosed = f"({condition}\n)"
    for text in (enclosed, condition):
        if not parses(session, f"SELECT WHERE {text}"):
            raise BadSyntax(
                f'filter is not one SQL condition: "{condition[:200]}"',
                hint="Give what would follow WHERE, or NULL for all rows.",
            )
    return enclosed
