"""Results on their way back to SQL."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pgclust_engine.backend import codec
from pgclust_engine.common.signature import Signature
from pgclust_engine.pipeline.records import row_measures, row_notes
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
        notes = row_measures(batch) if as_json else row_notes(batch)
        yield PackedLabels(
            ids, codes, keys, first, second, third, None if notes is None else json.dumps(notes)
        )
