"""Results on their way back to SQL."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from pgclust_engine.backend import codec
from pgclust_engine.common.signature import Signature
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.results import Result

# pgclust.labels() takes a code apart again, into a cluster and a kind.
_KIND_BITS = 3


class PackedLabels(NamedTuple):
    """A row of pgclust.label_chunks(): a batch of a result, or the error that ends it."""

    ids: bytes | None = None
    codes: bytes | None = None
    keys: str | None = None
    # The measures, in the order of the signature.
    first: bytes | None = None
    second: bytes | None = None
    third: bytes | None = None
    notes: str | None = None
    failure: str | None = None


def pack_labels(results: Iterable[Result], signature: Signature | None = None) -> Iterator[PackedLabels]:
    """Pack results for the columns of a function. It runs no SQL, as PostgreSQL may abandon it at any row."""
    names = signature.measures if signature else []
    as_json = signature is not None and "jsonb" in signature.columns.values()
    for batch in (batch for result in results for batch in result.batches()):
        measures = [codec.pack(batch.measures[name]) if batch.measures else None for name in names]
        first, second, third = measures + [None] * (3 - len(measures))
        codes = codec.pack(batch.clusters << _KIND_BITS | batch.kinds)
        ids, keys = (codec.pack(batch.ids), None) if batch.keys is None else (None, batch.keys.lists[0])
        notes = _measures(batch) if as_json else _notes(batch)
        yield PackedLabels(ids, codes, keys, first, second, third, notes)


def _notes(batch: Result) -> str | None:
    if batch.notes is None:
        return None
    return json.dumps([None if number < 0 else batch.notes[number] for number in batch.clusters.tolist()])


def _measures(batch: Result) -> str:
    """Each row's measures as an object, without those that are NULL."""
    columns = {name: _plain(values) for name, values in batch.measures.items()}
    rows = range(len(batch.ids))
    objects = [{name: own[row] for name, own in columns.items() if own[row] is not None} for row in rows]
    return json.dumps(objects)


def record_json(record: Record) -> str:
    """Write a record as jsonb_to_record() reads it: NaN is NULL, and an infinity is text."""
    return json.dumps(_plain(record), ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
