"""A tree as bytes: the format in docs/birch.md. Anyone can write such bytes, so reading checks every field."""

import hashlib
import struct

import numpy as np

from pgclust_engine.algorithms.birch.nodes import MAX_BRANCHING, MEAN, SQUARES, WEIGHT
from pgclust_engine.algorithms.birch.summary import MAX_DIMS, MAX_WEIGHT, TreeSummary, most_entries
from pgclust_engine.common.centres.units import LARGEST_EXPONENT, shifted
from pgclust_engine.runtime.errors import NotSupported, UserError

VERSION = 1
# Of a stored tree while it is read: in PostgreSQL, as bytes, as an array, and for checking it.
COPIES = 4
_MAGIC = b"PGCF"
# The SHA-256 of all that follows it. The type cftree checks the same, so every version keeps this envelope.
DIGEST = slice(4, 36)
# Version, dimensions, branching, max_entries, entries, exponent, threshold.
_HEADER = struct.Struct("<IIIIIid")
_ENTRIES_AT = DIGEST.stop + _HEADER.size
_FLOAT = np.dtype("<f8")
EXPONENTS = range(-1074, 1024 - LARGEST_EXPONENT + 1)
_ROUNDING = 1 + 1e-9


class DamagedTree(UserError):
    """The bytes are not those of a valid tree."""

    sqlstate = "22P03"

    def __init__(self, detail: str) -> None:
        super().__init__("value is not a valid CF-tree", detail=detail)


def serialize(tree: TreeSummary) -> bytes:
    """Write a tree that has at least one entry."""
    fields = VERSION, tree.dims, tree.branching, tree.max_entries, len(tree), tree.exponent, tree.threshold
    body = _HEADER.pack(*fields) + tree.entries.astype(_FLOAT, copy=False).tobytes()
    return _MAGIC + hashlib.sha256(body).digest() + body


def deserialize(stored: bytes) -> TreeSummary:
    """Read a tree, and check every field."""
    _require(stored.startswith(_MAGIC) and len(stored) >= _ENTRIES_AT, "It does not start like one.")
    checksum = hashlib.sha256(memoryview(stored)[DIGEST.stop :]).digest()
    _require(checksum == stored[DIGEST], "Its checksum is wrong.")
    header = _HEADER.unpack_from(stored, DIGEST.stop)
    version, dims, branching, max_entries, count, exponent, threshold = header
    if version != VERSION:
        raise NotSupported(
            f"CF-tree has format version {version}, but this pgclust reads version {VERSION}",
            hint="Upgrade pgclust.",
        )
    _require(1 <= dims <= MAX_DIMS, f"It has {dims} dimensions.")
    _require(2 <= branching <= MAX_BRANCHING, f"Its branching is {branching}.")
    fits = 1 <= count <= max_entries <= most_entries(dims)
    _require(fits, f"It has {count} of at most {max_entries} entries.")
    _require(exponent in EXPONENTS, f"Its exponent is {exponent}.")
    _require(threshold >= 0, f"Its threshold is {threshold}.")
    _require(len(stored) == _ENTRIES_AT + 8 * count * (MEAN + dims), "Its length does not match its entries.")

    entries = np.frombuffer(stored, _FLOAT, offset=_ENTRIES_AT).astype(np.float64).reshape(count, MEAN + dims)
    weights, squares = entries[:, WEIGHT], entries[:, SQUARES]
    # Written so that NaN fails each test.
    with np.errstate(all="ignore"):
        in_range = weights.min() > 0 and weights.sum() <= MAX_WEIGHT * _ROUNDING
        _require(in_range, "An entry's count is out of range.")
        largest = np.abs(entries[:, MEAN:]).max()
        in_range = largest <= 2.0**LARGEST_EXPONENT * _ROUNDING and np.isfinite(shifted(largest, exponent))
        _require(in_range, "An entry's mean is out of range.")
        # A radius is at most the diagonal of the box that means lie in.
        radius = min(shifted(threshold, -exponent), 2.0 ** (LARGEST_EXPONENT + 8))
        bound = radius * radius * _ROUNDING * weights + 1e-290
        _require(squares.min() >= 0 and (squares <= bound).all(), "An entry's radius is out of range.")
    return TreeSummary(entries, exponent, threshold, branching, max_entries)


def _require(condition: object, detail: str) -> None:
    if not condition:
        raise DamagedTree(detail)
