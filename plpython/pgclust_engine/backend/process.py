"""What only the backend's C code knows or can do."""

import ctypes
import platform
from collections.abc import Callable

from pgclust_engine.runtime.errors import UserError

# Unlike CDLL, this keeps the GIL during a call, which makes it cheaper.
_backend = ctypes.PyDLL(None)
_backend.IsInParallelMode.restype = ctypes.c_bool
_backend.GetConfigOption.restype = ctypes.c_char_p
_APPLICATION_NAME = ctypes.c_char_p.in_dll(_backend, "application_name")
_HAS_GLIBC = platform.libc_ver()[0] == "glibc"


class _InParallel(UserError):
    sqlstate = "25000"


def refuse_parallel_mode() -> None:
    """Raise in a parallel query. Before PostgreSQL 17, a statement there jumps out of the interpreter."""
    if _backend.IsInParallelMode():
        raise _InParallel(
            "pgclust cannot run in a parallel query", hint="Mark the function that calls it PARALLEL UNSAFE."
        )


def function(name: str, result: type | None, *arguments: type) -> Callable[..., int]:
    """Declare a function of the backend or of Python, by its C types."""
    return ctypes.PYFUNCTYPE(result, *arguments)((name, _backend))


def pointer(name: str) -> ctypes.c_void_p:
    """Return one of the backend's global pointers. Its `value` follows it."""
    return ctypes.c_void_p.in_dll(_backend, name)


# When the client's latest message arrived.
statement_start = function("GetCurrentStatementStartTimestamp", ctypes.c_int64)


def setting(name: bytes) -> bytes | None:
    """Read a setting without a statement. None if there is no such setting."""
    value: bytes | None = _backend.GetConfigOption(name, True, False)
    return value


def return_free_memory() -> None:
    """Give freed memory back to the system. glibc would keep arrays of up to 32 MB while later ones live."""
    if _HAS_GLIBC:
        _backend.malloc_trim(ctypes.c_size_t(0))


def show_activity(text: str | None) -> None:
    """Show a text as this backend's application_name in pg_stat_activity, or with None the real name again.

    The setting itself stays as it is, because the caller's policies and triggers may read it.
    """
    real = _APPLICATION_NAME.value or b""
    _backend.pgstat_report_appname(real if text is None else text.encode("ascii", "replace"))
