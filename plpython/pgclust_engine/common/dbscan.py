"""DBSCAN at a given eps, which the algorithm, the hierarchies and the diagnostics all run."""

from dataclasses import dataclass

import numpy as np

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import BORDER, CORE, Clustering, Dataset
from pgclust_engine.neighbors.density import Density, DensityQuery, weight_units
from pgclust_engine.neighbors.grid import grid_density, suits_grid
from pgclust_engine.neighbors.index_join import point_density, shape_density
from pgclust_engine.neighbors.scan import scan_density, uses_products
from pgclust_engine.neighbors.tree_density import tree_density
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported
from pgclust_engine.runtime.job import Job

METHODS = ("auto", "gist", "scan", "grid", "kdtree")
_IN_MEMORY = {"scan": scan_density, "grid": grid_density, "kdtree": tree_density}


@dataclass(frozen=True)
class Parameters:
    # None: suggested from the rows.
    eps: float | None
    min_points: int | None = None
    method: str = "auto"
    rho: float = 0.0
    borders: bool = True


def parse_min_points(arguments: Arguments) -> int | None:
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
    return min_points_for(int(data.space.features.shape[1]))


def choose_method(data: Dataset, parameters: Parameters) -> str:
    if data.shapes:
        if parameters.method not in ("auto", "gist") or parameters.rho > 0:
            method = "grid" if parameters.rho > 0 else parameters.method
            raise NotSupported(
                f'method "{method}" cannot cluster lines or polygons',
                hint="Use method => 'gist' or 'auto', without rho.",
            )
        return "gist"
    if parameters.method != "auto":
        return parameters.method
    if parameters.rho > 0 or suits_grid(data.space):
        return "grid"
    return "scan" if uses_products(data.space) else "kdtree"


def find_density(data: Dataset, parameters: Parameters, job: Job) -> Density:
    assert parameters.eps is not None
    method = choose_method(data, parameters)
    job.host.debug(f"method {method}")
    mass = weight_units(data.weights, parameters.min_points or default_min_points(data))
    query = DensityQuery(data.space, data.bounds, parameters.eps, mass, parameters.borders, parameters.rho)
    with job.scope():
        if method != "gist":
            return _IN_MEMORY[method](query, job)
        assert data.join is not None
        density = (shape_density if data.shapes else point_density)(query, data.join, job)
        data.join.close()
        return density


def as_clustering(density: Density) -> Clustering:
    # Core rows have a component too, so they step down from BORDER.
    kinds = (density.component >= 0).view(np.uint8) * np.uint8(BORDER)
    kinds -= density.core.view(np.uint8) * np.uint8(BORDER - CORE)
    return Clustering(density.component, kinds)
