"""Rows and weights in a form whose sums of squares stay within the range of a float."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.contract import Dataset
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.row_steps import pairwise_sum
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.job import Job

METRICS = (Metric.euclidean, Metric.cosine)
# In its units no coordinate passes 2 ** LARGEST_EXPONENT.
LARGEST_EXPONENT = 400
_SMALLEST_EXPONENT = -200


def magnitude(points: Matrix, job: Job) -> float:
    """Find the largest absolute value."""
    slices = (points[rows] for rows in job.slices(len(points), points.shape[1]))
    sizes = (max(values.max(), -values.min()) for values in slices)
    return float(max(sizes, default=0.0))


@helper
def unit_exponent(largest: float) -> int:
    """The power of two to measure in. It changes no digit, and is 0 for all ordinary data."""
    exponent = math.frexp(largest)[1]
    if exponent > LARGEST_EXPONENT:
        return exponent - LARGEST_EXPONENT
    return exponent if exponent < _SMALLEST_EXPONENT else 0


def in_units(points: Matrix, exponent: int, job: Job) -> Matrix:
    """Divide the points by 2 ** exponent."""
    if exponent == 0:
        return points
    job.reserve(points.nbytes, "the scaled features")
    scaled = np.empty_like(points)
    for rows in job.slices(len(points), points.shape[1]):
        scaled[rows] = np.ldexp(points[rows], -exponent)
    return scaled


def from_units(values: Floats, exponent: int | Ints) -> Floats:
    """Multiply the values by 2 ** exponent, which may be one for each value."""
    if not (exponent.any() if isinstance(exponent, np.ndarray) else exponent):
        return values
    with np.errstate(over="ignore"):
        return np.ldexp(values, exponent)


def shifted(value: float, exponent: int) -> float:
    """`from_units` for one number. Unlike math.ldexp, it overflows to infinity."""
    return float(from_units(np.array(value), exponent))


def directions(vectors: Matrix) -> Matrix:
    """Unit vectors, equal to the last digit for exact multiples. No vector may be zero."""
    found = np.array(vectors, np.float64, order="C")
    normalize_rows(found, np.empty(found.shape[1]))
    return found


@kernel
def normalize_rows(vectors: Matrix, squares: Floats) -> None:
    """Turn vectors into their directions, in place. `squares` is room for one."""
    for row in range(len(vectors)):
        normalize(vectors[row], squares)


@helper
def normalize(vector: Floats, squares: Floats) -> None:
    """Turn one vector into its direction. `squares` is room of the same length."""
    largest = 0.0
    for axis in range(len(vector)):
        largest = max(largest, abs(vector[axis]))
    for axis in range(len(vector)):
        vector[axis] /= largest
        squares[axis] = vector[axis] * vector[axis]
    length = math.sqrt(pairwise_sum(squares))
    for axis in range(len(vector)):
        vector[axis] /= length


def points_of(data: Dataset, job: Job, order: Ints | None = None) -> Matrix:
    """The rows in the space where means are taken: for cosine, on the unit sphere. `order` lists them otherwise."""
    features: NDArray[Any] = data.space.features
    spherical = data.metric is Metric.cosine
    if order is None and not spherical:
        return data.matrix(job)
    job.reserve(8 * features.size, "the unit vectors" if spherical else "the sorted rows")
    points: Matrix = np.empty(features.shape)
    for rows in job.slices(len(points), points.shape[1]):
        some = features[rows] if order is None else features.take(order[rows], axis=0)
        points[rows] = directions(some) if spherical else some
    return points


def relative_weights(weights: Floats | None, rows: int, job: Job) -> Floats:
    """Weights of at most 1 in the same proportions. Where all are zero, every row counts once."""
    job.reserve(8 * rows, "the weights")
    if weights is None or not weights.any():
        return np.ones(rows)
    return np.ldexp(weights, -math.frexp(weights.max())[1])


def distances_from(squares: Floats, exponent: int | Ints, spherical: bool) -> Floats:
    """Distances as users see them. Between unit vectors, the cosine distance is half the squared chord."""
    return np.minimum(squares / 2, 2.0) if spherical else from_units(np.sqrt(squares), exponent)
