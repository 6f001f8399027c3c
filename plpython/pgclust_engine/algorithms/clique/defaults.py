"""CLIQUE's default intervals and density."""

import math

import numpy as np

from pgclust_engine.algorithms.clique.search import chance_limit
from pgclust_engine.kernels.arrays import Floats, Matrix

_FEWEST_INTERVALS = 10
_MOST_INTERVALS = 200
_ROWS_PER_UNIT = 6
_SAMPLE = 4096
# Up to here there are so few subspaces that a low density costs little.
_FEW_DIMS = 3


def default_intervals(points: Matrix, axes: list[int]) -> int:
    """Choose the intervals: a few rows to a unit of the whole space, but none empty between a feature's steps."""
    intervals = min(round(math.pow(len(points) / _ROWS_PER_UNIT, 1 / max(len(axes), 2))), _MOST_INTERVALS)
    if intervals > _FEWEST_INTERVALS:
        sample = points[np.random.default_rng(0).integers(0, len(points), _SAMPLE)] / 2
        for axis in axes:
            steps = np.diff(np.unique(sample[:, axis]))
            if len(steps):
                intervals = int(min(intervals, float(steps.sum()) / float(steps.min())))
    return max(intervals, _FEWEST_INTERVALS)


def default_need(heaviest: Floats, total: float, intervals: int, typical_weight: float) -> float:
    """The weight that makes a unit dense, given each feature's heaviest interval."""
    # A uniform feature cuts even the heaviest interval into units that have less.
    need = float(np.minimum(chance_limit(heaviest / intervals, typical_weight), heaviest).max())
    some_uniform = (heaviest < chance_limit(np.array([total / intervals]), typical_weight)).any()
    if len(heaviest) > _FEW_DIMS or some_uniform:
        return need
    return min(need, max(total / math.pow(intervals, len(heaviest)), 2 * typical_weight))
