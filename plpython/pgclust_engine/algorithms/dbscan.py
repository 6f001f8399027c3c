"""DBSCAN: Ester, Kriegel, Sander and Xu, "A Density-Based Algorithm for Discovering Clusters" (1996).

Departure: a border row joins the cluster of its nearest core row, not of the first that finds it, so the result
does not depend on row order. `borders => false` is DBSCAN* of Campello, Moulavi and Sander (2013).
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pgclust_engine.algorithms import model_arrays
from pgclust_engine.algorithms.arguments import Arguments, show
from pgclust_engine.algorithms.base import BORDER, CORE, Algorithm, Clustering, Dataset, Model
from pgclust_engine.algorithms.dbscan_model import Predictor, build_model
from pgclust_engine.algorithms.diagnostics.flags import dbscan_advice, notice_if_degenerate
from pgclust_engine.algorithms.numbering import cluster_numbers
from pgclust_engine.errors import InvalidParameter, NotSupported
from pgclust_engine.kernels.job import Job
from pgclust_engine.neighbors.density import Density, DensityQuery, mass_of
from pgclust_engine.neighbors.grid import grid_density, suits_grid
from pgclust_engine.neighbors.index_join import point_density, shape_density
from pgclust_engine.neighbors.scan import scan_density, uses_products
from pgclust_engine.neighbors.tree_density import tree_density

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


def parse(arguments: Arguments) -> Parameters:
    method, rho = arguments.choice("method", METHODS), arguments.number("rho", 0)
    if rho > 0 and method not in ("auto", "grid"):
        raise InvalidParameter(
            f'method "{method}" does not take rho', hint="Use method => 'grid' for the approximation."
        )
    eps = arguments.number("eps", 0) if arguments.given("eps") else None
    return Parameters(eps, parse_min_points(arguments), method, rho, arguments.boolean("borders"))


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
    mass = mass_of(data.weights, parameters.min_points or default_min_points(data))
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


def _suggested(data: Dataset, min_points: int | None, job: Job) -> tuple[float, int]:
    # Imported here because it runs this module's DBSCAN.
    from pgclust_engine.algorithms.diagnostics.suggestion import suggest

    found = suggest(data, min_points, job)
    job.notice(
        f"no eps was given; using eps => {show(found.eps)}, min_points => {found.min_points}",
        detail=found.reason,
        hint=f"Give these values to keep them. dbscan_sweep() compares others; try {show(found.eps_low)} to "
        f"{show(found.eps_high)}.",
    )
    return found.eps, found.min_points


def _rounding_could_decide(data: Dataset, parameters: Parameters, error: float, job: Job) -> bool:
    """Clusters only grow with eps. So if they are the same at eps - error and eps + error, they are the true ones."""
    assert parameters.eps is not None
    if error == math.inf or not data.metric.is_flat:
        return True
    job.reserve(64 * len(data), "the labels")
    wide = find_density(data, replace(parameters, eps=parameters.eps + error), job)
    if error > parameters.eps:
        # Not even equal floats are surely neighbours.
        return bool(wide.core.any())
    narrow = find_density(data, replace(parameters, eps=parameters.eps - error), job)
    numbers = [cluster_numbers(found.component, None, job)[found.component] for found in (narrow, wide)]
    return not (np.array_equal(narrow.core, wide.core) and np.array_equal(numbers[0], numbers[1]))


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    if parameters.eps is None:
        eps, min_points = _suggested(data, parameters.min_points, job)
    else:
        eps, min_points = parameters.eps, parameters.min_points or default_min_points(data)
    chosen = replace(parameters, eps=eps, min_points=min_points)
    density = find_density(data, chosen, job)
    if data.rounding is not None and _rounding_could_decide(data, chosen, data.rounding.error, job):
        raise data.rounding.refusal
    notice_if_degenerate(data, density.component, dbscan_advice(eps, min_points), job)

    def model() -> Model:
        # Given values are stored with the call's arguments.
        suggested = {"eps": np.array([eps])} if parameters.eps is None else {}
        return {**build_model(data, density, eps, parameters.borders, job), **suggested}

    return replace(as_clustering(density), model=model)


def prepare(model: Model, first_rows: Dataset, parameters: Parameters, job: Job) -> Predictor:
    eps = parameters.eps
    if eps is None:
        eps = float(model_arrays.floats(model, "eps", (1,), math.ulp(0))[0])
    return Predictor(model, first_rows, eps, job)


ALGORITHM = Algorithm(
    parse, cluster, prepare=prepare, takes_shapes=True, takes_partitions=True, checks_rounding=True
)
