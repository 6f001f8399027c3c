"""The check that ids are unique, for rows that are never all in memory."""

import json

import numpy as np

from pgclust_engine.database.reading.keys import Key, repeated_id
from pgclust_engine.database.reading.reader import Chunk, Reader
from pgclust_engine.database.source import Source
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.runtime.errors import NullValue, RepeatedId

# While they are sorted.
_BYTES_PER_ID = 40


def is_constrained(source: Source, key: Key) -> bool:
    """Whether a primary key vouches for the ids. It does not cover tables that inherit from its own."""
    relation = source.relation
    if relation is not None and relation.is_table and key.is_address:
        return True
    if (
        relation is None
        or not relation.primary_key
        or set(relation.primary_key) - {c.name for c in key.columns}
    ):
        return False
    return relation.kind == "p" or not relation.has_children


def require_unique(source: Source, key: Key) -> None:
    """Let PostgreSQL check, which spills to disk as needed."""
    if is_constrained(source, key):
        return
    value = key.number() if key.is_number else f'({key.text()}) COLLATE pg_catalog."C"'
    found = source.query(
        f"""SELECT value FROM (SELECT {value} AS value FROM {source.sql} s) ids GROUP BY value
            HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 OR value IS NULL LIMIT 1"""
    )
    if found and found[0]["value"] is None:
        raise NullValue(f"id column {key.label} holds a null", hint="Every row needs an id of its own.")
    if found:
        raise _repeated(key, found[0]["value"])


def _repeated(key: Key, value: object) -> RepeatedId:
    return repeated_id(key, f"id {value}" if key.is_number else f'key "{value}"')


class IdWatch:
    """Ids that ascend need no memory. Others are kept while they are few, and else read a second time."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._ascending = True
        self._last: Ints = np.empty(0, np.int64)
        self._room = reader.call.job.budget.free // 4 // _BYTES_PER_ID
        self._kept: list[Ints] | None = None
        if reader.key.is_number and not is_constrained(reader.source, reader.key):
            self._kept = []

    def see(self, chunk: Chunk) -> None:
        ids = np.concatenate([self._last, chunk.ids])
        if (repeated := ids[1:] == ids[:-1]).any():
            row = int(repeated.argmax()) + 1 - len(self._last)
            raise _repeated(self._reader.key, json.loads(chunk.keys)[row] if chunk.keys else chunk.ids[row])
        self._ascending &= bool((ids[1:] > ids[:-1]).all())
        self._last = ids[-1:].copy()
        self._room -= len(chunk.ids)
        if self._kept is not None and self._room >= 0:
            self._reader.call.job.reserve(chunk.ids.nbytes, "the ids")
            self._kept.append(chunk.ids)
        else:
            self._kept = None

    def finish(self) -> None:
        if self._ascending:
            return
        if self._kept is None:
            require_unique(self._reader.source, self._reader.key)
            return
        ids, _ = stable_sort(np.concatenate(self._kept), self._reader.call.job)
        if (repeated := ids[1:] == ids[:-1]).any():
            raise _repeated(self._reader.key, ids[repeated.argmax()])
