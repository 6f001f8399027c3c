"""CLIQUE: Agrawal, Gehrke, Gunopulos and Raghavan, "Automatic Subspace Clustering of High Dimensional Data for Data
Mining Applications" (1998).

Departures: a unit is dense from the given share on, not above it. Subspaces are not pruned by description length,
which can lose clusters; the search has fixed bounds instead. Constant features are left out. With the default
density, clusters that are hardly denser than uniform rows are left out too.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.clique import members
from pgclust_engine.algorithms.clique.defaults import default_intervals, default_need
from pgclust_engine.algorithms.clique.descriptions import Wording
from pgclust_engine.algorithms.clique.intervals import interval_codes, interval_edges
from pgclust_engine.algorithms.clique.search import SubspaceSearch
from pgclust_engine.algorithms.clique.stored import build_model, stored_units
from pgclust_engine.algorithms.clique.units import Locator
from pgclust_engine.common.arguments import Arguments, show
from pgclust_engine.common.cells.frame import bounding_box, grid_dimension_limit
from pgclust_engine.common.cells.sparse import ROUNDING, typical_weight
from pgclust_engine.common.cells.summary import totals
from pgclust_engine.common.contract import Advice, Algorithm, Clustering, Dataset, Labels, Model, Table
from pgclust_engine.common.precision import is_rounding
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job

MAX_DIMS = 128
MAX_INTERVALS = 1000

check_dimensions = grid_dimension_limit("clique", MAX_DIMS)


@dataclass(frozen=True)
class Parameters:
    """The arguments of clique()."""

    intervals: int | None = None
    density: float | None = None
    min_dimensions: int = 1
    max_dimensions: int | None = None


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    density = arguments.optional_positive("density")
    if density is not None and density > 1:
        raise InvalidParameter(
            f"density must be at most 1, not {show(density)}", hint="It is a share of the rows, such as 0.05."
        )
    fewest = arguments.integer("min_dimensions", 1, MAX_DIMS)
    intervals = arguments.optional_integer("intervals", 2, MAX_INTERVALS)
    return Parameters(intervals, density, fewest, arguments.optional_integer("max_dimensions", fewest))


def cluster(data: Dataset, parameters: Parameters, job: Job, wording: Wording | None = None) -> Clustering:
    """Find the clusters of all subspaces, and list each row once for each that it is in."""
    check_dimensions(data.space.dims, parameters)
    points, rows, unit = data.matrix(job), len(data), typical_weight(data.weights)
    job.reserve(17 * rows, "the memberships")
    box = bounding_box(points, job)
    varying = (box.low < box.high) & ~is_rounding(box.half_sides, np.abs(box.low))
    axes = np.flatnonzero(varying).tolist() or [0]
    intervals = parameters.intervals or default_intervals(points, axes)
    # The descriptions speak of float8 values, so they hold unless rounding is as coarse as the intervals.
    if data.rounding is not None and data.rounding.error / 2 > box.half_sides[axes].min() / intervals:
        raise data.rounding.refusal
    edges = interval_edges(box, intervals, job)
    locator = Locator(interval_codes(points, edges, job), job)
    total = rows if data.weights is None else float(data.weights.sum())
    if parameters.density is None:
        heaviest = np.array([locator.weigh(None, axis, intervals + 1, data.weights).max() for axis in axes])
        need = default_need(heaviest, total, intervals, unit)
    else:
        need = parameters.density * total * ROUNDING
    density = parameters.density or need / (total or 1)
    job.host.debug(f"intervals {intervals}, density {show(density)}")
    need, typical = max(need, math.ulp(0)), None if parameters.density else unit
    fewest, most = parameters.min_dimensions, parameters.max_dimensions
    search = SubspaceSearch(locator, rows, data.weights, total, intervals, need, typical, fewest, most, job)
    subspaces = search.run(axes)
    dimensions = members.number_clusters(subspaces)
    member_rows, labels = members.memberships(subspaces, locator, rows, job)

    def clusters() -> Table:
        count = len(dimensions)
        weights = None if data.weights is None else take(data.weights, member_rows, job)
        return {
            "cluster": Labels(np.arange(count)),
            "n": totals(labels, None, count, job).astype(np.int64),
            "weight": totals(labels, weights, count, job),
            "intervals": np.full(count, intervals),
            "density": np.full(count, density),
            **members.cluster_table(subspaces, edges, data.names, wording or Wording(data.names), job),
        }

    return Clustering(
        labels,
        measures={"dimensions": take(np.append(dimensions, np.nan), labels, job)},
        rows=member_rows,
        tables={"clusters": clusters},
        model=lambda: build_model(subspaces, edges),
    )


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """One cluster for each row: the first that the fit would list."""
    check_dimensions(data.space.dims, parameters)
    points = data.matrix(job)
    subspaces, edges = stored_units(model, points.shape[1])
    locator = Locator(interval_codes(points, edges, job), job)
    labels, dimensions = members.best_labels(subspaces, locator, len(data), job)
    return Clustering(labels, measures={"dimensions": dimensions})


_ADVICE = Advice(
    all_noise="Lower density, intervals or min_dimensions.", one_cluster="Raise density or intervals."
)
_FUNCTION = algorithm_function(
    "clique",
    "CLIQUE: clusters in subspaces of the features; a row is returned once for each cluster that it is in",
    "intervals integer = NULL, density float8 = NULL, min_dimensions integer = 1, max_dimensions integer = NULL",
    columns="dimensions integer",
    metric=False,
    standardize=False,
)
_CLUSTERS = _FUNCTION.further(
    "clusters",
    "the clusters that clique() finds with the same arguments, each described by a WHERE clause",
    "cluster integer, dimensions integer, subspace text[], n bigint, weight float8, units integer, "
    "description text, intervals integer, density float8",
    order_by="cluster",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _CLUSTERS],
    parse,
    cluster,
    predict,
    (Metric.euclidean,),
    _ADVICE,
    check_dimensions,
    checks_rounding=True,
    brief_when_tiny=True,
)
