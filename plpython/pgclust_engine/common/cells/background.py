"""How much of the data is uniform noise, judged by the emptiest parts of its bounding box."""

import math

import numpy as np

from pgclust_engine.common.cells.frame import Box
from pgclust_engine.kernels.arrays import Floats, Matrix

_SAMPLE = 1 << 15
_ROWS_PER_PART = 25
_FEWEST_PARTS = 16
# The quantile of the parts' counts that stands for noise, and by how many standard errors it falls short of it.
_QUANTILE = 0.1
_SHORTFALL = 1.28
_THIN = 0.15


def background_share(points: Matrix, weights: Floats | None, box: Box) -> float:
    """Estimate the share of the weight that is uniform noise."""
    if len(points) > _SAMPLE:
        rows = np.random.default_rng(0).choice(len(points), _SAMPLE, replace=False)
        points, weights = points[rows], None if weights is None else weights[rows]
    if weights is not None and not weights.any():
        return 0.0
    if share := _share(points, weights, box, len(points) / _ROWS_PER_PART):
        return share
    # Thin noise leaves small parts empty. Much more than that in larger parts is the clusters' own rows.
    share = _share(points, weights, box, min(len(points) / _ROWS_PER_PART, 1.5 * math.sqrt(len(points))))
    return share if share < _THIN else 0.0


def _share(points: Matrix, weights: Floats | None, box: Box, part_count: float) -> float:
    varying = box.half_sides > 0
    dims = int(np.count_nonzero(varying))
    side = round(part_count ** (1 / dims)) if dims else 1
    if side**dims < _FEWEST_PARTS:
        return 0.0
    shares = (points[:, varying] / 2 - box.low[varying] / 2) / box.half_sides[varying]
    parts = np.minimum(shares * side, side - 1).astype(np.int64) @ side ** np.arange(dims)
    counts = np.bincount(parts, None if weights is None else weights / weights.sum() * len(parts), side**dims)
    low = float(np.quantile(counts, _QUANTILE, method="lower"))
    return min((math.sqrt(low) + _SHORTFALL / 2) ** 2 / float(counts.mean()), 1.0) if low else 0.0
