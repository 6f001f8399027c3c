"""The radii that a hierarchy takes, and those that it returns."""

import math

import numpy as np

from pgclust_engine.common.arguments import Arguments, as_number, show
from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.runtime.errors import InvalidParameter


def parse_radii(arguments: Arguments) -> tuple[float, float | None]:
    """Read max_eps, which is infinite if left out, and the eps of a cut."""
    unbounded = (
        not arguments.given("max_eps") or as_number("max_eps", arguments.values["max_eps"]) == math.inf
    )
    max_eps = math.inf if unbounded else arguments.positive("max_eps")
    eps = arguments.number("eps", 0) if arguments.given("eps") else None
    if eps is not None and eps > max_eps:
        raise InvalidParameter(f"eps must be at most max_eps, which is {show(max_eps)}, not {show(eps)}")
    return max_eps, eps


def defined(distances: Floats) -> Floats:
    """Turn infinite distances into NaN, which users see as NULL."""
    return np.where(distances < math.inf, distances, math.nan)
