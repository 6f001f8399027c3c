"""The check that ids are unique, for rows that are never all in memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.session import Field, Form, Select
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.pipeline.schema import null_id, repeated_id, require_distinct


def is_constrained(source: Source, key: Key) -> bool:
    """Tell whether a primary key vouches for the ids. It does not cover tables that inherit from its own.

    A data frame's ids have been checked when it was opened.
    """
    relation = source.relation
    if source.is_frame or (source.table and key.is_address):
        return True
    if relation is None or not relation.primary_key or set(relation.primary_key) - set(key.names):
        return False
    return relation.kind == "p" or not relation.has_children


def require_unique(source: Source, key: Key) -> None:
    """Have PostgreSQL refuse a repeated or a NULL id. It spills to disk as needed."""
    if is_constrained(source, key):
        return
    value = key.number() if key.is_number else f'({key.text()}) COLLATE pg_catalog."C"'
    rest = f"""FROM (SELECT value FROM (SELECT {value} AS value FROM {source.sql} s) ids GROUP BY value
                     HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 OR value IS NULL LIMIT 1) bad"""
    field = Field("value", "value", "pg_catalog.text", Form.LIST)
    for found in source.session.read_batch(Select([field], rest, source.values)).columns.get("value", ()):
        if found is None:
            raise null_id(key.names)
        raise repeated_id(key.names, f"id {found}" if key.is_number else f'key "{found}"')


def with_unique_ids(batches: Iterable[Rows], plan: ReadPlan) -> Iterator[Rows]:
    """Pass batches on, and at their end refuse a repeated id.

    Ids that ascend need no memory. Others are kept while they are few, and else read a second time.
    """
    job = plan.call.job
    room = 0 if is_constrained(plan.source, plan.key) or not plan.key.is_number else sizes.remembered_ids(job)
    ascending, last, kept = True, np.empty(0, np.int64), []
    for rows in batches:
        ids = np.append(last, rows.ids)
        require_distinct(ids, plan.schema)
        ascending, last = ascending and bool((ids[1:] > ids[:-1]).all()), ids[-1:].copy()
        room -= len(rows)
        if room >= 0:
            job.reserve(rows.ids.nbytes, "the ids")
            kept.append(rows.ids)
        else:
            kept.clear()
        yield rows
    if not ascending and room >= 0:
        require_distinct(stable_sort(np.concatenate(kept), job)[0], plan.schema)
    elif not ascending:
        require_unique(plan.source, plan.key)
