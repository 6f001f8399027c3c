"""Which of a model's partitions each new row belongs to."""

import json

import numpy as np

from pgclust_engine.backend import spi
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.groups import Group
from pgclust_engine.database.reading.reader import PARTITION, Reader
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.runtime.errors import InvalidParameter


class PartitionMatch:
    def __init__(self, fitted: list[Group], reader: Reader) -> None:
        self._fitted = fitted
        self._numbers = {group: number for number, group in enumerate(fitted)}
        self._source = reader.source
        self._job = reader.call.job
        self._grouping = reader.groupings.get(PARTITION)
        self._by_code = np.empty(0, np.int64)
        width = len(self._grouping.columns) if self._grouping else 0
        if odd := {len(group) for group in fitted} - {width}:
            raise InvalidParameter(
                f"the model has {min(odd)} partition columns, but partition_by names {width}"
            )

    def of(self, codes: Ints) -> Ints:
        """For the reader's codes, the model's partitions, or -1."""
        if codes.max() >= len(self._by_code):
            groups: list[Group] = self._grouping.groups() if self._grouping else [()]
            new = groups[len(self._by_code) :]
            numbers = np.array([self._numbers.get(group, -1) for group in new])
            if self._grouping and self._grouping.needs_window and self._fitted and (numbers < 0).any():
                numbers = self._by_value(new, self._grouping.columns)
            if self._grouping and (numbers < 0).any():
                self._job.notice("rows of partitions that the model has not seen are noise")
            self._by_code = np.append(self._by_code, numbers)
        return self._by_code[codes]

    def _by_value(self, new: list[Group], columns: list[Column]) -> Ints:
        """Equal values may be written differently, as '1 day' and '24 hours' are, so PostgreSQL compares them."""
        source = self._source
        names = ", ".join(f"v{place}" for place in range(len(columns)))
        values = ", ".join(
            f"(value OPERATOR(pg_catalog.->>) {place})::{column.declared}"
            for place, column in enumerate(columns)
        )
        # The empty branch lends its collations.
        firsts = source.caller.query(
            f"""SELECT pg_catalog.min(place) OVER (PARTITION BY {names}) AS first
                FROM ((SELECT {", ".join(column.sql() for column in columns)}, 0 FROM {source.sql} s LIMIT 0)
                      UNION ALL
                      SELECT {values}, place
                      FROM pg_catalog.json_array_elements(${len(source.values) + 1}::pg_catalog.json)
                          WITH ORDINALITY listed(value, place)) groups({names}, place)
                ORDER BY place OFFSET {len(self._fitted)}""",
            *source.values,
            spi.text(json.dumps(self._fitted + new, ensure_ascii=False)),
        )
        return np.array([row["first"] - 1 if row["first"] <= len(self._fitted) else -1 for row in firsts])
