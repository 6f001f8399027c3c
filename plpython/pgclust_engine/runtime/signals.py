"""PostgreSQL's signal handlers must run on the backend's own thread."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT}


@contextmanager
def signals_blocked() -> Iterator[None]:
    """Threads started inside inherit the mask, and so never receive a signal."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - _FAULTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
