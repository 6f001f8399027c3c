"""Sums and extremes by group, for the tables that describe cells and regions."""

import numpy as np

from pgclust_engine.common.cells.frame import Frame
from pgclust_engine.common.contract import Positions
from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.runtime.job import Job

# A value on its way to SQL is a Python object for a while.
BYTES_PER_VALUE = 32


def totals(groups: Ints, values: Floats | None, count: int, job: Job) -> Floats:
    """The sum of the values, or the number of entries, in each group. Group -1 is left out."""
    sums = np.zeros(count + 1)
    for some in job.slices(len(groups), 4):
        np.add.at(sums, groups[some], 1.0 if values is None else values[some])
    return sums[:-1]


def extremes(groups: Ints, values: Matrix | IntMatrix, count: int, job: Job) -> tuple[Matrix, Matrix]:
    """Find the least and the largest value of each column in each group. Group -1 is left out."""
    low, high = (np.full((values.shape[1], count + 1), start) for start in (np.inf, -np.inf))
    for some in job.slices(len(groups), 4):
        for axis, column in enumerate(values[some].T.astype(np.float64)):
            np.minimum.at(low[axis], groups[some], column)
            np.maximum.at(high[axis], groups[some], column)
    return low.T[:-1], high.T[:-1]


def region_bounds(frame: Frame, keys: Ints, regions: Ints, count: int, job: Job) -> tuple[Matrix, Matrix]:
    """The lower and upper corner of the box around each region's cells."""
    low, high = extremes(regions, frame.cells(keys, job), count, job)
    return frame.corner(low), frame.corner(high + 1)


def corners(lower: Matrix, upper: Matrix) -> dict[str, Positions]:
    """Return the table columns for the corners of boxes."""
    return {"lower": Positions(lower), "upper": Positions(upper)}


def consecutive(peaks: Ints) -> Ints:
    """Clusters that are named by their first item, numbered 0, 1, 2, ... in the same order. -1 stays."""
    return np.append(np.cumsum(peaks == np.arange(len(peaks))) - 1, -1)[peaks]
