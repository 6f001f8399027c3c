"""k-means: Lloyd, "Least Squares Quantization in PCM" (1982), started by k-means++.

Departures: on many rows the starts are compared on a weighted sample, and only the best is run on all. The best
start is first improved by moving centres from where they are least missed to where the cost is highest. With the
cosine metric, rows and centres are unit vectors (spherical k-means).
"""

from functools import partial

import numpy as np

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.centres.nearest import centre_table, nearest_centres, stored_centres
from pgclust_engine.common.centres.predictor import CentrePredictor
from pgclust_engine.common.centres.search import (
    MAX_K,
    MAX_STARTS,
    Search,
    centres_of_small,
    find_centres,
    small_rows,
)
from pgclust_engine.common.centres.units import METRICS, points_of
from pgclust_engine.common.contract import Algorithm, Clustering, Dataset, Model
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import put, take
from pgclust_engine.kernels.value_order import value_order
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job


def parse(arguments: Arguments) -> Search:
    """Read and check the arguments."""
    return Search(
        arguments.integer("k", 1, MAX_K),
        arguments.integer("starts", 1, MAX_STARTS),
        arguments.seed(),
        arguments.integer("max_iterations", 1),
        arguments.number("tolerance", 0, 1),
    )


def cluster(data: Dataset, search: Search, job: Job) -> Clustering:
    """Find k centres, and label each row by the nearest. Small partitions may come together.

    Rows are drawn in the order of their values, so that the result does not depend on their ids.
    """
    order, spherical = value_order(data.space.features, job, data.starts), data.metric is Metric.cosine
    job.reserve(32 * len(data), "the labels")
    points = points_of(data, job, order)
    weights = None if data.weights is None else take(data.weights, order, job)
    if data.starts is not None:
        few = centres_of_small(points, weights, data.starts, search, job, spherical=spherical)
        _notice(few.converged.all(), (few.counts < search.k)[few.converged].any(), search, job)
        labels, distances = _unsorted(order, few.labels, few.distances, job)
        return Clustering(labels, measures={"distance": distances})
    found = find_centres(points, weights, search, job, spherical=spherical)
    centres, (labels, distances) = found.centres, _unsorted(order, found.labels, found.distances, job)
    _notice(found.converged, found.converged and len(centres) < search.k, search, job)
    return Clustering(
        labels,
        measures={"distance": distances},
        tables={"centres": lambda: centre_table(data, centres, labels, distances, job)},
        model=lambda: {"labels": np.arange(len(centres)), "centres": centres},
    )


def _unsorted(order: Ints, labels: Ints, distances: Floats, job: Job) -> tuple[Ints, Floats]:
    by_row = np.empty_like(labels), np.empty_like(distances)
    put(by_row[0], order, labels, job)
    put(by_row[1], order, distances, job)
    return by_row


def _notice(converged: bool | np.bool_, too_few: bool | np.bool_, search: Search, job: Job) -> None:
    if not converged:
        job.notice(
            f"kmeans stopped at max_iterations, {search.max_iterations}, with the centres still moving",
            hint="Raise max_iterations or tolerance.",
        )
    if too_few:
        job.notice(f"there are fewer distinct rows than k, {search.k}, and so fewer clusters")


def predict(model: Model, data: Dataset, search: Search, job: Job) -> Clustering:
    """Label new rows by the nearest centre."""
    labels, centres = stored_centres(model, data)
    spherical = data.metric is Metric.cosine
    found, distances = nearest_centres(points_of(data, job), centres, job, spherical=spherical)
    return Clustering(labels[found], measures={"distance": distances})


_FUNCTION = algorithm_function(
    "kmeans",
    "k-means: k clusters, each of the rows that are nearest to its centre",
    "k integer = NULL, starts integer = 3, max_iterations integer = 300, tolerance float8 = 1e-5",
    columns="distance float8",
    seed=True,
)
_CENTRES = _FUNCTION.further(
    "centres",
    "the centres of the clusters that kmeans() finds with the same arguments",
    "cluster integer, centre float8[], n bigint, weight float8, radius float8",
    order_by="cluster",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _CENTRES],
    parse,
    cluster,
    metrics=METRICS,
    prepare=partial(CentrePredictor, predict),
    small_rows=lambda data, search, job: small_rows(data.space.dims, search, job),
)
