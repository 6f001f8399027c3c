"""The box that the rows fill, against which a density counts as high or low."""

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Matrix

_SAMPLE_ROWS = 1 << 15
_TRIMMED = 0.005


def trimmed_box(points: Matrix) -> tuple[Floats, Floats]:
    """The lowest and the highest corner, without the few farthest values of each feature."""
    count = min(len(points), _SAMPLE_ROWS)
    ordered = np.sort(points[np.random.default_rng(0).choice(len(points), count, replace=False)], axis=0)
    cut = int(count * _TRIMMED)
    return ordered[cut], ordered[-1 - cut]
