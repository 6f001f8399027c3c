"""The M step, and the iteration. Every feature is in units in which no value passes 1."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgclust_engine.algorithms.gaussian_mixture.expectation import ComponentSums, Densities, moments
from pgclust_engine.common.precision import is_rounding
from pgclust_engine.kernels.arrays import Floats, Ints, Matrices, Matrix
from pgclust_engine.kernels.linear import invert_cholesky_factors
from pgclust_engine.runtime.job import Job

FULL, DIAGONAL, SPHERICAL = COVARIANCES = ("full", "diagonal", "spherical")
# Above this variance, no squared distance in deviations overflows.
_LEAST_VARIANCE = 1e-250
# This share of each second moment is added to it. It outweighs rounding, so a covariance can always be factored.
_ROUNDING = 1e-11


@dataclass(frozen=True)
class Parameters:
    """The arguments of gaussian_mixture()."""

    k: int
    covariance: str
    regularization: float
    starts: int
    max_iterations: int
    tolerance: float
    seed: int


class ScaledRows(NamedTuple):
    """Weighted rows in units in which no value passes 1."""

    points: Matrix
    weights: Floats
    # The power of two that each feature was divided by.
    exponents: Ints


class Mixture(NamedTuple):
    """The parameters of the components."""

    shares: Floats
    means: Matrix
    # Matrices, or, with one line for each component, diagonals.
    covariances: Matrices

    def densities(self, job: Job) -> Densities:
        """Factor the covariances, for evaluation."""
        k, lines, dims = self.covariances.shape
        if lines == 1:
            whitening = 1 / np.sqrt(self.covariances)
            diagonal = whitening[:, 0]
        else:
            whitening = np.empty_like(self.covariances)
            for part in job.slices(k, dims * dims):
                # Correlations factor well, however much the features differ in scale.
                deviation = np.sqrt(np.diagonal(self.covariances[part], axis1=1, axis2=2))[:, None, :]
                correlation = self.covariances[part] / deviation / deviation.swapaxes(1, 2)
                invert_cholesky_factors(correlation, whitening[part])
                whitening[part] /= deviation
            diagonal = np.diagonal(whitening, axis1=1, axis2=2)
        offsets = np.log(self.shares) + np.log(diagonal).sum(axis=1) - dims / 2 * math.log(2 * math.pi)
        return Densities(self.means, whitening, offsets)


class Run(NamedTuple):
    """Where one run of EM ended."""

    mixture: Mixture
    # The weighted mean over the rows.
    log_density: float
    iterations: int
    converged: bool


def nearest_moments(rows: ScaledRows, centres: Matrix, covariance: str, job: Job) -> ComponentSums:
    """The sums over each centre's nearest rows, by distance in the features' own units."""
    k = len(centres)
    scales = np.ldexp(1.0, rows.exponents - rows.exponents.max())
    whitening = np.tile(np.diag(scales) if covariance == FULL else scales, (k, 1, 1))
    return moments(rows.points, rows.weights, Densities(centres, whitening, np.zeros(k)), job, hard=True)


def typical_variances(rows: ScaledRows, centres: Matrix, spherical: bool, job: Job) -> Floats:
    """Each feature's variance within the centres' clusters; where that is 0, over all rows; failing that, 1."""
    typical = np.zeros(centres.shape[1])
    for around in (centres, centres[:1]):
        weight, first, second, _ = nearest_moments(rows, around, DIAGONAL, job)
        spread = second[:, 0] - first * (first / np.where(weight > 0, weight, 1)[:, None])
        # What rounding leaves of equal values is no spread.
        spread[spread <= _ROUNDING * second[:, 0]] = 0
        spread[is_rounding(np.sqrt(spread), np.sqrt(weight)[:, None] * np.abs(around))] = 0
        found = spread.sum(axis=0) / weight.sum()
        typical = np.where(typical > _LEAST_VARIANCE, typical, found.mean() if spherical else found)
        if (typical > _LEAST_VARIANCE).all():
            break
    return np.where(typical > _LEAST_VARIANCE, typical, 1.0)


def maximize(sums: ComponentSums, means: Matrix, covariance: str, ridge: Floats, job: Job) -> Mixture:
    """The likeliest mixture, given sums around `means`. A component without any weight is dropped."""
    shares = sums.weight / sums.weight.sum()
    alive = np.flatnonzero(shares > 1e-100)
    _, lines, dims = sums.second.shape
    shifts = sums.first[alive] / sums.weight[alive, None]
    covariances, axes = np.empty((len(alive), lines, dims)), np.arange(dims)
    for part in job.slices(len(alive), lines * dims):
        second, shift = sums.second[alive[part]] / sums.weight[alive[part], None, None], shifts[part, None, :]
        if lines == 1:
            variances = second * (1 + _ROUNDING) - shift * shift + ridge
            is_spherical = covariance == SPHERICAL
            covariances[part] = variances.mean(axis=2, keepdims=True) if is_spherical else variances
        else:
            second += np.tril(second, -1).swapaxes(1, 2)
            second[:, axes, axes] = second[:, axes, axes] * (1 + _ROUNDING) + ridge
            covariances[part] = second - shift * shift.swapaxes(1, 2)
    return Mixture(shares[alive], means[alive] + shifts, covariances)


def iterate(rows: ScaledRows, centres: Matrix, ridge: Floats, parameters: Parameters, job: Job) -> Run:
    """EM from the clusters of `centres`, until a step raises the mean log density by at most `tolerance`."""
    covariance = parameters.covariance
    mixture = maximize(nearest_moments(rows, centres, covariance, job), centres, covariance, ridge, job)
    total, before, iterations = float(rows.weights.sum()), -math.inf, 0
    while True:
        sums = moments(rows.points, rows.weights, mixture.densities(job), job)
        log_density = sums.log_likelihood / total
        converged = log_density - before <= parameters.tolerance
        if converged or iterations == parameters.max_iterations:
            return Run(mixture, log_density, iterations, converged)
        mixture = maximize(sums, mixture.means, covariance, ridge, job)
        before, iterations = log_density, iterations + 1
