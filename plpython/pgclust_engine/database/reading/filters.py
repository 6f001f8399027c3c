"""The rows of a source that meet the caller's condition."""

from pgclust_engine.backend import spi
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.source import Source, parses
from pgclust_engine.runtime.errors import BadSyntax


def filtered_query(source: Source, key: Key, condition: str) -> str:
    """A SELECT of the rows that meet the condition, with their key."""
    table = source.sql if source.relation else f"{source.sql} s"
    address = [spi.quote(column.name) for column in key.columns if column not in source.columns]
    return (
        f"SELECT {', '.join([*address, source.readable_columns()])} FROM {table} WHERE {_enclosed(condition)}"
    )


def _enclosed(condition: str) -> str:
    """In parentheses it can hold no further clause, and if it parses bare too, it cannot close them."""
    enclosed = f"({condition}\n)"
    for text in (enclosed, condition):
        if not parses(f"SELECT WHERE {text}"):
            raise BadSyntax(
                f'filter is not one SQL condition: "{condition[:200]}"',
                hint="Give what would follow WHERE, or NULL for all rows.",
            )
    return enclosed
