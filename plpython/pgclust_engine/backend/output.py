"""Results on their way back to SQL."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pgclust_engine.backend import codec as packed
from pgclust_engine.kernels.arrays import Bytes, Floats, Ints
from pgclust_engine.pipeline.reading import Identities

_CHUNK_ROWS = 2**16
_CHUNK_TEXT = 2**20
# pgclust.labels() takes a code apart again.
KIND_BITS = 3


class Chunk(NamedTuple):
    """A row of pgclust.label_chunks()."""

    ids: bytes | None = None
    codes: bytes | None = None
    keys: str | None = None
    first: bytes | None = None
    second: bytes | None = None
    third: bytes | None = None
    notes: str | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Result:
    """One entry per row of `identities`, unless `positions` gives each entry's row, in ascending order."""

    identities: Identities
    # -1 for NULL.
    clusters: Ints
    kinds: Bytes
    measures: Mapping[str, Floats]
    # The text column, for each cluster.
    notes: list[str] | None = None
    positions: Ints | None = None

    def chunks(self) -> Iterator[Chunk]:
        """It runs no SQL, as PostgreSQL may abandon it at any row."""
        longest_note = max((len(note or "") for note in self.notes or ()), default=0)
        keys = self.identities.keys
        if keys is None:
            for part in _parts(0, len(self.clusters), longest_note):
                yield self._chunk(
                    part, self.identities.ids[part if self.positions is None else self.positions[part]], None
                )
            return
        for listed, start, end in zip(keys.lists, keys.starts, keys.starts[1:], strict=False):
            if self.positions is None and len(_parts(start, end, longest_note)) == 1:
                yield self._chunk(slice(start, end), None, listed)
                continue
            texts = json.loads(listed)
            first, last = (
                (start, end) if self.positions is None else np.searchsorted(self.positions, [start, end])
            )
            for part in _parts(first, last, longest_note + max(map(len, texts))):
                rows = (
                    range(part.start, part.stop) if self.positions is None else self.positions[part].tolist()
                )
                yield self._chunk(
                    part, None, json.dumps([texts[row - start] for row in rows], ensure_ascii=False)
                )

    def _chunk(self, part: slice, ids: Ints | None, keys: str | None) -> Chunk:
        clusters = self.clusters[part]
        first, second, third = [
            *(packed.pack(values[part]) for values in self.measures.values()),
            None,
            None,
            None,
        ][:3]
        notes = None
        if self.notes is not None:
            notes = json.dumps([None if number < 0 else self.notes[number] for number in clusters.tolist()])
        codes = packed.pack(clusters << KIND_BITS | self.kinds[part])
        return Chunk(None if ids is None else packed.pack(ids), codes, keys, first, second, third, notes)


def _parts(start: int, end: int, text_length: int) -> list[slice]:
    """Cut entries into chunks, given the longest text that one of them carries."""
    step = max(1, min(_CHUNK_ROWS, _CHUNK_TEXT // max(text_length, 1)))
    return [slice(first, min(first + step, end)) for first in range(start, end, step)]


def plain(value: Any) -> Any:
    """A record as jsonb_to_record() reads it: NaN is NULL, and an infinity is text."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
