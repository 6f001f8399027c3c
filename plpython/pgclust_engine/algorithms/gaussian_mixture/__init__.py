"""Gaussian mixtures by EM: Dempster, Laird and Rubin, "Maximum Likelihood from Incomplete Data via the EM
Algorithm" (1977). The BIC is Schwarz's (1978), with the sign that makes lower better.

Departures: the first start is the k-means clustering. Every variance is raised by a small share of that feature's
variance within those clusters, so no component collapses onto a row, whatever the units.
"""

import math

import numpy as np

from pgclust_engine.algorithms.gaussian_mixture.expectation import Densities, memberships, working_bytes
from pgclust_engine.algorithms.gaussian_mixture.fitting import (
    COVARIANCES,
    DIAGONAL,
    FULL,
    SPHERICAL,
    Parameters,
    Run,
    ScaledRows,
    iterate,
    typical_variances,
)
from pgclust_engine.common import model_arrays
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.centres.lloyd import Problem
from pgclust_engine.common.centres.search import MAX_STARTS, Search, find_centres
from pgclust_engine.common.centres.seeding import seed_centres
from pgclust_engine.common.centres.units import relative_weights
from pgclust_engine.common.contract import (
    Algorithm,
    Clustering,
    Covariances,
    Dataset,
    Labels,
    Lengths,
    Model,
    Positions,
    Table,
)
from pgclust_engine.common.signature import algorithm_function
from pgclust_engine.kernels.arrays import Ints, Mask, Matrix
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job

MAX_K = 10_000
MAX_FULL_DIMS = 512
_MAX_EXPONENT = 1100


def parse(arguments: Arguments) -> Parameters:
    """Read and check the arguments."""
    return Parameters(
        arguments.integer("k", 1, MAX_K),
        arguments.choice("covariance", COVARIANCES),
        arguments.number("regularization", 1e-12, 1e6),
        arguments.integer("starts", 1, MAX_STARTS),
        arguments.integer("max_iterations", 1),
        arguments.number("tolerance", 0),
        arguments.seed(),
    )


def check_dimensions(dims: int, parameters: Parameters) -> None:
    """Refuse more dimensions than the algorithm takes."""
    if parameters.covariance == FULL and dims > MAX_FULL_DIMS:
        raise LimitExceeded(
            f"full covariances take at most {MAX_FULL_DIMS} dimensions, not {dims}",
            hint="Use covariance => 'diagonal', or kmeans.",
        )


def cluster(data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Fit the mixture, and label each row by its likeliest component."""
    k, dims = min(parameters.k, len(data)), data.space.dims
    check_dimensions(dims, parameters)
    lines = dims if parameters.covariance == FULL else 1
    job.reserve(working_bytes(k, lines, dims, job) + 40 * k * lines * dims, "the covariances")
    features = data.matrix(job)
    centres = find_centres(features, data.weights, Search(k, seed=parameters.seed), job).centres

    job.phase("fitting the mixture")
    exponents = _exponents(features, parameters.covariance == SPHERICAL, job)
    points = _in_units(features, exponents, job)
    rows = ScaledRows(points, relative_weights(data.weights, len(data), job), exponents)
    run = _best_run(rows, np.ldexp(centres, -exponents), parameters, job)
    if not run.converged:
        job.notice(
            f"gaussian_mixture stopped at max_iterations, {run.iterations}, with the likelihood still rising",
            hint="Raise max_iterations or tolerance.",
        )
    elif len(centres) < parameters.k:
        job.notice(f"there are fewer distinct rows than k, {parameters.k}, and so fewer clusters")

    densities = run.mixture.densities(job)
    components = np.arange(len(densities.means))
    found = _labelled(rows.points, densities, components >= 0, exponents, job)
    return Clustering(
        found.labels,
        measures=found.measures,
        tables={"components": lambda: _components(data, run, found.labels, exponents, parameters.covariance)},
        model=lambda: {"labels": components, "exponents": exponents, **densities._asdict()},
    )


def _exponents(features: Matrix, shared: bool, job: Job) -> Ints:
    largest = np.zeros(features.shape[1])
    for part in job.slices(len(features), features.shape[1]):
        largest = np.maximum(largest, np.abs(features[part].T, order="C").max(axis=1))
    # A feature of zeros must not set the scale of tiny ones.
    largest[shared | (largest == 0)] = largest.max()
    return np.frexp(largest)[1].astype(np.int64)


def _in_units(features: Matrix, exponents: Ints, job: Job) -> Matrix:
    job.reserve(features.nbytes, "the scaled features")
    points = np.empty_like(features)
    with np.errstate(over="ignore"):
        for part in job.slices(len(features), features.shape[1]):
            points[part] = np.ldexp(features[part], -exponents)
    return points


def _best_run(rows: ScaledRows, centres: Matrix, parameters: Parameters, job: Job) -> Run:
    covariance, random = parameters.covariance, np.random.default_rng(parameters.seed)
    ridge = parameters.regularization * typical_variances(rows, centres, covariance == SPHERICAL, job)
    # k-means would come to much the same clusters again, so further starts are only seeded.
    problem = Problem(rows.points, rows.weights)
    starts = (
        seed_centres(problem, len(centres), random, job) if start else centres
        for start in range(parameters.starts)
    )
    runs = (iterate(rows, start, ridge, parameters, job) for start in starts)
    return max(runs, key=lambda run: run.log_density)


def _log_volume(exponents: Ints) -> float:
    """What a log density in units exceeds the one in the features' own units by."""
    return float(exponents.sum()) * math.log(2)


def _labelled(points: Matrix, densities: Densities, eligible: Mask, exponents: Ints, job: Job) -> Clustering:
    labels, probability, log_density = memberships(points, densities, eligible, job)
    log_density -= _log_volume(exponents)
    return Clustering(labels, measures={"probability": probability, "log_density": log_density})


def _components(data: Dataset, run: Run, labels: Ints, exponents: Ints, covariance: str) -> Table:
    shares, means, covariances = run.mixture
    k, dims = means.shape
    per_covariance = {FULL: dims * (dims + 1) // 2, DIAGONAL: dims, SPHERICAL: 1}[covariance]
    free_parameters = k * (1 + dims + per_covariance) - 1
    with np.errstate(over="ignore"):
        count = float(data.row_weights().sum()) or len(data)
        log_likelihood = count * (run.log_density - _log_volume(exponents))
        variances = np.diagonal(covariances, axis1=1, axis2=2) if covariance == FULL else covariances[:, 0]
        matrices = {}
        if covariance == FULL:
            matrices["covariance"] = Covariances(np.ldexp(covariances, exponents + exponents[:, None]))
        return {
            "cluster": Labels(np.arange(k)),
            "share": shares,
            "mean": Positions(np.ldexp(means, exponents)),
            "deviation": Lengths(np.ldexp(np.sqrt(variances), exponents)),
            **matrices,
            "n": np.bincount(labels + 1, minlength=k + 1)[1:],
            "log_likelihood": np.full(k, log_likelihood),
            "bic": np.full(k, free_parameters * math.log(count) - 2 * log_likelihood),
            "iterations": np.full(k, run.iterations),
        }


def predict(model: Model, data: Dataset, parameters: Parameters, job: Job) -> Clustering:
    """Label new rows by their likeliest component."""
    labels, dims = model_arrays.labels(model, at_least=1), data.space.dims
    k, lines = len(labels), dims if parameters.covariance == FULL else 1
    exponents = model_arrays.integers(model, "exponents", (dims,), -_MAX_EXPONENT, _MAX_EXPONENT)
    densities = Densities(
        model_arrays.floats(model, "means", (k, dims)),
        model_arrays.floats(model, "whitening", (k, lines, dims)),
        model_arrays.floats(model, "offsets", (k,)),
    )
    job.reserve(8 * job.threads * 256 * (k + dims), "the probabilities")
    found = _labelled(_in_units(data.matrix(job), exponents, job), densities, labels >= 0, exponents, job)
    return Clustering(np.append(labels, -1)[found.labels], measures=found.measures)


_FUNCTION = algorithm_function(
    "gaussian_mixture",
    "a mixture of k Gaussians fitted by EM: each row in its likeliest component, with the probability",
    "k integer = NULL, covariance text = 'full', regularization float8 = 1e-6, starts integer = 1, "
    "max_iterations integer = 300, tolerance float8 = 0.0001",
    columns="probability float8, log_density float8",
    metric=False,
    seed=True,
)
_COMPONENTS = _FUNCTION.further(
    "components",
    "the components that gaussian_mixture() fits with the same arguments, with the likelihood and the BIC",
    "cluster integer, share float8, mean float8[], deviation float8[], covariance float8[], n bigint, "
    "log_likelihood float8, bic float8, iterations integer",
    order_by="cluster, partition, share DESC",
)
ALGORITHM = Algorithm(
    [_FUNCTION, _COMPONENTS],
    parse,
    cluster,
    predict,
    (Metric.euclidean,),
    check_dimensions=check_dimensions,
    brief_when_tiny=True,
)
