"""Labels that arrive in any order, brought into id order a bucket at a time: ids are checked, and keys return."""

import json
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spill import Block, Spill, addressed, received
from pgclust_engine.common.contract import SKIPPED
from pgclust_engine.database.reading.keys import Key, KeyTexts, repeated_id
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.reading import Identities
from pgclust_engine.pipeline.tiles.records import LABEL, Records, ids_of, joined, records, sorted_by
from pgclust_engine.runtime.job import Job

# The group of the blocks that `Buckets` makes. It sorts after every tile.
BY_ID = 2**62


def _measures(dtype: np.dtype[np.void]) -> list[str]:
    return [name for name in dtype.names or () if name not in (LABEL.names or ())]


def skipped_labels(ids: Ints, dtype: np.dtype[np.void] = LABEL) -> Records:
    measures = dict.fromkeys(_measures(dtype), np.nan)
    return records(dtype, len(ids), id=ids, label=-1, kind=SKIPPED, **measures)


class Buckets:
    """Ranges of ids, each with about `sampled_rows` of the sampled ids. `name` describes an id for an error."""

    def __init__(
        self, sampled_ids: Ints, sampled_rows: int, key: Key, name: Callable[[int], str], job: Job
    ) -> None:
        self._key = key
        self._name = name
        self._job = job
        ids = np.sort(sampled_ids)
        # An id that fills a bucket or a tile on its own would otherwise be reported as a lack of memory.
        self.require_unique(ids)
        self._bounds = ids[max(sampled_rows, 1) :: max(sampled_rows, 1)].copy()

    def require_unique(self, sorted_ids: Ints) -> None:
        if (repeated := sorted_ids[1:] == sorted_ids[:-1]).any():
            raise repeated_id(self._key, self._name(int(sorted_ids[repeated.argmax()])))

    def blocks(self, rows: Records) -> Iterator[Block]:
        rows = sorted_by(rows, "id", self._job)
        ends = [*np.searchsorted(ids_of(rows), self._bounds).tolist(), len(rows)]
        for bucket, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            yield from addressed(BY_ID, bucket, rows[start:end])

    def read(self, spills: Sequence[Spill], dtype: np.dtype[np.void]) -> Iterator[Records]:
        """All that `blocks` gave, in id order."""
        for bucket in range(len(self._bounds) + 1):
            self._job.check(bucket / (len(self._bounds) + 1))
            pieces = (piece for spill in spills for piece in received(spill, BY_ID, bucket, dtype))
            rows = sorted_by(joined(pieces, dtype), "id", self._job)
            self.require_unique(ids_of(rows))
            if len(rows):
                yield rows


def as_results(
    labels: Iterator[Records], numbers: Ints, key_lists: Iterator[tuple[int, str]] | None
) -> Iterator[Result]:
    """Fields beyond those of LABEL are measures. `key_lists` is in id order too."""
    waiting: list[str] = []
    for bucket in labels:
        start = 0
        while start < len(bucket):
            keys, rows = None, bucket[start:]
            if key_lists is not None:
                # No more rows than one list has keys for, as the keys of a whole bucket may be long.
                waiting = waiting or json.loads(next(key_lists)[1])
                keys, rows = KeyTexts(), rows[: len(waiting)]
                keys.append(json.dumps(waiting[: len(rows)], ensure_ascii=False), len(rows))
                del waiting[: len(rows)]
            start += len(rows)
            measures = {name: np.array(rows[name]) for name in _measures(rows.dtype)}
            yield Result(
                Identities(ids_of(rows), keys), numbers[rows["label"]], np.array(rows["kind"]), measures
            )
