"""DBSCAN: Ester, Kriegel, Sander and Xu, "A Density-Based Algorithm for Discovering Clusters" (1996).

Departure: a border row joins the cluster of its nearest core row, not of the first that finds it, so the result
does not depend on row order. `borders => false` is DBSCAN* of Campello, Moulavi and Sander (2013).
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pgclust_engine.algorithms.dbscan.model import Predictor, build_model
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.contract import Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.dbscan import (
    Parameters,
    as_clustering,
    default_min_points,
    find_density,
    parse_min_points,
)
from pgclust_engine.common.diagnostics.flags import dbscan_advice, notice_if_degenerate
from pgclust_engine.common.diagnostics.suggestion import suggest
from pgclust_engine.common.numbering import cluster_numbers
from pgclust_engine.common.signature import TIME, algorithm_function
from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.neighbors.density import DensityRules, weight_units
from pgclust_engine.neighbors.indexes import METHODS
from pgclust_engine.neighbors.indexes.few_rows import all_pairs
from pgclust_engine.neighbors.space import Space
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    method, rho = arguments.choice("method", METHODS), arguments.number("rho", 0)
    if rho > 0 and method not in ("auto", "grid"):
        raise InvalidParameter(
            f'method "{method}" does not take rho', hint="Use method => 'grid' for the approximation."
        )
    eps = arguments.number("eps", 0) if arguments.given("eps") else None
    return Parameters(eps, parse_min_points(arguments), method, rho, arguments.boolean("borders"))


def _suggested(data: Dataset, min_points: int | None, job: Job) -> tuple[float, int]:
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
    """Run DBSCAN on all partitions at once, at a suggested eps if none is given."""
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


def labeller_of_few(like: Space, parameters: Parameters) -> Callable[[Matrix], Ints] | None:
    """Compare all pairs, unless the call chooses another way, or leaves something to be chosen."""
    if (
        parameters.eps is None
        or parameters.min_points is None
        or parameters.method != "auto"
        or parameters.rho
    ):
        return None
    rules = DensityRules(weight_units(None, parameters.min_points), parameters.borders)
    density, metric = all_pairs(like, parameters.eps, rules), like.metric
    is_flat, starts = metric.is_flat, np.zeros(2, np.int64)

    def labels(features: Matrix) -> Ints:
        starts[1] = len(features)
        return density(features if is_flat else Space(features, metric).lay_out(), starts).component

    return labels


def prepare(model: Model, first_rows: Dataset, parameters: Parameters, job: Job) -> Predictor:
    """Index a model's core rows for new rows."""
    eps = parameters.eps
    if eps is None:
        eps = float(model_arrays.floats(model, "eps", (1,), math.ulp(0))[0])
    return Predictor(model, first_rows, eps, job)


_FUNCTION = algorithm_function(
    "dbscan",
    "DBSCAN: clusters of rows that have at least min_points rows within eps; the other rows are noise",
    "eps float8 = NULL, min_points integer = NULL, method text = 'auto', rho float8 = 0, borders boolean = true, "
    f"{TIME}",
)
ALGORITHM = Algorithm(
    [_FUNCTION],
    parse,
    cluster,
    prepare=prepare,
    takes_shapes=True,
    takes_partitions=True,
    checks_rounding=True,
    labeller_of_few=labeller_of_few,
)
