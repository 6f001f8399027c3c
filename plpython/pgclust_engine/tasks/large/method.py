"""What an algorithm must provide to work on more rows than fit in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.remote import Shard
from pgclust_engine.pipeline.disk.id_order import Streamed
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.disk.store import Store
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.pipeline.schema import Schema
from pgclust_engine.runtime.job import Job


@dataclass(frozen=True)
class LargeMethod:
    """An algorithm's ways of working on disk and on shards. Each callable also gets its parameters."""

    # Why a call can only run in memory, if so.
    obstacle: Callable[[Any, Wanted], str | None]
    # The most that clustering in memory takes beside the rows, given their number, that of partitions, and the limit.
    working_memory: Callable[[int, int, Schema, Any, int], float]
    on_disk: Callable[[SpilledRows, Store, Any, Job], Streamed]
    # It may return a sentence that says why these shards or these features will not do.
    on_shards: Callable[[Reader, list[Shard], Store, Any], Streamed | str]
