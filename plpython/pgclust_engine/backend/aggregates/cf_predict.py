"""cf_predict, which runs once per row. Recent trees are kept by their checksum, so a row need not read its tree."""

import struct
from typing import Any

from pgclust_engine.algorithms.birch.lookup import NOT_FINITE, Lookup
from pgclust_engine.algorithms.birch.storage import DIGEST, deserialize
from pgclust_engine.backend.outcomes import failed, flat_point
from pgclust_engine.runtime.errors import RaggedArray

_KEPT_BYTES = 16 * 2**20


class _Recent:
    """The latest tree, and as many before it as fit."""

    def __init__(self) -> None:
        self.lookups: dict[bytes, Lookup] = {}
        self._size = 0

    def load(self, stored: bytes) -> Lookup:
        lookup = Lookup(deserialize(stored))
        if self.lookups.setdefault(stored[DIGEST], lookup) is lookup:
            self._size += lookup.size
        while self._size > _KEPT_BYTES and len(self.lookups) > 1:
            self._size -= self.lookups.pop(next(iter(self.lookups))).size
        return lookup


_recent = _Recent()


def nearest(digest: bytes | None, point: list[Any] | None, stored: bytes | None) -> int | None:
    """Return the nearest entry, or `NOT_FINITE` for none. None asks for a second call, with the tree itself."""
    if digest is None or point is None:
        return NOT_FINITE
    try:
        lookup = _recent.lookups.get(digest) if stored is None else _recent.load(stored)
        if lookup is None:
            return None
        try:
            return lookup.nearest(point)
        except struct.error:
            if len(flat_point(point)) in (0, lookup.dims):
                return NOT_FINITE
            raise RaggedArray(f"point has {len(point)} dimensions, but the tree has {lookup.dims}") from None
    except Exception as error:
        return failed(error)
