"""Cluster numbers: 0, 1, 2, ... without gaps, the heaviest first, ties to the cluster with the smallest id."""

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stack_ints, stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.runtime.job import Job

FEW_ROWS = 256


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
def number_few(labels: Ints, rows: Ints, numbers: Ints) -> None:
    """Write the number of each label to its place `rows` in `numbers`, for at most `FEW_ROWS` without weights."""
    firsts, sizes = stack_ints(FEW_ROWS), stack_ints(FEW_ROWS)
    for row in range(len(labels)):
        firsts[row], sizes[row] = 0, 0
        while labels[firsts[row]] != labels[row]:
            firsts[row] += 1
        sizes[firsts[row]] += labels[row] >= 0
    for row in range(len(labels)):
        ahead = 0
        for other in range(len(labels) if sizes[row] else 0):
            ahead += sizes[other] > sizes[row] or (sizes[other] == sizes[row] and other < row)
        numbers[rows[row]] = -1 if labels[row] < 0 else ahead if sizes[row] else numbers[rows[firsts[row]]]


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
