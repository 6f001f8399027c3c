"""What OPTICS, HDBSCAN* and single linkage share."""

import math

import numpy as np

from pgclust_engine.common.arguments import Arguments, as_number, show
from pgclust_engine.common.contract import Dataset
from pgclust_engine.kernels.arrays import Floats
from pgclust_engine.neighbors.density import weight_units
from pgclust_engine.neighbors.landscape import Landscape, of_points, of_shapes
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported
from pgclust_engine.runtime.job import Job


def parse_radii(arguments: Arguments) -> tuple[float, float | None]:
    """max_eps, which is infinite if left out, and the eps of a cut."""
    unbounded = (
        not arguments.given("max_eps") or as_number("max_eps", arguments.values["max_eps"]) == math.inf
    )
    max_eps = math.inf if unbounded else arguments.positive("max_eps")
    eps = arguments.number("eps", 0) if arguments.given("eps") else None
    if eps is not None and eps > max_eps:
        raise InvalidParameter(f"eps must be at most max_eps, which is {show(max_eps)}, not {show(eps)}")
    return max_eps, eps


def landscape_of(data: Dataset, min_points: int, max_eps: float, job: Job) -> Landscape:
    mass = weight_units(data.weights, min_points)
    if not data.shapes:
        return of_points(data.space, mass, max_eps, job)
    if max_eps == math.inf:
        raise NotSupported(
            "max_eps must be given for lines and polygons",
            detail="Their distances come from an index join, which needs a radius.",
            hint="Set max_eps to the largest distance that can matter, or cluster their centroids.",
        )
    assert data.join is not None
    return of_shapes(data.join, len(data), mass, max_eps, job)


def defined(distances: Floats) -> Floats:
    """Users see an infinite distance as NULL."""
    return np.where(distances < math.inf, distances, math.nan)
