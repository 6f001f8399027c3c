"""Whether the caller might now see, or be allowed, something else than before. It is asked for every row."""

import ctypes

from pgclust_engine.backend.process import function, pointer, statement_start

_has_snapshot = function("ActiveSnapshotSet", ctypes.c_bool)
_snapshot = function("GetActiveSnapshot", ctypes.c_void_p)
_serialize = function("SerializeSnapshot", None, ctypes.c_void_p, ctypes.c_void_p)
_savepoint = function("GetCurrentSubTransactionId", ctypes.c_int)
_role = function("GetUserId", ctypes.c_int)
_SEARCH_PATH = ctypes.c_char_p.from_buffer(pointer("namespace_search_path"))

# A snapshot's header holds its command, its range of transactions, and how many of those are running. Since they can
# only finish, two snapshots with the same header are the same.
_HEADER_BYTES = 64
_MOST_RUNNING = sum(function(f"GetMaxSnapshot{kind}Count", ctypes.c_int)() for kind in ("Xid", "Subxid"))
_serialized = ctypes.create_string_buffer(_HEADER_BYTES + 4 * _MOST_RUNNING)
_address, _header = ctypes.addressof(_serialized), memoryview(_serialized)[:_HEADER_BYTES]


def point_of_view() -> object:
    """Return a value that, within a transaction, changes with the statement, savepoint, role, path or snapshot."""
    if not _has_snapshot():
        return object()
    _serialize(_snapshot(), _address)
    return statement_start(), _savepoint(), _role(), _SEARCH_PATH.value, _header.tobytes()
