"""The pictures of `pgclust report`, for your own figures.

Each function draws on `ax`, or on a new pyplot figure, and returns the axes. Rows are a function's result as the
client returns it, a data frame, or a dict of columns.
"""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, PercentFormatter
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

MOST_POINTS = 50_000
MOST_BARS = 2000
NUMBERED_CLUSTERS = 10
NOISE_COLOUR = (0.76, 0.77, 0.79)
BLUE, ORANGE, RED, INK = "#1f6fb4", "#e07b00", "#c62828", "#30343a"
# Strong colours go to the largest clusters. The greys are left out, as noise is grey.
PALETTE = np.delete(colormaps["tab20"](np.r_[0:20:2, 1:20:2])[:, :3], [7, 17], axis=0)


class Rows(Protocol):
    def __getitem__(self, column: str, /) -> Any: ...


def colours(labels: ArrayLike) -> Floats:
    """The red, green and blue of each cluster number. -1, None and NaN are noise."""
    numbers = np.nan_to_num(_floats(labels), nan=-1).astype(np.int64)
    return np.where(numbers[:, None] < 0, NOISE_COLOUR, PALETTE[numbers % len(PALETTE)])


def clusters(
    points: ArrayLike,
    labels: ArrayLike,
    *,
    lonlat: bool = False,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A scatter plot: a map for `lonlat`, and the first two principal components above two dimensions."""
    numbers, positions = np.nan_to_num(_floats(labels), nan=-1), np.asarray(points, np.float64)
    positions = positions[:, None] if positions.ndim == 1 else positions
    if positions.ndim != 2 or len(positions) != len(numbers):
        raise ValueError(f"points of shape {positions.shape} do not match {len(numbers)} labels")
    if lonlat and positions.shape[1] != 2:
        raise ValueError(f"lonlat needs a longitude and a latitude, not {positions.shape[1]} features")
    drawn = np.flatnonzero(np.isfinite(positions).all(axis=1))
    drawn = np.random.default_rng(0).permutation(drawn)[:MOST_POINTS]
    drawn = drawn[np.argsort(numbers[drawn] >= 0, kind="stable")]
    positions, numbers = positions[drawn], numbers[drawn]

    ax = _axes(ax)
    titles = [*(names or (("longitude", "latitude") if lonlat else "xy"))]
    if positions.shape[1] == 1:
        positions, titles = np.column_stack([positions, drawn]), [titles[0], "row"]
    elif positions.shape[1] > 2 and len(drawn):
        positions, titles = _projected(positions)
    if lonlat and len(drawn):
        _as_map(ax, positions)
    elif len(drawn) and titles[1] != "row":
        width, height = np.ptp(positions, axis=0)
        if width / 5 < height < width * 5:
            ax.set_aspect("equal", "datalim")
    size = float(np.clip(40_000 / max(len(drawn), 1), 2, 30))
    ax.scatter(positions[:, 0], positions[:, 1], size, colours(numbers), linewidths=0, rasterized=True)
    for number in np.intersect1d(numbers, range(NUMBERED_CLUSTERS)):
        own = positions[numbers == number]
        x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
        halo = [withStroke(linewidth=2.5, foreground="white")]
        ax.text(x, y, f"{number:.0f}", ha="center", va="center", weight="bold", color=INK, path_effects=halo)
    ax.set_xlabel(titles[0], parse_math=False)
    ax.set_ylabel(titles[1], parse_math=False)
    return ax


def k_distance(curve: Rows, suggestion: Rows | None = None, *, ax: Axes | None = None) -> Axes:
    """The rows of `k_distance`, largest first, with the eps and the range of `dbscan_suggest`."""
    ax, distances = _axes(ax), np.sort(_floats(curve["distance"]))[::-1]
    shown = np.unique(np.linspace(0, len(distances) - 1, min(len(distances), MOST_BARS)).astype(int))
    ax.plot((shown + 0.5) / max(len(distances), 1), distances[shown], color=BLUE, linewidth=2)
    finite = distances[np.isfinite(distances)]
    # A few outliers would flatten the part that matters.
    top = float(np.quantile(finite, 0.98)) * 1.2 if len(finite) else 0.0
    if suggestion is not None:
        eps, low, high = (_floats(suggestion[name]).item() for name in ("eps", "eps_low", "eps_high"))
        ax.axhspan(low, high, color=ORANGE, alpha=0.15, linewidth=0, label=f"sensible: {low:g} to {high:g}")
        ax.axhline(eps, color=ORANGE, label=f"suggested eps {eps:g}")
        ax.legend(loc="upper right", frameon=False)
        top = max(min(top, 4 * high), 1.35 * high)
    ax.set(xlim=(0, 1), ylim=(0, top or 1), xlabel="rows, from the most isolated", ylabel="k-distance")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def sweep(rows: Rows, eps: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The rows of `dbscan_sweep`. A red ring marks each share that raises a flag."""
    ax, values = _axes(ax), _floats(rows["eps"])
    flags = [text if isinstance(text, str) else "" for text in rows["flags"]]
    for column, name, colour in (("noise_share", "noise", INK), ("largest_share", "largest cluster", BLUE)):
        shares, flagged = _floats(rows[column]), np.array([name in text for text in flags], np.bool_)
        ax.plot(values, shares, "o-", color=colour, markersize=4, label=name)
        label = "red flag" if column == "largest_share" else None
        ax.plot(
            values[flagged], shares[flagged], "o", color=RED, markersize=10, fillstyle="none", label=label
        )
    if eps is not None:
        ax.axvline(eps, color=ORANGE, label=f"eps {eps:g}")
    if (values == 0).any() and values.any():
        ax.set_xscale("symlog", linthresh=values[values > 0].min())
    elif values.any():
        ax.set_xscale("log")
    ax.set(ylim=(-0.05, 1.05), xlabel="eps", ylabel="share")
    ticks = values[:: len(values) // 6 + 1]
    ax.set_xticks(ticks, [f"{value:g}" for value in ticks])
    ax.set_xticks([], minor=True)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, columnspacing=1)
    return ax


def reachability(rows: Rows, eps: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The rows of `optics`, coloured by cluster. Valleys are clusters; undefined values reach the top."""
    visits = _floats(rows["visit_order"])
    order = np.argsort(visits)[: np.count_nonzero(~np.isnan(visits))]
    if (np.diff(visits[order]) == 0).any():
        raise ValueError("the rows are of several partitions: plot one at a time")
    ax, heights = _axes(ax), _floats(rows["reachability"])[order]
    finite = heights[np.isfinite(heights)]
    top = max(float(np.quantile(finite, 0.98)) * 1.3 if len(finite) else 0, 1.5 * (eps or 0)) or 1
    if len(order):
        # A bar stands for several rows by the highest, so that no wall between two valleys is lost.
        edges = np.linspace(0, len(order), min(len(order), MOST_BARS) + 1).astype(int)
        bars = np.maximum.reduceat(np.fmin(heights, top), edges[:-1])
        shades = colours(_floats(rows["cluster"])[order[(edges[:-1] + edges[1:]) // 2]])
        for shade in np.unique(shades, axis=0):
            own = np.where((shades == shade).all(axis=1), bars, 0)
            ax.stairs(own, edges, fill=True, color=shade, linewidth=0, rasterized=True)
    if eps is not None:
        ax.axhline(eps, color=ORANGE, label=f"eps {eps:g}")
        ax.legend(loc="upper left", framealpha=0.9, edgecolor="white")
    ax.set(xlim=(0, max(len(order), 1)), ylim=(0, top), xlabel="rows in OPTICS order", ylabel="reachability")
    return ax


def _floats(values: Any) -> Floats:
    """NULL, in whichever form, becomes NaN."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy(np.float64, na_value=np.nan)
    return np.atleast_1d(np.ma.filled(np.ma.asarray(values).astype(np.float64), np.nan))


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _projected(points: Floats) -> tuple[Floats, list[str]]:
    unit = np.abs(points).max() or 1.0
    centred = points / unit - (points / unit).mean(axis=0)
    # The smaller of the two Gram matrices has the same components.
    wide = centred.shape[1] > len(centred) > 1
    variances, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    leading, vectors = variances[:-3:-1].clip(0), vectors[:, :-3:-1]
    shares = leading / (variances.sum() or 1)
    titles = [f"principal component {at} ({share:.0%} of the variance)" for at, share in enumerate(shares, 1)]
    return (vectors * np.sqrt(leading) if wide else centred @ vectors) * unit, titles


def _as_map(ax: Axes, degrees: Floats) -> None:
    """Equal distances at the middle latitude. Rows around the antimeridian are moved together, in place."""
    longitudes, latitudes = degrees.T
    if np.ptp(longitudes % 360) < np.ptp(longitudes) / 1.5:
        longitudes %= 360
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x - 360 * (x > 180):.8g}"))
    # Filling the axes would add latitudes beyond the poles.
    span = max(np.ptp(longitudes), np.ptp(latitudes))
    adjust: Literal["box", "datalim"] = "box" if span > 60 else "datalim"
    middle = np.radians((latitudes.min() + latitudes.max()) / 2)
    ax.set_aspect(1 / max(np.cos(middle), 0.05), adjust)
