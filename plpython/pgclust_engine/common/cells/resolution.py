"""The default cell size: a cube around a typical row holds about the cube root of the number of rows."""

import math
import sys

import numpy as np

from pgclust_engine.common.cells.frame import Box, fits
from pgclust_engine.kernels.arrays import Matrix
from pgclust_engine.neighbors.knn import k_nearest
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.runtime.job import Job

_SAMPLE = 16384
_QUERIES = 512
_MOST_NEIGHBOURS = 256
# Even two distinct rows leave empty cells between them.
_FEWEST_CELLS = 6


def typical_side(points: Matrix, box: Box, job: Job, rows: float | None = None) -> float:
    """The median side of the cube around a row that holds `rows` others. Copies of a row count once."""
    widest = float(box.half_sides.max())
    if widest == 0:
        return 1.0
    random = np.random.default_rng(0)
    drawn = points if len(points) <= _SAMPLE else points[random.choice(len(points), _SAMPLE, replace=False)]
    sample = np.unique(drawn, axis=0)
    # Where the sample is full of copies, it has seen most of the distinct rows.
    count = len(points) if len(sample) > 0.9 * len(drawn) else len(sample)
    wanted = (rows or max(4.0, math.cbrt(count))) * len(sample) / count
    neighbours = min(max(round(wanted), 2), _MOST_NEIGHBOURS, len(sample) - 1)
    side = widest / _FEWEST_CELLS * 2
    if neighbours > 0:
        queries = np.sort(random.permutation(len(sample))[:_QUERIES])
        with job.scope():
            distances = k_nearest(Space(sample, Metric.chebyshev), neighbours + 1, job, rows=queries)[1]
        radius = float(np.sort(distances[:, -1])[len(queries) // 2])
        side = min(side, 2 * radius * (wanted / neighbours) ** (1 / np.count_nonzero(box.half_sides)))
    return max(side, sys.float_info.min)


def fitting_size(box: Box, size: float, margin: int, job: Job) -> float:
    """A derived cell size, enlarged until the grid's cells can be numbered."""
    fitting = size
    while not fits(box, fitting, margin):
        fitting *= 2
    if fitting > size:
        job.notice(
            "the features range too widely for cells that suit the typical row, so the cells are larger",
            hint="Leave out far outliers, or use dbscan or hdbscan.",
        )
    return fitting
