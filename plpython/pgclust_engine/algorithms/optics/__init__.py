"""OPTICS: Ankerst, Breunig, Kriegel and Sander, "OPTICS: Ordering Points To Identify the Clustering Structure" (1999).

Departures: ties go to the smallest id. The paper's cut at eps loses border rows that are visited before their core
rows, so the labels of a cut are DBSCAN's own; on core rows the two are the same.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pgclust_engine.algorithms.optics.xi import xi_labels
from pgclust_engine.common import dbscan
from pgclust_engine.common.arguments import MAX_INTEGER, Arguments, show
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset
from pgclust_engine.common.hierarchy.ordering import cluster_ordering
from pgclust_engine.common.hierarchy.radii import defined, parse_radii
from pgclust_engine.common.hierarchy.reachability import reachability_graph
from pgclust_engine.common.signature import TIME, algorithm_function
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job

DEFAULT_XI = 0.1


@dataclass(frozen=True)
class Parameters:
    """The arguments of optics()."""

    min_points: int | None
    max_eps: float
    eps: float | None = None
    xi: float | None = None
    min_cluster_size: int | None = None
    borders: bool = True


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    (max_eps, eps), borders = parse_radii(arguments), arguments.boolean("borders")
    for name in ("xi", "min_cluster_size"):
        if eps is not None and arguments.given(name):
            raise InvalidParameter(
                f"eps and {name} cannot both be given",
                hint="Give eps to cut at one density, or xi to find the valleys of the reachability plot.",
            )
    if eps is None and not borders:
        raise InvalidParameter("borders applies only to a cut at eps", hint="Give eps, or leave borders out.")
    xi = arguments.number("xi") if arguments.given("xi") else None
    if xi is not None and not 0 < xi < 1:
        raise InvalidParameter(f"xi must be above 0 and below 1, not {show(xi)}")
    size = arguments.optional_integer("min_cluster_size", 2)
    return Parameters(dbscan.parse_min_points(arguments), max_eps, eps, xi, size, borders)


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Order the rows, and label them by the valleys of the plot or by a cut at eps."""
    min_points = parameters.min_points or dbscan.default_min_points(data)
    job.reserve(56 * len(data), "the order of the rows")
    with job.scope():
        graph = reachability_graph(data, min_points, parameters.max_eps, job)
        ordering, cores = cluster_ordering(graph, job), take(graph.cores, graph.positions, job)
        del graph
    steps = np.empty(len(data), np.int64)
    put(steps, ordering.rows, np.arange(len(data)), job)
    measures = {
        "visit_order": steps.astype(np.float64),
        "reachability": defined(take(ordering.reachability, steps, job)),
        "core_distance": defined(cores),
    }
    if parameters.eps is not None:
        cut = dbscan.Parameters(parameters.eps, min_points, borders=parameters.borders)
        return replace(dbscan.as_clustering(dbscan.find_density(data, cut, job)), measures=measures)
    weights = None if data.weights is None else take(data.weights, ordering.rows, job)
    size = parameters.min_cluster_size or max(min_points, 0 if parameters.xi else _notable_size(data))
    labels = xi_labels(ordering, weights, parameters.xi or DEFAULT_XI, min_points, size, job)
    return Clustering(take(labels, steps, job), measures=measures)


def _notable_size(data: Dataset) -> int:
    """Chance alone makes valleys of min_points rows everywhere, and the innermost ones would hide the real ones."""
    share = min(2 / math.sqrt(len(data)), 0.1)
    return round(min(float(data.row_weights().clip(max=MAX_INTEGER).sum()) * share, MAX_INTEGER))


_ADVICE = Advice(
    all_noise="Lower xi, min_cluster_size or min_points, or raise eps or max_eps where they are given. The plot of "
    "reachability shows the valleys.",
    one_cluster="Lower eps where it is given, else xi or min_cluster_size. The plot of reachability shows the "
    "valleys.",
)
_FUNCTION = algorithm_function(
    "optics",
    "OPTICS: the reachability plot of the rows, with clusters from its valleys (xi) or from a cut at eps",
    "min_points integer = NULL, max_eps float8 = NULL, eps float8 = NULL, xi float8 = NULL, "
    f"min_cluster_size integer = NULL, borders boolean = true, {TIME}",
    columns="visit_order bigint, reachability float8, core_distance float8",
)
ALGORITHM = Algorithm([_FUNCTION], parse, cluster, takes_shapes=True, advice=_ADVICE, brief_when_tiny=True)
