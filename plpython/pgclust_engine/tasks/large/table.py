"""Clustering a table on its shards, or on disk, for the algorithms that can."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.remote import find_shards, obstacle_to_reading
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.id_order import Streamed
from pgclust_engine.pipeline.disk.rows import SpilledRows
from pgclust_engine.pipeline.fit import Clusters
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.pipeline.results import Spool
from pgclust_engine.pipeline.rows import PARTITION
from pgclust_engine.runtime.errors import MemoryLimit
from pgclust_engine.tasks.in_memory import no_shapes
from pgclust_engine.tasks.large.method import LargeMethod

# The algorithms that have a module beside this one, which defines their `METHOD`.
_ALGORITHMS = ("birch", "dbscan")
_FETCHED = "the rows are fetched from the shards and clustered here"


class LargeTable:
    """One call's ways around the memory limit. Most algorithms have none."""

    def __init__(self, plan: ReadPlan, parameters: Any, wanted: Wanted) -> None:
        self._plan, self._parameters, self._wanted = plan, parameters, wanted
        self._session, self._job, name = plan.call.session, plan.call.job, plan.call.name
        self._method: LargeMethod | None = None
        if name in _ALGORITHMS:
            self._method = importlib.import_module(f"{__package__}.{name}").METHOD
        self._obstacle = self._method.obstacle(parameters, wanted) if self._method else None

    def on_shards(self) -> Clusters | None:
        """Cluster the rows where they are. None if there are no shards, or after a NOTICE of why they will not do."""
        if self._method is None or not (shards := find_shards(self._plan.source)):
            return None
        reader = Reader(self._plan)
        reason = self._obstacle or obstacle_to_reading(self._plan.source, reader.select()[0].fields, shards)
        try:
            if reason is None:
                with self._job.scope(), self._session.spill_store(self._job) as store:
                    found = self._method.on_shards(reader, shards, store, self._parameters)
                    if isinstance(found, Streamed):
                        return self._spooled(found)
                reason = found
        except MemoryLimit as error:
            # A shard may have less memory than this server, which shows only when it fails.
            reason = f"The {error}."
        self._job.notice(_FETCHED, detail=reason)
        return None

    def working_memory(self, reader: Reader, count: int) -> float:
        """Return what must stay free beside `count` rows, or else they go to disk."""
        if self._method is None or self._obstacle:
            return -math.inf
        partitions = len(reader.group_numbers.get(PARTITION, ()))
        limit = self._job.budget.limit
        return self._method.working_memory(count, partitions, reader.schema, self._parameters, limit)

    def on_disk(self, takes_shapes: bool) -> Clusters:
        """Read the rows again, to disk, and cluster them in passes."""
        assert self._method is not None
        with self._job.scope(), self._session.spill_store(self._job) as store:
            rows = SpilledRows(reader := Reader(self._plan), store, self._job)
            if reader.met_shapes:
                # Shapes need memory, and the points before them were already too many.
                raise rows.too_many() if takes_shapes else no_shapes(self._plan.call)
            return self._spooled(self._method.on_disk(rows, store, self._parameters, self._job))

    @contextmanager
    def explaining_the_limit(self) -> Iterator[None]:
        """If the memory runs out inside, add to the hint what has kept the call off the disk."""
        try:
            yield
        except MemoryLimit as error:
            error.hint = f"{error.hint} {self._obstacle}" if self._obstacle else error.hint
            raise

    def _spooled(self, found: Streamed) -> Clusters:
        """The labels outlast the store in a file. For a further table they are not even computed."""
        if self._wanted.table:
            return Clusters([], found.fit)
        file = self._session.temporary_file(sizes.reserve_for_result(self._job))
        return Clusters(Spool(found.results, file), found.fit)
