"""Acting when a query, a statement or a savepoint ends, for whatever reason.

Nothing tells a function that its query has ended or failed. But PostgreSQL then frees a memory context, and a context
can hold a reference to a Python object, which it drops at that moment. An action must run no SQL.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from weakref import ref

from pgclust_engine.backend.process import function, pointer, setting

# It is given its key.
Action = Callable[[int], object]

_Pointer, _Size = ctypes.c_void_p, ctypes.c_size_t
_create = function("AllocSetContextCreateInternal", _Pointer, _Pointer, _Pointer, _Size, _Size, _Size)
_delete = function("MemoryContextDelete", None, _Pointer)
_allocate = function("MemoryContextAlloc", _Pointer, _Pointer, _Size)
_copy_text = function("MemoryContextStrdup", _Pointer, _Pointer, ctypes.c_char_p)
_allocate_for_caller = function("SPI_palloc", _Pointer, _Size)
_parent_of = function("MemoryContextGetParent", _Pointer, _Pointer)
_on_reset = function("MemoryContextRegisterResetCallback", None, _Pointer, _Pointer)
_add_reference = function("Py_IncRef", None, ctypes.py_object)
_DROP_REFERENCE = ctypes.cast(ctypes.pythonapi.Py_DecRef, _Pointer).value
# A MemoryContextCallback: a function, its argument, and the next callback.
_Callback = _Pointer * 3
_CALLBACK_BYTES = ctypes.sizeof(_Callback)
# Where a MemoryContextData has its field prevchild.
_YOUNGER_SIBLING = 8 + 4 * ctypes.sizeof(_Pointer)

_SAVEPOINT, _TRANSACTION, _PORTAL, _BACKEND = (
    pointer(f"{name}Context") for name in ("CurTransaction", "TopTransaction", "Portal", "TopMemory")
)
_VERSION = int(setting(b"server_version_num") or 0)
_NAME = _copy_text(_BACKEND, b"pgclust")


class _Lifetime(dict[int, Action]):
    """The actions of one context, by their keys. Only that context holds on to it."""

    # The engine's own context below a savepoint's. A savepoint that holds any memory keeps 8 kB until the commit, so
    # this one goes with its last action.
    inner: int | None = None
    context = 0

    def __del__(self) -> None:
        del _by_context[self.context]
        self.inner = None
        while self:
            key, action = self.popitem()
            cancel(key)
            action(key)


_by_context: dict[int, ref[_Lifetime]] = {}
_by_key: dict[int, tuple[ref[_Lifetime], ...]] = {}


def after_statement(key: int, action: Action) -> None:
    """Act when the client's statement or the running cursor ends."""
    _add(key, action, _PORTAL.value or _TRANSACTION.value or 0)


def after_transaction(key: int, action: Action) -> None:
    """Act when the transaction ends."""
    _add(key, action, _TRANSACTION.value or 0)


def after_rollback(key: int, action: Action) -> None:
    """Act if the running savepoint, if any, is rolled back, and else at the end of its transaction."""
    if _SAVEPOINT.value != _TRANSACTION.value:
        _add(key, action, _SAVEPOINT.value or 0, is_savepoint=True)


def after_query(key: int, action: Action, row: int) -> None:
    """Act when the query ends that a `calling_row` belongs to."""
    _add(key, action, _parent_of(row) or row)


def calling_row() -> int:
    """Return the context in which a plan has called this PL/Python function. It is emptied for the next row."""
    memory = _allocate_for_caller(1)
    if _VERSION >= 160000:
        return _chunk_context()(memory)
    # Before, that was an inline function, which read the pointer that precedes the memory.
    return _Pointer.from_address(memory - ctypes.sizeof(_Pointer)).value or 0


def window_partition(row: int) -> int:
    """Return the context that a window empties for its next partition. It is made right after its `calling_row`."""
    return _Pointer.from_address(row + _YOUNGER_SIBLING).value or row


def hold(held: object, context: int) -> None:
    """Keep an object alive until a context is freed or emptied."""
    callback = _allocate(context, _CALLBACK_BYTES)
    _add_reference(held)
    fields = _Callback.from_address(callback)
    fields[0], fields[1] = _DROP_REFERENCE, id(held)
    _on_reset(context, callback)


def cancel(key: int) -> None:
    """Forget the action of a key. Otherwise it runs once, at the first of the ends that it was given."""
    for reference in _by_key.pop(key, ()):
        lifetime = reference()
        if lifetime is not None and lifetime.pop(key, None) is not None and lifetime.inner and not lifetime:
            inner, lifetime.inner = lifetime.inner, None
            del lifetime
            _delete(inner)


@cache
def _chunk_context() -> Callable[[int], int]:
    return function("GetMemoryChunkContext", _Pointer, _Pointer)


def _add(key: int, action: Action, context: int, is_savepoint: bool = False) -> None:
    reference = _by_context.get(context) or _new_lifetime(context, is_savepoint)
    lifetime = reference()
    if lifetime is not None and key not in lifetime:
        lifetime[key] = action
        _by_key[key] = (*_by_key.get(key, ()), reference)


def _new_lifetime(context: int, is_savepoint: bool) -> ref[_Lifetime]:
    lifetime = _Lifetime()
    lifetime.context, _by_context[context] = context, ref(lifetime)
    if is_savepoint:
        lifetime.inner = _create(context, _NAME, 0, 1024, 8192)
    hold(lifetime, lifetime.inner or context)
    return _by_context[context]
