"""Samples of rows. They are drawn at random, as every n-th row of a periodic table shows only one of its phases."""

import numpy as np

from pgclust_engine.kernels.arrays import Ints


def sample_rows(count: int, size: int, seed: int = 0) -> Ints:
    """At most `size` of `count` rows, ascending."""
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, size, replace=False, shuffle=False))
