"""What a case yields: timings set against each other, other figures, and checks."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal["met", "missed", "agree", "DISAGREE", "skipped", "FAILED", ""]


@dataclass(frozen=True)
class Timing:
    """The seconds that each run of one query or function took."""

    label: str
    runs: tuple[float, ...]
    peak_bytes: int | None = None
    """The backend's peak private memory; None for Python peers and remote servers."""
    first_call: float | None = None
    """Seconds that the warm-up took in the new connection."""
    value: Any = field(default=None, repr=False, compare=False)
    """The query's first row, or what the Python function returned."""

    @property
    def seconds(self) -> float:
        """The best run's time."""
        return min(self.runs)


@dataclass(frozen=True)
class PlotPosition:
    """Where the timings of a row stand in the log-log plot."""

    panel: str
    axis: str
    x: float


@dataclass(frozen=True)
class Row:
    """One line of the table of results."""

    what: str = ""
    ours: Timing | None = None
    theirs: Timing | None = None
    value: float | None = None
    unit: str = ""
    target: str = ""
    verdict: Verdict = ""
    positions: tuple[PlotPosition, ...] = ()


Rows = Iterator[Row]


def _verdict(met: bool) -> Verdict:
    return "met" if met else "missed"


def beside(ours: Timing, theirs: Timing) -> Row:
    """A row that tells how many times as fast ours is, without a target."""
    return Row("", ours, theirs, theirs.seconds / ours.seconds, "x as fast")


def faster(ours: Timing, theirs: Timing, times: float = 1) -> Row:
    """A row whose target is that ours is at least `times` as fast as theirs."""
    ratio = theirs.seconds / ours.seconds
    return Row("", ours, theirs, ratio, "x as fast", f">= {times:g}x", _verdict(ratio >= times))


def at_most(ours: Timing, baseline: Timing, times: float) -> Row:
    """A row whose target is that ours takes at most `times` the baseline's time."""
    ratio = ours.seconds / baseline.seconds
    return Row("", ours, baseline, ratio, "x the time", f"<= {times:g}x", _verdict(ratio <= times))


def figure(
    what: str,
    value: float | None,
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    unit: str = "",
) -> Row:
    """A row for any other measure, such as a quality score. None stands for "could not be measured"."""
    if value is None:
        return Row(f"{what}: not measurable here", verdict="skipped")
    bounds = {}
    if at_least is not None:
        bounds[f">= {at_least:g}"] = value >= at_least
    if at_most is not None:
        bounds[f"<= {at_most:g}"] = value <= at_most
    verdict = _verdict(all(bounds.values())) if bounds else ""
    return Row(what, value=float(value), unit=unit, target=", ".join(bounds), verdict=verdict)


def agree(what: str, same: bool) -> Row:
    """A row that tells whether results are the same. A disagreement fails the run; a missed target does not."""
    return Row(what, verdict="agree" if same else "DISAGREE")
