"""What STING knows of each cell: for every feature its mean, deviation, extremes and kind of distribution."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.cells.summary import extremes, totals
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.runtime.job import Job

# The first is for cells with too few rows to test.
DISTRIBUTIONS = (None, "none", "normal", "uniform")
_BINS = 8
_FEWEST_ROWS = 5 * _BINS
_NORMAL_EDGES = [NormalDist().inv_cdf(edge / _BINS) for edge in range(1, _BINS)]
# Chi-squared at 99%, with the five degrees of freedom that two fitted parameters leave.
_CRITICAL = 15.086


class Statistics(NamedTuple):
    """One row for each cell, and one column for each feature."""

    n: Ints
    mean: Matrix
    deviation: Matrix
    minimum: Matrix
    maximum: Matrix
    distribution: IntMatrix


def measure(points: Matrix, weights: Floats | None, cell_of: Ints, count: int, job: Job) -> Statistics:
    """Compute the statistics of `count` cells from their rows."""
    n = totals(cell_of, None, count, job).astype(np.int64)
    minimum, maximum = extremes(cell_of, points, count, job)
    columns = [
        _measure_feature(points[:, axis], weights, cell_of, minimum[:, axis], maximum[:, axis], n, job)
        for axis in range(points.shape[1])
    ]
    mean, deviation, distribution = (np.column_stack(values) for values in zip(*columns, strict=True))
    return Statistics(n, mean, deviation, minimum, maximum, distribution)


def _measure_feature(
    values: Floats, weights: Floats | None, cell_of: Ints, low: Floats, high: Floats, n: Ints, job: Job
) -> tuple[Floats, Floats, Ints]:
    """It works on each row's fraction of the way between its cell's extremes, where no digit or square is lost."""
    half = high / 2 - low / 2
    fractions, terms = np.empty(len(values)), np.empty(len(values))
    weight = totals(cell_of, weights, len(n), job)
    with np.errstate(all="ignore"):
        for some in job.slices(len(values), 4):
            fractions[some] = np.nan_to_num((values[some] / 2 - low[cell_of[some]] / 2) / half[cell_of[some]])
            terms[some] = fractions[some] * (1 if weights is None else weights[some])
        mean = totals(cell_of, terms, len(n), job) / weight
        for some in job.slices(len(values), 4):
            squares = (fractions[some] - mean[cell_of[some]]) ** 2
            terms[some] = squares * (1 if weights is None else weights[some])
        deviation = np.sqrt(totals(cell_of, terms, len(n), job) / weight)
        tested = (n >= _FEWEST_ROWS) & (weight > 0)
        distribution = np.zeros(len(n), np.int64)
        slots = np.where(tested, np.cumsum(tested) - 1, -1)
        observed = np.zeros((2, (np.count_nonzero(tested) + 1) * _BINS))
        for some in job.slices(len(values), 4):
            cell = cell_of[some]
            normal = np.searchsorted(_NORMAL_EDGES, (fractions[some] - mean[cell]) / deviation[cell])
            uniform = np.minimum(fractions[some] * _BINS, _BINS - 1).astype(np.int64)
            for counts, bins in zip(observed, (normal, uniform), strict=True):
                np.add.at(counts, slots[cell] * _BINS + bins, 1.0 if weights is None else weights[some])
        shares = observed.reshape(2, -1, _BINS)[:, :-1] / weight[tested, None]
        misfit = np.square(shares * _BINS - 1).mean(axis=2) * n[tested]
        distribution[tested] = np.where(misfit.min(axis=0) <= _CRITICAL, 2 + misfit.argmin(axis=0), 1)
        return (low / 2 + mean * half) * 2, deviation * half * 2, distribution
