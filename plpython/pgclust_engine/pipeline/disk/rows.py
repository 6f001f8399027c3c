"""A source read once, kept on disk, and replayed as the usable rows that `dataset.load` would give."""

import json
import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

import numpy as np

from pgclust_engine.backend.spill import Block, Store
from pgclust_engine.database.reading.groups import Group
from pgclust_engine.database.reading.reader import PARTITION, Chunk, Reader
from pgclust_engine.kernels.arrays import Ints, Mask, Matrix
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.missing import Gaps
from pgclust_engine.pipeline.scaling import Block as ScalingBlock
from pgclust_engine.pipeline.scaling import Scaling, measure_blocks
from pgclust_engine.pipeline.tiles.records import (
    Records,
    column,
    in_pieces,
    joined,
    partitions_of,
    record_type,
    records,
    select,
    weights_of,
)

_ROWS, _KEYS = 0, 1
_MAX_SAMPLE_BYTES = 2**23


def row_type(reader: Reader, dims: int) -> np.dtype[np.void]:
    roles = {"partition": PARTITION in reader.groupings, "time": reader.time, "weight": reader.weight}
    return record_type(dims, [name for name, present in roles.items() if present])


class SpilledRows:
    """`check` is told the number of dimensions as soon as it is known, and may refuse them."""

    def __init__(self, reader: Reader, store: Store, check: Callable[[int], None] = lambda _: None) -> None:
        self.reader = reader
        self._job = reader.call.job
        self.count = 0
        self._sample_bytes = min(self._job.budget.free // 8, _MAX_SAMPLE_BYTES)
        self._sample: list[Records] = []
        self._lots: list[np.ndarray] = []
        self._sampled_below, self._sampled_bytes = 1.0, 0
        self._sample_memory = self._job.reserve(2 * self._sample_bytes, "a sample of the rows")
        self._job.phase("reading")
        self._spill = store.spill(self._read(check), sort=False)
        reader.refuse_rounding()
        self.dims = (reader.features.dims if reader.features else 0) or 0
        self.dtype = row_type(reader, self.dims)
        grouping = reader.groupings.get(PARTITION)
        self.partitions: list[Group] = grouping.groups() if grouping else [()]

        self._job.phase("preparing")
        self.means: Matrix | None = None
        self.scaling: Scaling | None = None
        if reader.missing == "mean" and self.dims:
            self.means = self._measure(usable_only=False).mean
        if reader.standardize and self.dims:
            self.scaling = reader.usable_scaling(self._measure(usable_only=True))

    def _read(self, check: Callable[[int], None]) -> Generator[Block, None, None]:
        lots = np.random.default_rng(0)
        with closing(self.reader.chunks()) as chunks:
            for chunk in chunks:
                dims = chunk.features.shape[1]
                check(dims)
                rows = self._records(chunk)
                self.count += len(rows)
                self._draw(rows, lots.random(len(rows), np.float32))
                yield _ROWS, dims, rows.data.cast("B")
                if chunk.keys is not None:
                    yield _KEYS, len(rows), chunk.keys.encode()

    def _records(self, chunk: Chunk) -> Records:
        return records(
            row_type(self.reader, chunk.features.shape[1]),
            len(chunk.ids),
            id=chunk.ids,
            features=chunk.features,
            partition=chunk.groups.get(PARTITION),
            time=chunk.times,
            weight=chunk.weights,
        )

    def _draw(self, rows: Records, lots: np.ndarray) -> None:
        """Keep the rows with the smallest lots, which are a uniform sample however many rows follow."""
        self._sample.append(select(rows, lots < self._sampled_below))
        self._lots.append(lots[lots < self._sampled_below])
        self._sampled_bytes += self._sample[-1].nbytes
        while self._sampled_bytes > self._sample_bytes:
            self._sampled_below *= 0.75
            kept = [lots < self._sampled_below for lots in self._lots]
            self._sample = [select(piece, keep) for piece, keep in zip(self._sample, kept, strict=True)]
            self._lots = [lots[keep] for lots, keep in zip(self._lots, kept, strict=True)]
            self._sampled_bytes = sum(piece.nbytes for piece in self._sample)

    def _widened(self, rows: Records) -> Records:
        """Rows that were read before any row gave the length of an array have no features."""
        if rows.dtype == self.dtype:
            return rows
        kept = {name: rows[name] for name in rows.dtype.names or () if name != "features"}
        return records(self.dtype, len(rows), **kept, features=math.nan)

    def _raw(self) -> Iterator[Records]:
        done = 0
        for group, dims, payload in self._spill.replay():
            if group == _ROWS:
                rows = self._widened(np.frombuffer(payload, row_type(self.reader, dims)))
                done += len(rows)
                self._job.check(done / self.count)
                yield rows

    def _measure(self, usable_only: bool) -> Scaling:
        def blocks() -> Iterator[ScalingBlock]:
            for rows in self._raw():
                rows = select(*self._prepared(rows, Gaps(self.reader))) if usable_only else rows
                yield rows["features"], partitions_of(rows), weights_of(rows)

        return measure_blocks(blocks, len(self.partitions), self.dims, self._job)

    def _prepared(self, rows: Records, gaps: Gaps) -> tuple[Records, Mask]:
        """The rows filled and scaled, and which of them are usable."""
        assert self.reader.features is not None

        def row_name(row: int) -> str:
            return self.reader.key.row(self.name(int(rows["id"][row])))

        if self.means is not None or self.scaling is not None:
            rows = rows.copy()
        features = rows["features"]
        if self.means is not None:
            means = self.means[partitions_of(rows)].astype(self.reader.features.dtype)
            np.copyto(features, means, where=~np.isfinite(features))
        usable = gaps.usable(features, weights_of(rows), column(rows, "time"), row_name)
        if self.scaling is not None:
            with np.errstate(all="ignore"):
                features[:] = self.scaling.apply(features, partitions_of(rows))
            if self.reader.metric is Metric.cosine:
                gaps.exclude_zero_vectors(usable, features, 0, row_name)
        return rows, usable

    def batches(self, size: int) -> Iterator[tuple[Records, Ints]]:
        """The usable rows, and the ids of the skipped ones. It warns of those at the end."""
        gaps = Gaps(self.reader)
        for raw in in_pieces(self._raw(), size):
            rows, usable = self._prepared(raw, gaps)
            yield rows if usable.all() else select(rows, usable), rows["id"][~usable]
        gaps.warn()

    def take_sample(self) -> tuple[Records, Ints, float]:
        """Usable rows, the ids of any rows, and the share of the source that these are. It can be taken once."""
        raw = joined(map(self._widened, self._sample), self.dtype)
        self.drop_sample()
        return select(*self._prepared(raw, Gaps(self.reader))), np.array(raw["id"]), self._sampled_below

    def drop_sample(self) -> None:
        self._sample = self._lots = []
        self._sample_memory.release()

    def sample_ids(self, share: float) -> Ints:
        """It takes a pass, but unlike the sample of rows it is no smaller for wide rows."""
        self._job.budget.require(32 * share * self.count, "a sample of the ids")
        lots = np.random.default_rng(0)
        drawn = (rows["id"][lots.random(len(rows)) < share] for rows in self._raw())
        return np.concatenate([np.empty(0, np.int64), *drawn])

    def key_lists(self) -> Iterator[tuple[int, str]]:
        """For ids that are not numbers: how many keys each JSON list has, and the list, in the order of the rows."""
        for group, count, payload in self._spill.replay():
            if group == _KEYS:
                yield count, bytes(payload).decode()

    def name(self, row_id: int) -> str:
        """For an error message; it moves the cursor."""
        if self.reader.key.is_number:
            return f"id {row_id}"
        # A key's id is its rank, which counts distinct keys from one.
        ids: Ints = np.empty(0, np.int64)
        for group, dims, payload in self._spill.replay():
            if group == _ROWS:
                ids = np.frombuffer(payload, row_type(self.reader, dims))["id"]
            elif row_id in ids:
                return f'key "{json.loads(bytes(payload))[int((ids == row_id).argmax())]}"'
        raise AssertionError(row_id)

    def release(self) -> None:
        """Free the disk, unless the keys are still needed."""
        if self.reader.key.is_number:
            self._spill.close()
