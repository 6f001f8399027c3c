"""A bigint for each row, by which a join that PostgreSQL runs can name the rows that are in memory."""

import numpy as np

from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.session import Access, Field, Select, Session, text
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import put, stable_sort
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.schema import first_repeat
from pgclust_engine.runtime.job import Job

SKIPPED_ROW, UNKNOWN_ROW = -1, -2


class Handles:
    """A numeric id is its own handle. Any other key is hashed, with a seed that keeps all rows apart.

    `positions` says where each row of the dataset stands among `ids`, as in `Prepared`.
    """

    def __init__(
        self, session: Session, ids: Ints, keys: Keys | None, positions: Ints | None, job: Job
    ) -> None:
        job.reserve(56 * len(ids), "matching ids")
        rows = np.arange(len(ids))
        if positions is not None:
            rows = np.full(len(ids), SKIPPED_ROW)
            put(rows, positions, np.arange(len(positions)), job)
        self._seed, self._positions, self._rows = 0, positions, rows
        self._by_position = self._sorted = ids
        while keys is not None and (self._seed == 0 or len(first_repeat(self._sorted))):
            self._seed += 1
            hashed = [Field("hash", self._hash("key"), "pg_catalog.int8")]
            rest = "FROM json_array_elements_text($1::json) key"
            selects = (Select(hashed, rest, [text(listed)], Access.OWN) for listed in keys.lists)
            self._by_position = np.concatenate([session.read_batch(select)["hash"] for select in selects])
            self._sorted, order = stable_sort(self._by_position.copy(), job)
            self._rows = rows[order]

    def _hash(self, value: str) -> str:
        return f'pg_catalog.hashtextextended(({value}) COLLATE pg_catalog."C", {self._seed})'

    def sql(self, key: Key, alias: str) -> str:
        """Return SQL for the handle of the row `alias`."""
        return key.number(alias) if key.is_number else self._hash(key.text(alias))

    def of_rows(self, rows: Ints) -> Ints:
        """Return the handles of rows of the dataset."""
        return self._by_position[rows if self._positions is None else self._positions[rows]]

    def rows(self, handles: Ints) -> Ints:
        """Return the row of the dataset for each handle, or `SKIPPED_ROW` or `UNKNOWN_ROW`."""
        first, last = int(self._sorted[0]), int(self._sorted[-1])
        if last - first == len(self._sorted) - 1:
            found = handles.clip(first, last) - first
        else:
            found = np.searchsorted(self._sorted, handles).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[found] == handles, self._rows[found], UNKNOWN_ROW)
