"""Holding Ctrl-C back while a kernel is compiled or loaded. An exception inside LLVM's bindings can crash Python."""

import signal
import threading
from typing import Any

from numba.core import event


class HeldInterrupts(event.Listener):  # type: ignore[misc]
    """Listens to numba's compiler lock. A signal that arrives under it is raised again when it is released."""

    def __init__(self) -> None:
        self._depth = 0
        self._handlers: dict[int, Any] = {}
        self._arrived: list[int] = []

    def on_start(self, _: event.Event) -> None:
        # Python runs handlers only in the main thread.
        if threading.current_thread() is not threading.main_thread():
            return
        if self._depth == 0:
            for number in signal.SIGINT, signal.SIGTERM:
                if callable(signal.getsignal(number)):
                    self._handlers[number] = signal.signal(
                        number, lambda arrived, _: self._arrived.append(arrived)
                    )
        self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if threading.current_thread() is not threading.main_thread():
            return
        self._depth -= 1
        if self._depth == 0:
            while self._handlers:
                signal.signal(*self._handlers.popitem())
            arrived, self._arrived = self._arrived, []
            for number in dict.fromkeys(arrived):
                signal.raise_signal(number)
