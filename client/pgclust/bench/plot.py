"""The log-log plot of time over rows and over eps."""

from collections import defaultdict
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from pgclust.bench.results import Row

MARKERS = "osD^vPX*hp"
PANELS_PER_ROW = 2


def draw(rows: Sequence[Row]) -> Figure:
    """Plot the rows that have positions, with a curve for each method or peer."""
    panels: dict[tuple[str, str], dict[str, dict[float, float]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        for position in row.positions:
            for timing in filter(None, (row.ours, row.theirs)):
                panels[position.panel, position.axis][timing.label][position.x] = timing.seconds
    labels = list(dict.fromkeys(label for curves in panels.values() for label in curves))
    across = min(len(panels), PANELS_PER_ROW)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(4.6 * across + 2.6, 4.2 * down), layout="constrained")
    lines = {}
    for place, ((title, axis), curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, place, title=title, xlabel=axis, ylabel="seconds")
        for label, curve in curves.items():
            at = labels.index(label)
            style = {"color": f"C{at}", "marker": MARKERS[at % len(MARKERS)], "markersize": 5}
            (lines[label],) = axes.loglog(*zip(*sorted(curve.items()), strict=True), **style)
        ticks = sorted({x for curve in curves.values() for x in curve})
        axes.set_xticks(ticks, [f"{x:,.10g}" for x in ticks])
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend([lines[label] for label in labels], labels, loc="outside right upper", frameon=False)
    return figure
