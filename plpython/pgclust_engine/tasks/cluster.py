"""Where an algorithm runs: on the shards, in memory, or from disk."""

import traceback
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from pgclust_engine.backend import spi
from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spill import Store
from pgclust_engine.backend.spool import Spool
from pgclust_engine.database.reading.features import MAX_DIMS, Scalars
from pgclust_engine.database.reading.geometry import NotOnlyPoints, Shapes
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.remote import NotOnShards, Shard, find_shards, has_shards
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.runtime.errors import MemoryLimit
from pgclust_engine.runtime.job import Job

R = TypeVar("R")

# No in-memory run takes less, beside the features.
_LEAST_BYTES_PER_ROW = 64
_FETCHED = "the rows are fetched from the shards and clustered here"


class Streamed(NamedTuple):
    """A fit that does not hold its rows, and a way to label them while its store is open."""

    fit: Fit
    results: Callable[[], Iterator[Result]]


def run_where_it_fits(
    new_reader: Callable[[], Reader],
    on_shards: Callable[[Reader, list[Shard], Store], R],
    in_memory: Callable[[Reader], R],
    on_disk: Callable[[SpilledRows, Store], R],
    most_dims_on_disk: int = MAX_DIMS,
) -> R:
    reader = new_reader()
    job = reader.call.job
    try:
        if shards := find_shards(reader):
            with job.scope(), Store(job) as store:
                return on_shards(reader, shards, store)
    except (NotOnShards, MemoryLimit) as reason:
        job.notice(_FETCHED, detail=f"The {reason}." if isinstance(reason, MemoryLimit) else str(reason))

    assert reader.features is not None
    may_spill = not isinstance(reader.features, Shapes) and (reader.features.dims or 0) <= most_dims_on_disk
    refusal = None
    if not (may_spill and _surely_too_large(reader)):
        held = job.budget.held
        try:
            return in_memory(reader)
        except MemoryLimit as error:
            if not may_spill:
                raise
            job.budget.held = held
            # Its frames hold the rows.
            traceback.clear_frames(error.__traceback__)
            refusal = error.with_traceback(None)
    # It holds the partitions that it has seen.
    del reader

    def check(dims: int) -> None:
        if dims > most_dims_on_disk and refusal is not None:
            raise refusal

    try:
        with job.scope(), Store(job) as store:
            return on_disk(SpilledRows(new_reader(), store, check), store)
    except NotOnlyPoints:
        assert refusal is not None
        raise refusal from None


def run_in_memory(reader: Reader, in_memory: Callable[[Reader], R], reason: str) -> R:
    """For a call that `reason` keeps off the shards and the disk."""
    if has_shards(reader.source):
        reader.call.job.notice(_FETCHED, detail=reason)
    try:
        return in_memory(reader)
    except MemoryLimit as error:
        error.hint = f"{error.hint} {reason}"
        raise


def _surely_too_large(reader: Reader) -> bool:
    """By the table's statistics, which spares reading until the memory is full. The disk is right in any case."""
    relation, features = reader.source.relation, reader.features
    if relation is None or not isinstance(features, Scalars):
        return False
    rows = spi.scalar("SELECT reltuples FROM pg_class WHERE oid = $1", spi.Value("oid", relation.oid))
    return bool(rows * (16 * (features.dims or 0) + _LEAST_BYTES_PER_ROW) > reader.call.job.budget.free)


def spooled(results: Callable[[], Iterator[Result]], job: Job) -> Spool:
    spool = Spool(job)
    try:
        for result in results():
            spool.extend(result.chunks())
    except Exception:
        spool.close()
        raise
    return spool
