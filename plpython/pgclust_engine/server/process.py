"""What only the backend's C code knows or can do."""

import ctypes

from pgclust_engine.errors import UserError

_backend = ctypes.CDLL(None)
_backend.IsInParallelMode.restype = ctypes.c_bool


class _InParallel(UserError):
    sqlstate = "25000"


def refuse_parallel_mode() -> None:
    """Before PostgreSQL 17, a statement in parallel mode jumps out of the interpreter and leaves it broken."""
    if _backend.IsInParallelMode():
        raise _InParallel(
            "pgclust cannot run in a parallel query", hint="Mark the function that calls it PARALLEL UNSAFE."
        )


def return_free_memory() -> None:
    """glibc keeps freed arrays of up to 32 MB, for as long as anything above them in the heap lives."""
    if hasattr(_backend, "malloc_trim"):
        _backend.malloc_trim(ctypes.c_size_t(0))
