"""What identifies the rows of a frame, and where each row of a result stands in it."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from pgclust.columns import Column
from pgclust.local.frames.columns import FrameColumn
from pgclust_engine.database.catalog import NUMBER_TYPES
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.pipeline.schema import bad_id, first_repeat, null_id, repeated_id


class FrameKey:
    """Some columns as a key. A number is the row's id. Any other key is text, and the ids count the rows from 1."""

    def __init__(self, columns: Sequence[FrameColumn]) -> None:
        self.columns, self.names, self.count = (
            columns,
            [column.name for column in columns],
            len(columns[0].values),
        )
        self.texts: list[str] = []
        if len(columns) == 1 and columns[0].described.is_builtin(*NUMBER_TYPES):
            self.ids = self._numbers()
        else:
            self.ids, self.texts = np.arange(1, self.count + 1), self._texts()

    def positions(self, result: Mapping[str, Column]) -> Ints:
        """Return the frame's row for each row of a result."""
        if self.texts:
            position = {text: at for at, text in enumerate(self.texts)}
            return np.array([position[text] for text in result["key"].data], np.int64)
        ids = result["id"].data
        if np.array_equal(ids, self.ids):
            return np.arange(self.count)
        order = np.argsort(self.ids, kind="stable")
        return order[np.searchsorted(self.ids[order], ids)]

    def _numbers(self) -> Ints:
        values = self.columns[0].array
        if values.dtype.kind != "i":
            rough = np.asarray(values, np.float64)
            if np.isnan(rough).any():
                raise null_id(self.names)
            for value in values[(rough != np.trunc(rough)) | (np.abs(rough) >= 2.0**63)][:1]:
                raise bad_id(str(value))
        ids = values.astype(np.int64, copy=False)
        for repeated in () if (ids[1:] > ids[:-1]).all() else first_repeat(np.sort(ids)):
            raise repeated_id(self.names, f"id {repeated}")
        return ids

    def _texts(self) -> list[str]:
        parts = [column.texts(slice(None)) for column in self.columns]
        if any(None in part for part in parts):
            raise null_id(self.names)
        rows = zip(*parts, strict=True)
        texts = (
            [str(text) for text in parts[0]]
            if len(parts) == 1
            else [json.dumps(row, ensure_ascii=False) for row in rows]
        )
        seen: set[str] = set()
        for text in texts if len(set(texts)) < len(texts) else ():
            if text in seen:
                raise repeated_id(self.names, f'key "{text}"')
            seen.add(text)
        return texts
