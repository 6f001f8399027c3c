"""CLARANS: Ng and Han, "Efficient and Effective Clustering Methods for Spatial Data Mining" (1994). Large tables are
sampled by index leaf, as in Ester, Kriegel and Xu, "Knowledge Discovery in Large Spatial Databases" (1995).

Departures: a neighbour is a row, tried in place of every medoid at once, as in Schubert and Rousseeuw's FastCLARANS
(2019), and no row is tried twice at one node. First medoids are drawn by their distance from those before. The index
is a k-d tree, and a sampled row carries the weight of its leaf.
"""

import math
from dataclasses import dataclass

import numpy as np

from pgclust_engine.algorithms.clarans.sampling import leaf_sample
from pgclust_engine.algorithms.clarans.search import Sample, descend
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.centres.nearest import stored_centres
from pgclust_engine.common.centres.search import MAX_STARTS
from pgclust_engine.common.centres.units import (
    from_units,
    in_units,
    magnitude,
    relative_weights,
    unit_exponent,
)
from pgclust_engine.common.contract import (
    Algorithm,
    Clustering,
    Dataset,
    Labels,
    Model,
    Positions,
    RowNumbers,
    Table,
)
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.metrics.distance import DistanceSpec
from pgclust_engine.neighbors.kdtree import build_tree, nearest
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

MAX_K = 10_000
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_MEDOID = 4000, 40
# The paper's advice for max_neighbor.
_LEAST_NEIGHBORS, _NEIGHBOR_SHARE = 250, 0.0125


@dataclass(frozen=True)
class Parameters:
    """The arguments of clarans()."""

    k: int
    num_local: int
    max_neighbor: int | None
    sample_rows: int
    seed: int


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    k = arguments.integer("k", 1, MAX_K)
    num_local = arguments.integer("num_local", 1, MAX_STARTS)
    max_neighbor = arguments.optional_integer("max_neighbor", 1)
    sample_rows = arguments.integer("sample_rows", k, default=max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_MEDOID * k))
    return Parameters(k, num_local, max_neighbor, sample_rows, arguments.seed())


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Search for k medoids, on a sample if the rows are many, and label each row by the nearest."""
    job.reserve(48 * len(data), "the nearest medoids")
    spec, exponent, (coords,) = _in_range([data.space], job)
    whole = Sample(spec, coords, relative_weights(data.weights, len(data), job))
    medoids = _search(whole, parameters, job)

    job.phase("labelling")
    while True:
        medoids.sort()
        labels, distances = _nearest(spec, coords[medoids], coords, job)
        # A sample can have too few distinct rows, where the table has enough.
        if len(medoids) == parameters.k or not (costs := distances * whole.weights).any():
            break
        medoids = np.append(medoids, costs.argmax())
    if len(medoids) < parameters.k:
        job.notice(f"there are fewer distinct rows than k, {parameters.k}, and so fewer clusters")
    centres = data.space.features[medoids].astype(np.float64)

    def table() -> Table:
        k = len(medoids)
        mean = np.bincount(labels, whole.weights * distances, k) / np.bincount(labels, whole.weights, k)
        job.check()
        return {
            "cluster": Labels(np.arange(k)),
            "medoid": RowNumbers(medoids),
            "centre": Positions(centres),
            "n": np.bincount(labels, minlength=k),
            "weight": np.bincount(labels, data.row_weights(), k),
            "mean_distance": from_units(mean, exponent),
        }

    return Clustering(
        labels,
        measures={"distance": from_units(distances, exponent)},
        tables={"medoids": table},
        model=lambda: {"labels": np.arange(len(medoids)), "centres": centres},
    )


def _in_range(spaces: list[Space], job: Job) -> tuple[DistanceSpec, int, list[Matrix]]:
    """Coordinates in units of a power of two in which no sum of distances overflows, and that power."""
    metric, laid_out = spaces[0].metric, [space.coords(job) for space in spaces]
    exponent = unit_exponent(max(magnitude(coords, job) for coords in laid_out)) if metric.is_flat else 0
    spec = DistanceSpec(metric.value, spaces[0].dims, 1.0, math.inf)
    return spec, exponent, [in_units(coords, exponent, job) for coords in laid_out]


def _search(whole: Sample, parameters: Parameters, job: Job) -> Ints:
    with job.scope():
        rows = np.flatnonzero(whole.weights)
        if len(rows) > parameters.sample_rows:
            job.phase("sampling")
            rows, weights = leaf_sample(whole, rows, parameters.sample_rows, job)
        else:
            weights = whole.weights[rows]
        job.phase("searching medoids")
        job.reserve(8 * len(rows) * (whole.coords.shape[1] + 8), "the search for medoids")
        sample, k = Sample(whole.spec, whole.coords[rows], weights), min(parameters.k, len(rows))
        tries = parameters.max_neighbor or max(_LEAST_NEIGHBORS, round(_NEIGHBOR_SHARE * (len(rows) - k)))
        random = np.random.default_rng(parameters.seed)
        minima = (descend(sample, k, tries, random, job) for _ in range(parameters.num_local))
        return rows[min(minima, key=lambda minimum: minimum[0])[1]]


def _nearest(spec: DistanceSpec, medoids: Matrix, coords: Matrix, job: Job) -> tuple[Ints, Floats]:
    with job.scope():
        return nearest(build_tree(medoids, spec, job, leaf_rows=12), spec, coords, job)


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Label new rows by the nearest medoid."""
    labels, centres = stored_centres(model, data)
    if data.metric.in_metres:
        model_arrays.require((np.abs(centres[:, 1]) <= 90).all(), "A medoid's latitude is out of range.")
    elif data.metric is Metric.cosine:
        model_arrays.require(centres.any(axis=1).all(), "A medoid is the zero vector.")
    job.reserve(48 * len(data), "the nearest medoids")
    spec, exponent, (coords, medoids) = _in_range([data.space, Space(centres, data.metric)], job)
    found, distances = _nearest(spec, medoids, coords, job)
    return Clustering(labels[found], measures={"distance": from_units(distances, exponent)})


_FUNCTION = algorithm_function(
    "clarans",
    "CLARANS: k clusters, each of the rows that are nearest to one row, its medoid",
    "k integer = NULL, num_local integer = 2, max_neighbor integer = NULL, sample_rows integer = NULL",
    columns="distance float8",
    seed=True,
)
_MEDOIDS = _FUNCTION.further(
    "medoids",
    "the medoids that clarans() finds with the same arguments",
    "cluster integer, medoid_id bigint, medoid_key text, centre float8[], n bigint, weight float8, "
    "mean_distance float8",
    order_by="cluster",
)
ALGORITHM = Algorithm([_FUNCTION, _MEDOIDS], parse, cluster, predict, brief_when_tiny=True)
