"""The adjusted Rand index: Hubert and Arabie, "Comparing Partitions" (1985)."""

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.sorting import stable_sort, take
from pgclust_engine.runtime.job import Job


def adjusted_rand_index(a: Ints, b: Ints, weights: Floats | None, job: Job) -> float:
    """Labels are not negative. A row of weight w is w equal rows; below 1 it makes no pair with itself."""
    with job.reserve(64 * len(a), "the Rand index"):
        # In units of the heaviest row, so that no square overflows.
        unit = 1.0 if weights is None else float(weights.max()) or 1.0
        shares = np.ones(len(a)) if weights is None else weights / unit
        with_itself = float((shares * np.minimum(shares, 1 / unit)).sum())

        def pairs(labels: Ints) -> float:
            keys, order = stable_sort(labels.copy(), job)
            sizes = np.add.reduceat(take(shares, order, job), np.flatnonzero(np.diff(keys, prepend=-1)))
            return float(np.square(sizes).sum()) - with_itself

        in_a, in_b, in_both = pairs(a), pairs(b), pairs(a * (int(b.max()) + 1) + b)
    total = float(shares.sum()) ** 2 - with_itself
    if total <= 0 or (in_a + in_b) / 2 - in_both <= 1e-15 * total:
        return 1.0
    expected = in_a * in_b / total
    return (in_both - expected) / ((in_a + in_b) / 2 - expected)
