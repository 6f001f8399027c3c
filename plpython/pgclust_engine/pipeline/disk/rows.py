"""A source that is read once, kept on disk, and passed over in prepared batches."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.arrays import Ints, Mask
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.store import Block, Store, in_batches
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.preparation import Preparation, SkippedRows, learn_preparation
from pgclust_engine.pipeline.reading import RowSource
from pgclust_engine.pipeline.rows import PARTITION, Layout, Rows, concatenate, unpack
from pgclust_engine.runtime.errors import MemoryLimit
from pgclust_engine.runtime.job import Job

# The groups of the blocks. A block of rows is numbered with its dimensions, and one of keys with its length.
_ROWS, _KEYS = 0, 1


class _Sample:
    """A uniform sample of bounded size, however many rows follow: those with the smallest random numbers."""

    def __init__(self, job: Job) -> None:
        self._most_bytes = sizes.sample_bytes(job)
        self.memory = job.reserve(2 * self._most_bytes, "a sample of the rows")
        self._random = np.random.default_rng(0)
        self.batches: list[tuple[Rows, NDArray[np.float32]]] = []
        self.share, self._bytes = 1.0, 0

    def add(self, rows: Rows) -> None:
        self._keep(Rows(rows.columns), self._random.random(len(rows), np.float32))
        while self._bytes > self._most_bytes:
            self.share *= 0.75
            batches, self.batches, self._bytes = self.batches, [], 0
            for batch in batches:
                self._keep(*batch)

    def _keep(self, rows: Rows, draws: NDArray[np.float32]) -> None:
        self.batches.append((rows.select(draws < self.share), draws[draws < self.share]))
        self._bytes += self.batches[-1][0].nbytes


class SpilledRows:
    """All rows of a source, on disk. The constructor reads them; `learn` must follow before any pass."""

    def __init__(self, source: RowSource, store: Store, job: Job) -> None:
        self.source, self._job = source, job
        self.count, self._has_keys = 0, False
        self._layouts: dict[int, Layout] = {}
        self._sample = _Sample(job)
        job.phase("reading")
        self._spill = store.spill(self._read(), sort=False)
        self.schema = source.schema
        self.dims = self.schema.dims or 0

    def _read(self) -> Generator[Block, None, None]:
        with closing(self.source.batches()) as batches:
            for rows in batches:
                self.count += len(rows)
                self._layouts[rows.dims] = rows.layout
                self._sample.add(rows)
                yield _ROWS, rows.dims, rows.pack().view(np.uint8).data
                if rows.keys is not None:
                    self._has_keys = True
                    yield _KEYS, len(rows), rows.keys.lists[0].encode()

    def learn(self) -> Preparation:
        """Find out how the rows are to be prepared."""
        self.source.rounding.refuse()
        self._job.phase("preparing")
        raw = partial(self._raw_batches, sizes.RESULT_ROWS // (self.dims + 1) + 1)
        self.preparation = learn_preparation(raw, self.schema, self.source.groups(PARTITION), self._job)
        return self.preparation

    @property
    def layout(self) -> Layout:
        """The layout of prepared rows, whose features are float64."""
        return _as_float64(unpack(b"", self._layouts[self.dims])).layout

    def _raw_batches(self, size: int) -> Iterator[Rows]:
        def blocks() -> Iterator[bytes | memoryview]:
            for group, dims, data in self._spill.replay():
                if group == _ROWS and dims == self.dims:
                    yield data
                elif group == _ROWS:
                    yield unpack(data, self._layouts[dims]).widened(self.dims).pack().view(np.uint8).data

        for number, rows in enumerate(in_batches(blocks(), self._layouts[self.dims], size)):
            self._job.check(number * size / self.count)
            yield rows

    def batches(self, size: int) -> Iterator[tuple[Rows, Mask]]:
        """Yield the prepared rows, and which of them are usable. It warns of the others at the end."""
        skipped = SkippedRows(self._job)
        for rows in self._raw_batches(size):
            usable = self.preparation.apply(rows, self._job, skipped, self._name)
            yield _as_float64(rows), usable
        skipped.warn()

    def take_sample(self) -> tuple[Rows, Ints, float]:
        """Return usable rows, the ids of any rows, and the share of the source that these are. It works once."""
        rows = concatenate([rows.widened(self.dims) for rows, _ in self._sample.batches])
        self.drop_sample()
        usable = self.preparation.apply(rows, self._job)
        return _as_float64(rows.select(usable)), rows.ids, self._sample.share

    def drop_sample(self) -> None:
        """Free the sample's memory."""
        self._sample.batches = []
        self._sample.memory.release()

    def sample_ids(self, share: float, batch_rows: int) -> Ints:
        """Draw a share of the ids. It takes a pass, but unlike the sample of rows it is no smaller for wide rows."""
        self._job.budget.require(32 * share * self.count, "a sample of the ids")
        random = np.random.default_rng(0)
        drawn = [rows.ids[random.random(len(rows)) < share] for rows in self._raw_batches(batch_rows)]
        return np.concatenate(drawn)

    def keys(self) -> Iterator[Keys] | None:
        """Return the keys in id order, a batch at a time. None where ids are numbers."""
        return self._key_batches() if self._has_keys else None

    def _key_batches(self) -> Iterator[Keys]:
        first_id = 1
        for group, count, data in self._spill.replay():
            if group == _KEYS:
                yield Keys(first_id).append(bytes(data).decode(), count)
                first_id += count

    def _name(self, row_id: int) -> str:
        """Only for an error, as it ends the pass that is under way."""
        its_keys = next((keys for keys in self.keys() or () if row_id < keys.starts[-1]), None)
        return Rows({}, its_keys).name(row_id)

    def too_many(self) -> MemoryLimit:
        """Make the error for rows that did not fit in memory, and have turned out to need it."""
        budget = self._job.budget
        return budget.refusal(budget.limit + self.count * self.layout.itemsize, "the rows")

    def release(self) -> None:
        """Free the disk, unless the keys are still needed."""
        if not self._has_keys:
            self._spill.close()


def _as_float64(rows: Rows) -> Rows:
    rows["features"] = rows.features.astype(np.float64, copy=False)
    return rows
