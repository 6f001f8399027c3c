"""What only the backend's C code knows or can do."""

import ctypes

from pgclust_engine.runtime.errors import UserError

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


def show_activity(text: str | None) -> None:
    """Show a text as this backend's application_name in pg_stat_activity, or with None the real name again.

    The setting itself stays as it is, because the caller's policies and triggers may read it.
    """
    real = ctypes.c_char_p.in_dll(_backend, "application_name").value or b""
    _backend.pgstat_report_appname(real if text is None else text.encode("ascii", "replace"))
