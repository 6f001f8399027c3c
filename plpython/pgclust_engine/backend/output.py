"""Results on their way back to SQL."""

import json
import re
import secrets
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pgclust_engine.backend import codec
from pgclust_engine.common.signature import Signature
from pgclust_engine.pipeline.records import row_measures, row_notes
from pgclust_engine.pipeline.results import Result

# sql/wrapper.sql.j2 takes a code apart again, into a cluster and a kind.
_KIND_BITS = 3
# The start of a JSON list of texts, up to the second one.
_FIRST_TWO = re.compile(r'\["[^"]*(", ?")')


class PackedLabels(NamedTuple):
    """A row of pgclust.label_batches(): a batch of a result, or the error that ends it."""

    ids: bytes | None = None
    codes: bytes | None = None
    # The keys in one text, and what stands between them.
    keys: str | None = None
    separator: str | None = None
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
        ids = codec.pack(batch.ids) if batch.keys is None else None
        keys, separator = (None, None) if batch.keys is None else _separated(batch.keys.lists[0])
        notes = row_measures(batch) if as_json else row_notes(batch)
        yield PackedLabels(
            ids, codes, keys, separator, first, second, third, None if notes is None else json.dumps(notes)
        )


def _separated(listed: str) -> tuple[str, str]:
    """Turn a JSON list of texts into one text and its separator, which SQL splits twice as fast as it parses JSON."""
    if "\\" not in listed and (found := _FIRST_TWO.match(listed)):
        return listed[2:-2], found[1]
    texts = json.loads(listed)
    joined = "".join(texts)
    # Its first character is nowhere else in it, so it cannot be found earlier by overlapping itself.
    while (separator := f"\n{secrets.token_hex(8)}") in joined:
        pass
    return separator.join(texts), separator
