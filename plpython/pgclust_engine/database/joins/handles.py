"""A bigint per row, by which a join that PostgreSQL runs can name the rows that are in memory."""

import numpy as np

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import spi
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import put, stable_sort
from pgclust_engine.pipeline.reading import Identities
from pgclust_engine.runtime.job import Job


class Handles:
    """A numeric id is its own handle. Any other key is hashed, with a seed that keeps all rows apart."""

    def __init__(self, identities: Identities, positions: Ints | None, job: Job) -> None:
        job.reserve(56 * len(identities), "matching ids")
        self._seed = 0
        self._by_position = self._sorted = identities.ids
        rows = np.arange(len(identities))
        if positions is not None:
            rows = np.full(len(identities), -1)
            put(rows, positions, np.arange(len(positions)), job)
        self._positions = positions
        self._rows = rows
        while identities.keys is not None and len(identities):
            self._seed += 1
            hashes = (
                f"SELECT {packed.aggregate(self._hash('key'))} FROM json_array_elements_text($1::json) key"
            )
            self._by_position = np.concatenate(
                [
                    packed.unpack(spi.scalar(hashes, spi.text(keys)), np.int64, 0)
                    for keys in identities.keys.lists
                ]
            )
            self._sorted, order = stable_sort(self._by_position.copy(), job)
            self._rows = rows[order]
            if (self._sorted[1:] != self._sorted[:-1]).all():
                break

    def _hash(self, text: str) -> str:
        return f'pg_catalog.hashtextextended(({text}) COLLATE pg_catalog."C", {self._seed})'

    def sql(self, key: Key, alias: str) -> str:
        return key.number(alias) if key.is_number else self._hash(key.text(alias))

    def of_rows(self, rows: Ints) -> Ints:
        return self._by_position[rows if self._positions is None else self._positions[rows]]

    def rows(self, handles: Ints) -> Ints:
        """The row of the dataset for each handle: -1 if it was skipped, -2 if the source has no such row."""
        first, last = int(self._sorted[0]), int(self._sorted[-1])
        if last - first == len(self._sorted) - 1:
            places = handles.clip(first, last) - first
        else:
            places = np.searchsorted(self._sorted, handles).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[places] == handles, self._rows[places], -2)
