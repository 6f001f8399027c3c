"""Cluster numbers: 0, 1, 2, ... without gaps, the heaviest first, ties to the cluster with the smallest id."""

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.runtime.job import Job


def cluster_numbers(labels: Ints, weights: Floats | None, job: Job, label_count: int = 0) -> Ints:
    """For `labels` in id order, the table from label to number. Label -1, and any label without rows, gives -1."""
    label_count = max(label_count, int(labels.max(initial=-1)) + 1)
    numbers = np.full(label_count + 1, -1)
    seen, sizes = np.empty(label_count, np.int64), np.zeros(label_count)
    given = np.empty(0) if weights is None else weights
    found = job.run(_measure_clusters, labels, given, numbers, seen, sizes)
    with job.reserve(64 * found, "numbering the clusters"):
        sizes = sizes[:found]
        if weights is not None:
            # Ten digits, so that sums of decimal weights tie where they should.
            fraction, exponent = np.frexp(sizes)
            sizes = np.ldexp(np.round(fraction * 2**36) / 2**36, exponent)
        put(numbers, take(seen, stable_order(-sizes, job), job), np.arange(found), job)
    return numbers


@kernel
def _measure_clusters(
    stop: Stop, labels: Ints, weights: Floats, positions: Ints, seen: Ints, sizes: Floats
) -> int:
    found = 0
    for row in range(len(labels)):
        if row & 0xFFFF == 0 and stopped(stop):
            break
        label = labels[row]
        if label >= 0:
            if positions[label] < 0:
                positions[label], seen[found] = found, label
                found += 1
            sizes[positions[label]] += weights[row] if len(weights) else 1.0
    return found
