"""Each feature's range in equal intervals. Values are compared with the edges, exactly as SQL would."""

import math

import numpy as np

from pgclust_engine.common.cells.frame import GRAIN, Box
from pgclust_engine.kernels.arrays import Matrix, Stop, WordMatrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.runtime.job import Job

# Intervals are open on the right, so the last ends this share of the range after the largest value.
_OVERHANG = 1e-4
# Edges are rounded to this many digits of an interval's width, for those who read the descriptions.
_DIGITS = 5


def interval_edges(box: Box, intervals: int, job: Job) -> Matrix:
    """One row of ascending edges per feature."""
    job.reserve(8 * len(box.low) * (intervals + 1), "the intervals")
    edges = np.empty((len(box.low), intervals + 1))
    for axis, (low, high) in enumerate(zip(box.low.tolist(), box.high.tolist(), strict=True)):
        half_width = (high / 2 - low / 2) / intervals * (1 + _OVERHANG)
        inner = [_rounded((low / 2 + half_width * step) * 2, half_width) for step in range(1, intervals + 1)]
        edges[axis] = np.maximum.accumulate([low, *inner])
        edges[axis, -1] = max(edges[axis, -1], math.nextafter(high, math.inf))
        job.check()
    return edges


def _rounded(edge: float, half_width: float) -> float:
    if edge == 0 or half_width == 0 or math.isinf(edge):
        return edge
    digits = math.floor(math.log10(abs(edge))) - math.floor(math.log10(half_width)) + _DIGITS
    return float(f"{edge:.{min(max(digits, 1), 17)}g}")


def interval_codes(points: Matrix, edges: Matrix, job: Job) -> WordMatrix:
    """One row per feature, of each value's interval. Outside them all, it is the number of intervals."""
    job.reserve(4 * points.size, "the rows' intervals")
    codes = np.empty(points.shape[::-1], np.uint32)
    job.split(_encode, len(points), max(1, GRAIN // len(edges)), points, edges, codes)
    return codes


@kernel
def _encode(stop: Stop, start: int, end: int, points: Matrix, edges: Matrix, codes: WordMatrix) -> None:
    intervals = edges.shape[1] - 1
    for row in range(start, end):
        for axis in range(len(edges)):
            value, interval, count = points[row, axis], 0, intervals + 1
            while count > 1:
                half = count >> 1
                interval += half * (edges[axis, interval + half] <= value)
                count -= half
            codes[axis, row] = interval if value >= edges[axis, 0] else intervals
