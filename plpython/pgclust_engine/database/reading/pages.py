"""Reading a table by ranges of pages. Unlike a cursor, this copies no row."""

from collections.abc import Generator, Sequence
from contextlib import closing

from pgclust_engine.database.session import (
    TEXT_BYTES,
    Batch,
    BatchSize,
    Field,
    Form,
    Select,
    Value,
    if_at_most,
    total_length,
)
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.budget import Budget

_PAGES = 512
_MAX_ROWS_PER_PAGE = 291
_MAX_BATCH_VALUES = 2**24
_SIZE = """SELECT pg_relation_size($1) / current_setting('block_size')::bigint AS pages,
                  current_setting('transaction_isolation') = 'serializable' AS is_serializable"""


def page_batches(
    source: Source, fields: Sequence[Field], size: BatchSize, budget: Budget
) -> Generator[tuple[Batch, float | None], None, None]:
    """Yield a table's rows in batches of about `size`, each with the share that is done.

    A range cannot be bounded by its bytes, so at the first long text a cursor takes over.
    """
    session, relation = source.session, source.relation
    assert relation is not None
    pages, is_serializable = session.query(_SIZE, Value("oid", relation.oid))[0].values()
    if is_serializable:
        # A scan of a range takes no predicate lock. This one locks the whole table, and reads nothing.
        source.query(f"SELECT FROM {source.sql} TABLESAMPLE pg_catalog.system (0)")
    pages, (guarded, text_limit) = pages or 1, _without_long_text(fields)
    # Even if later pages are as full as pages get, a batch stays far below PostgreSQL's limit on a value.
    most_pages = max(1, min(_PAGES, _MAX_BATCH_VALUES // (_MAX_ROWS_PER_PAGE * len(fields))))
    first, rows_per_page = 0, _MAX_ROWS_PER_PAGE / 2
    while first < pages:
        step = max(1, min(most_pages, int(size.rows / rows_per_page)))
        rest = f"FROM {source.sql} s WHERE s.ctid OPERATOR(pg_catalog.>=) '({first},0)'"
        first += step
        end = f" AND s.ctid OPERATOR(pg_catalog.<) '({first},0)'" if first < pages else ""
        batch = session.read_batch(Select(guarded, rest + end))
        if batch.columns.get("text_length", 0) > text_limit:
            with closing(session.open_cursor(Select(fields, rest), budget)) as cursor:
                yield from ((batch, None) for batch in cursor.batches(lambda: size))
            return
        if batch.count:
            rows_per_page = max(batch.count / step, rows_per_page / 4)
            yield batch, min(first / pages, 1.0)


def _without_long_text(fields: Sequence[Field]) -> tuple[Sequence[Field], int]:
    """Fields that leave out a row's texts if they pass a limit, and give the largest "text_length"; and that limit."""
    unbounded = [field.sql for field in fields if field.is_unbounded]
    if not unbounded:
        return fields, 0
    length, limit = total_length(unbounded), TEXT_BYTES * len(unbounded)
    guarded = [
        field._replace(expression=if_at_most(length, limit, field.sql)) if field.is_unbounded else field
        for field in fields
    ]
    return [*guarded, Field("text_length", length, "pg_catalog.int8", Form.LARGEST)], limit
