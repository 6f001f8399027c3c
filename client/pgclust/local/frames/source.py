"""A frame as the source of a call."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from pgclust.columns import Column
from pgclust.local.frames.columns import FrameColumn, columns_of
from pgclust.local.frames.keys import FrameKey
from pgclust.local.frames.session import FrameSession
from pgclust_engine.database.catalog import quoted_names
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.errors import UserError


class Frame:
    """A frame's rows, with a key: `id_column`, else a column "id" that is unique, else the rows' positions."""

    def __init__(self, native: Any, id_column: str | None) -> None:
        self._native, self._columns = native, columns_of(native)
        # As the arguments of these names. A matrix has nothing but features.
        self.features = _listed(self._columns.values()) if isinstance(native, np.ndarray) else None
        # What the result calls its ids. Positions must not be taken for an "id" of the frame's that is no key.
        self._id_name = "id"
        self.key = self._choose_key(id_column)
        self.id_column = _listed(self.key.columns)
        self.session = FrameSession(self._columns, self.key)
        self.source = self._source(self.session)

    def in_row_order(self, result: Mapping[str, Column]) -> tuple[Mapping[str, Column], Any]:
        """Return a result in the frame's order, unless it has one of its own, and for pandas the index of its rows."""
        if "id" not in result:
            return result, None
        positions = self.key.positions(result)
        if "kind" in result and (positions[1:] < positions[:-1]).any():
            order = np.argsort(positions, kind="stable")
            result, positions = {name: column[order] for name, column in result.items()}, positions[order]
        index = (
            self._native.index[positions] if nw.dependencies.is_pandas_like_dataframe(self._native) else None
        )
        return {self._id_name if name == "id" else name: column for name, column in result.items()}, index

    def _source(self, session: FrameSession) -> Source:
        return Source(
            session, "the frame", [column.described for column in self._columns.values()], is_frame=True
        )

    def _choose_key(self, id_column: str | None) -> FrameKey:
        if id_column is not None:
            # Reading names needs a session, but none of its rows.
            named = self._source(FrameSession({}, self._positions())).named(id_column, "id_column")
            return FrameKey([self._columns[column.name] for column in named])
        if "id" in self._columns:
            with suppress(UserError):
                return FrameKey([self._columns["id"]])
            self._id_name = "row"
        key = self._positions()
        self._columns[key.names[0]] = key.columns[0]
        return key

    def _positions(self) -> FrameKey:
        name = "row number" if "id" in self._columns else "id"
        return FrameKey([FrameColumn(name, np.arange(len(self._native)))])


def _listed(columns: Iterable[FrameColumn]) -> str:
    return quoted_names([column.described for column in columns])
