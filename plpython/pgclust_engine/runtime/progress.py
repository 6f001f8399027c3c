"""Following a call through its phases."""

import math
import time

from pgclust_engine.runtime.job import Host

_REPORT_SECONDS = 0.1


class ProgressHost(Host):
    """Shows a call's phase and progress, and at the end each phase's time."""

    def __init__(self, name: str) -> None:
        self._name, self._phase = name, "starting"
        self._phase_start = self._reported = time.monotonic()
        self._seconds: dict[str, float] = {}

    def show(self, activity: str) -> None:
        """Show a text such as "pgclust dbscan: reading 40%"."""

    def poll(self, done: float | None) -> None:
        if (now := time.monotonic()) - self._reported >= _REPORT_SECONDS:
            self._reported = now
            percent = "" if done is None else f" {min(done, 1):.0%}"
            self.show(f"pgclust {self._name}: {self._phase}{percent}")

    def phase(self, name: str) -> None:
        now = time.monotonic()
        self._seconds[self._phase] = self._seconds.get(self._phase, 0) + now - self._phase_start
        self._phase, self._phase_start = name, now
        if name not in self._seconds:
            # The phase may be one long statement, with no later chance to show it.
            self._reported = -math.inf

    def report_phases(self) -> None:
        """Send a debug line for each phase."""
        self.phase("done")
        for name, seconds in self._seconds.items():
            self.debug(f"{name} took {seconds * 1000:.1f} ms")
