"""Bringing rows that arrive in any order into id order, a range of ids at a time, and turning them into results."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.disk.store import Block, Spill, as_blocks, as_rows
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.results import Result
from pgclust_engine.pipeline.rows import LABELLED, Layout, Rows
from pgclust_engine.pipeline.schema import Schema, require_distinct
from pgclust_engine.runtime.job import Job

# The group of the blocks that `IdRanges` makes. It sorts after every tile.
BY_ID = 2**62


class Streamed(NamedTuple):
    """What an algorithm finds on disk or on shards. Its results can be read once, while its store is open."""

    results: Iterator[Result]
    fit: Fit | None = None


class IdRanges:
    """Ranges of ids, each with about `sampled_rows` of the sampled ids, so that each fits in memory."""

    def __init__(self, sampled_ids: Ints, sampled_rows: int, schema: Schema, job: Job) -> None:
        self._schema, self._job = schema, job
        ids = np.sort(sampled_ids)
        # An id that fills a range or a tile on its own would otherwise be reported as a lack of memory.
        require_distinct(ids, schema)
        self._bounds = ids[max(sampled_rows, 1) :: max(sampled_rows, 1)].copy()

    def blocks(self, rows: Rows) -> Iterator[Block]:
        """Address rows to their ranges, for a sorted spill."""
        rows = rows.sorted_by("id", self._job)
        ends = np.searchsorted(rows.ids, self._bounds).tolist()
        for number, (start, end) in enumerate(pairwise([0, *ends, len(rows)])):
            if start < end:
                yield from as_blocks(BY_ID, number, rows.select(slice(start, end)))

    def read(self, spills: Sequence[Spill], layout: Layout) -> Iterator[Rows]:
        """Yield all rows that `blocks` was given, in id order. It refuses a repeated id."""
        for number in range(len(self._bounds) + 1):
            self._job.check(number / (len(self._bounds) + 1))
            blocks = (block for spill in spills for block in spill.read(BY_ID, number))
            rows = as_rows(blocks, layout).sorted_by("id", self._job)
            require_distinct(rows.ids, self._schema)
            if len(rows):
                yield rows


def as_results(
    labelled: Iterable[Rows], numbers: Ints, keys: Iterator[Keys] | None = None
) -> Iterator[Result]:
    """Turn `labelled_rows` in id order into results. Any further column is a measure."""
    waiting: list[str] = []
    for batch in labelled:
        while len(batch):
            rows, own_keys = batch, None
            if keys is not None:
                # No more rows than one list has keys for, as the keys of a whole range may be long.
                waiting = waiting or json.loads(next(keys).lists[0])
                rows = batch.select(slice(len(waiting)))
                listed, waiting = waiting[: len(rows)], waiting[len(rows) :]
                own_keys = Keys(int(rows.ids[0])).append(json.dumps(listed, ensure_ascii=False), len(rows))
            batch = batch.select(slice(len(rows), None))
            measures = {name: rows[name] for name in rows.columns if name not in (LABELLED.names or ())}
            yield Result(rows.ids, numbers[rows["label"]], rows["kind"], measures, own_keys)
