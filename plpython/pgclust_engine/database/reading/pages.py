"""Reading a table by ranges of pages. Unlike a cursor, this copies no row."""

from collections.abc import Generator, Sequence

from pgclust_engine.database.session import Batch, BatchSize, Field, Pages, Value
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.budget import Budget

_SIZE = """SELECT pg_relation_size($1) / current_setting('block_size')::bigint AS pages,
                  CASE WHEN NOT row_security_active($1) THEN current_user END AS role,
                  current_setting('transaction_isolation') = 'serializable' AS is_serializable"""


def page_batches(
    source: Source, fields: Sequence[Field], size: BatchSize, budget: Budget
) -> Generator[tuple[Batch, float | None], None, None]:
    """Yield a table's rows in batches of about `size`, each with the share that is done."""
    session, relation = source.session, source.relation
    assert relation is not None
    pages, role, is_serializable = session.query(_SIZE, Value("oid", relation.oid))[0].values()
    if is_serializable:
        # A scan of a range takes no predicate lock. This one locks the whole table, and reads nothing.
        source.query(f"SELECT FROM {source.sql} TABLESAMPLE pg_catalog.system (0)")
    yield from session.read_pages(Pages(source.sql, pages or 1, role), fields, size, budget)
