"""Named arrays as bytes between servers. The other side is not trusted: each array is checked as it is taken."""

import json
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pgclust_engine.pipeline.rows import Layout, Rows, unpack
from pgclust_engine.runtime.errors import DatabaseError, MemoryLimit, UserError

_HEADER = struct.Struct("<4sI")
# The last byte is the version.
_MAGIC = b"pgc2"


class BadMessage(UserError):
    """A message that is not what this version would have sent."""

    sqlstate = "22P03"

    def __init__(self) -> None:
        super().__init__(
            "invalid message between pgclust's servers", hint="All shards need the same version of pgclust."
        )


def encode(fields: dict[str, Any], **arrays: NDArray[Any]) -> bytes:
    """Make a message of JSON fields and little-endian arrays."""
    sizes = {name: array.nbytes for name, array in arrays.items()}
    header = json.dumps({"fields": fields, "sizes": sizes}).encode()
    bodies = (array.tobytes() for array in arrays.values())
    return b"".join([_HEADER.pack(_MAGIC, len(header)), header, *bodies])


def require(condition: object) -> None:
    """Refuse a message that fails a check."""
    if not condition:
        raise BadMessage


class Message:
    """A message that has arrived."""

    def __init__(self, stored: bytes | None) -> None:
        try:
            magic, length = _HEADER.unpack_from(stored or b"")
            body = memoryview(stored or b"")[_HEADER.size :]
            header = json.loads(bytes(body[:length]))
            self.fields = dict(header["fields"])
            self._arrays = {}
            for name, size in header["sizes"].items():
                self._arrays[name], length = body[length : length + size], length + size
        except (struct.error, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise BadMessage from None
        require(magic == _MAGIC and length == len(body))

    def raise_failure(self, where: str) -> None:
        """Raise the error that the other side sent in place of an answer, if it did."""
        if "sqlstate" in self.fields:
            texts = (str(self.fields.get(name) or "") for name in ("sqlstate", "message", "detail", "hint"))
            code, message, detail, hint = (text.encode(errors="replace").decode() for text in texts)
            require(re.fullmatch("(?!00)[0-9A-Z]{5}", code))
            if code == MemoryLimit.sqlstate:
                raise MemoryLimit(f"on {where}, the {message}", hint=hint or None)
            raise DatabaseError(code, message, f"{detail} The error arose on {where}.".lstrip(), hint or None)

    def array(self, name: str, dtype: DTypeLike) -> NDArray[Any]:
        """Return a copy of an array."""
        require(name in self._arrays and len(self._arrays[name]) % np.dtype(dtype).itemsize == 0)
        return np.frombuffer(bytearray(self._arrays[name]), dtype)

    def rows(self, name: str, layout: Layout) -> Rows:
        """Return packed rows."""
        return unpack(self.array(name, layout).view(np.uint8).data, layout)
