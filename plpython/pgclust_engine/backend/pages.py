"""Reading a table with one statement for each range of pages."""

from collections.abc import Generator, Sequence
from contextlib import closing

from pgclust_engine.backend.flat_arrays import read_flat_arrays
from pgclust_engine.database.batch_bounds import MAX_ROWS_PER_PAGE, most_pages
from pgclust_engine.database.session import (
    TEXT_BYTES,
    Batch,
    BatchSize,
    Field,
    Form,
    Pages,
    Select,
    Session,
    if_at_most,
    total_length,
)
from pgclust_engine.runtime.budget import Budget


def read_pages(
    session: Session, pages: Pages, fields: Sequence[Field], size: BatchSize, budget: Budget
) -> Generator[tuple[Batch, float | None], None, None]:
    """Yield the batches. A range cannot be bounded by its bytes, so at the first long text a cursor takes over."""
    guarded, text_limit = _without_long_text(fields)
    first, rows_per_page, are_flat = 0, MAX_ROWS_PER_PAGE / 2, True
    while first < pages.number:
        step = max(1, min(most_pages(fields), int(size.rows / rows_per_page)))
        rest = f"FROM {pages.table} s WHERE s.ctid OPERATOR(pg_catalog.>=) '({first},0)'"
        first += step
        end = f" AND s.ctid OPERATOR(pg_catalog.<) '({first},0)'" if first < pages.number else ""
        # Planning counts only where one statement reads all.
        select = Select(guarded, rest + end, kept_for=pages.role if step == first and not end else None)
        flat = read_flat_arrays(session, select, size.dims) if are_flat else None
        batch, are_flat = flat or session.read_batch(select), flat is not None
        if batch.columns.get("text_length", 0) > text_limit:
            with closing(session.open_cursor(Select(fields, rest), budget)) as cursor:
                yield from ((batch, None) for batch in cursor.batches(lambda: size))
            return
        if batch.count:
            rows_per_page = max(batch.count / step, rows_per_page / 4)
            yield batch, min(first / pages.number, 1.0)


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
