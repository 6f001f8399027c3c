"""The findings as HTML. Pictures are embedded, and the page loads and runs nothing."""

import base64
import io
import warnings
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from pgclust import plot
from pgclust.report.findings import Findings

LISTED_COORDINATES = 8
# The browser sets the text, so names in any script are legible. The salt makes equal pictures equal.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pgclust",
    "font.size": 10,
    "axes.formatter.useoffset": False,
}


def render(findings: Findings) -> str:
    """Draw the pictures, and return the whole page."""
    facts = findings.facts
    scatter, ordering, eps = facts["scatter"], facts["ordering"], facts["chosen"]["eps"]
    points = np.frombuffer(base64.b64decode(scatter["points"]), "<f8").reshape(len(scatter["clusters"]), -1)
    names = scatter["names"] and [_printable(name) for name in scatter["names"]]
    swept = {column: [row[column] for row in facts["sweep"]] for column in facts["chosen"]}
    pictures = {
        "clusters": _picture(
            (10.4, 5.6), plot.clusters, points, scatter["clusters"], lonlat=scatter["lonlat"], names=names
        ),
        "k_distance": _picture((5.2, 3.4), plot.k_distance, facts["curve"], facts["suggestion"]),
        "sweep": _picture((5.2, 3.4), plot.sweep, swept, eps),
        "reachability": _picture(
            (10.4, 2.8), plot.reachability, ordering, eps if ordering["comparable"] else None
        ),
    }
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "count": "{:,.0f}".format,
        "number": _number,
        "share": lambda share: "" if share is None else f"{share:.1%}",
        "position": _position,
        "duration": lambda microseconds: str(timedelta(seconds=round(microseconds / 1e6))),
        "colour": lambda cluster: to_hex(tuple(plot.colours([cluster])[0])),
    }
    page = environment.get_template("page.html")
    return page.render(**vars(findings), **facts, pictures=pictures, dimensions=points.shape[1])


def _picture(inches: tuple[float, float], draw: Callable[..., object], *data: Any, **named: Any) -> str:
    with rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, svg = Figure(inches, layout="constrained"), io.BytesIO()
        draw(*data, **named, ax=figure.add_subplot())
        figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _printable(name: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in name)


def _number(value: float | str) -> str:
    """An infinity arrives as text."""
    number = float(value)
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"


def _position(coordinates: list[float] | None) -> str:
    shown = [_number(value).replace(",", "") for value in (coordinates or [])[:LISTED_COORDINATES]]
    return ", ".join([*shown, "…"] if len(coordinates or []) > LISTED_COORDINATES else shown)
