"""The rows of a source that meet the caller's condition."""

from pgclust_engine.errors import BadSyntax
from pgclust_engine.server import spi
from pgclust_engine.server.source import Source, parses


def filtered_query(source: Source, condition: str) -> str:
    table = source.sql if source.relation else f"{source.sql} s"
    return f"SELECT {_readable_columns(source)} FROM {table} WHERE {_enclosed(condition)}"


def _readable_columns(source: Source) -> str:
    if source.relation is None:
        return "*"
    listed = """SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                WHERE attrelid = $1 AND attnum > 0 AND has_column_privilege(attrelid, attnum, 'SELECT')"""
    return str(spi.scalar(listed, spi.Value("oid", source.relation.oid)) or "*")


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
