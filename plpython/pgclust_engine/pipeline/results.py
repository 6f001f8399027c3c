"""The labels that a call returns, and a file for those that do not fit in memory."""

import json
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Protocol

import numpy as np

from pgclust_engine.kernels.arrays import Bytes, Floats, Ints
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.keys import Keys


@dataclass(frozen=True)
class Result:
    """Labelled rows. A row that is in several clusters has an entry for each, the best first."""

    ids: Ints
    # -1 for NULL.
    clusters: Ints
    kinds: Bytes
    # The numeric columns of the function's own, by name. NaN is NULL.
    measures: Mapping[str, Floats] = field(default_factory=dict)
    # With keys, the ids ascend and leave none of them out.
    keys: Keys | None = None
    # The text column of the function's own: a note for each cluster.
    notes: Sequence[str | None] | None = None

    def batches(self) -> Iterator["Result"]:
        """Cut it into results of a bounded size. Each has one list of keys, with a key for each of its entries."""
        longest_note = max((len(note or "") for note in self.notes or ()), default=0)
        if self.keys is None:
            yield from (self._part(rows, None) for rows in _slices(0, len(self.ids), longest_note))
            return
        for listed, (first_id, end_id) in zip(self.keys.lists, pairwise(self.keys.starts), strict=True):
            start, end = np.searchsorted(self.ids, [first_id, end_id]).tolist()
            if end - start == end_id - first_id and len(_slices(start, end, longest_note)) == 1:
                yield self._part(slice(start, end), listed)
                continue
            texts = json.loads(listed)
            for rows in _slices(start, end, longest_note + max(map(len, texts))):
                own = [texts[at] for at in (self.ids[rows] - first_id).tolist()]
                yield self._part(rows, json.dumps(own, ensure_ascii=False))

    def _part(self, rows: slice, listed: str | None) -> "Result":
        ids, keys = self.ids[rows], None
        if listed is not None:
            ids, keys = np.arange(1, len(ids) + 1), Keys().append(listed, len(ids))
        measures = {name: values[rows] for name, values in self.measures.items()}
        return Result(ids, self.clusters[rows], self.kinds[rows], measures, keys, self.notes)


def _slices(start: int, end: int, text_length: int) -> list[slice]:
    step = max(1, min(sizes.RESULT_ROWS, sizes.RESULT_TEXT // max(text_length, 1)))
    return [slice(first, min(first + step, end)) for first in range(start, end, step)]


class TemporaryFile(Protocol):
    """A file of the running call's own."""

    def append(self, data: bytes) -> None: ...

    def read(self, start: int, size: int) -> bytes: ...


class Spool:
    """Results in a temporary file. Iterating gives them back, as often as needed, and runs no SQL."""

    def __init__(self, results: Iterable[Result], file: TemporaryFile) -> None:
        self._file, self._starts = file, [0]
        for batch in (batch for result in results for batch in result.batches()):
            file.append(data := pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
            self._starts.append(self._starts[-1] + len(data))

    def __iter__(self) -> Iterator[Result]:
        return (pickle.loads(self._file.read(start, end - start)) for start, end in pairwise(self._starts))
