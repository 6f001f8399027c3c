"""DBSCAN at a given eps, which the algorithm, the hierarchies and the diagnostics all run."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import BORDER, CORE, Clustering, Dataset
from pgclust_engine.kernels.arrays import Bytes, Ints, Mask
from pgclust_engine.neighbors.density import Density, DensityRules, weight_units
from pgclust_engine.neighbors.index import Purpose, Request
from pgclust_engine.neighbors.indexes import build_index
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job

# So few rows in so few dimensions are clustered within a tenth of a second, even if every pair is measured.
BRIEF_ROWS, _BRIEF_DIMS = 2048, 8


@dataclass(frozen=True)
class Parameters:
    """DBSCAN's own arguments."""

    # None: suggested from the rows.
    eps: float | None
    min_points: int | None = None
    method: str = "auto"
    rho: float = 0.0
    borders: bool = True


def parse_min_points(arguments: Arguments) -> int | None:
    """Read min_points, which may be left out unless the rows have weights."""
    if arguments.given("min_points"):
        return arguments.integer("min_points", 1)
    if arguments.given("weight_column"):
        raise InvalidParameter(
            "min_points must be given with weight_column",
            hint="Set min_points to the total weight that makes a neighbourhood dense.",
        )
    return None


def min_points_for(dims: int) -> int:
    """Twice the dimensions, after Sander et al. (1998), within 4 to 20."""
    return min(max(2 * dims, 4), 20)


def default_min_points(data: Dataset) -> int:
    """Return the default min_points for these features."""
    return min_points_for(int(data.space.features.shape[1]))


def find_density(data: Dataset, parameters: Parameters, job: Job) -> Density:
    """Find the core rows and the components at the given eps."""
    assert parameters.eps is not None
    weights = weight_units(data.weights, parameters.min_points or default_min_points(data))
    request = Request(
        data.space, Purpose.density, parameters.eps, data.bounds, join=data.join, shapes=data.shapes
    )
    with job.scope(), job.brief(len(data) <= BRIEF_ROWS and data.space.dims <= _BRIEF_DIMS):
        # The approximation is defined on a grid.
        index = build_index(request, job, "grid" if parameters.rho > 0 else parameters.method)
        job.host.debug(f"method {index.method}")
        density = index.density(DensityRules(weights, parameters.borders, parameters.rho))
        index.close()
        return density


def core_or_border(labels: Ints, is_core: Mask) -> Bytes:
    """Return each row's kind: noise without a label, else core or border."""
    # Core rows step down from BORDER, and NOISE is 0.
    kinds = np.uint8(BORDER) - is_core.view(np.uint8) * np.uint8(BORDER - CORE)
    kinds *= labels >= 0
    return kinds


def as_clustering(density: Density) -> Clustering:
    """Turn components into labels, with the kinds core, border and noise."""
    return Clustering(density.component, core_or_border(density.component, density.core))
