"""The valleys of a reachability plot, by section 4.3 of the OPTICS paper.

A valley starts in a steep downward area and ends in a steep upward one. Its end is trimmed as Schubert and Gertz
describe in "Improving the Cluster Structure Extracted from OPTICS Plots" (2018). Valleys nest, and a row has one
label, so only the innermost become clusters.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.walk import Ordering
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.neighbors.density import WeightUnits, add_weight, weight_units
from pgclust_engine.runtime.job import Job


class _Plot(NamedTuple):
    # By step, and infinite after the last.
    heights: Floats
    predecessor: Ints
    weights: Floats
    # 1 - xi
    drop: float
    min_points: int
    size: WeightUnits


class _Slopes(NamedTuple):
    """The steep downward areas that may still start a valley, with the highest point since each."""

    starts: Ints
    ends: Ints
    peaks: Floats


def xi_labels(
    ordering: Ordering, weights: Floats | None, xi: float, min_points: int, min_size: int, job: Job
) -> Ints:
    """The cluster of each step, or -1. `weights` are by step too."""
    job.phase("finding valleys")
    count = len(ordering.rows)
    job.reserve(64 * count, "the labels")
    heights, size = np.append(ordering.reachability, math.inf), weight_units(weights, min_size)
    weights = np.ones(count) if weights is None else weights
    plot = _Plot(heights, ordering.predecessor, weights, 1 - xi, min_points, size)
    slopes = _Slopes(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))
    labels = np.full(count, -1)
    job.run(_label_valleys, plot, slopes, labels)
    return labels


@inline
def _is_steep(plot: _Plot, step: int, upward: bool) -> bool:
    # A plateau at zero or infinity gives NaN, which is not steep.
    ratio = plot.heights[step] / plot.heights[step + 1]
    return bool(ratio <= plot.drop if upward else ratio >= 1 / plot.drop)


@helper
def _area_end(plot: _Plot, start: int, upward: bool) -> int:
    """The last steep step before the plot turns, or stays gentle for more than min_points rows."""
    end, gentle = start, 0.0
    for step in range(start + 1, len(plot.weights)):
        here, ahead = plot.heights[step], plot.heights[step + 1]
        gentle += plot.weights[step]
        if _is_steep(plot, step, upward):
            end, gentle = step, 0.0
        elif gentle > plot.min_points or (here > ahead if upward else here < ahead):
            break
    return end


@helper
def _valley(plot: _Plot, down_start: int, down_end: int, up_start: int, up_end: int) -> tuple[int, int]:
    """Its first and last step, which are at about one height; the last is -1 if there is no valley."""
    heights, start, end = plot.heights, down_start, up_end
    left_top, right_top = heights[down_start], heights[up_end + 1]
    if left_top * plot.drop >= right_top:
        while start < down_end and heights[start + 1] > right_top:
            start += 1
    elif right_top * plot.drop >= left_top:
        while end > up_start and heights[end - 1] > left_top:
            end -= 1
    while end >= up_start and heights[start] <= heights[end] and plot.predecessor[end] < start:
        end -= 1
    total = 0
    for step in range(start, end + 1 if end >= up_start else start):
        total = add_weight(plot.size, total, step)
        if total >= plot.size.need:
            return start, end
    return start, -1


@kernel
def _label_valleys(stop: Stop, plot: _Plot, slopes: _Slopes, labels: Ints) -> None:
    step, open_slopes, peak, clusters, labelled_to = 0, 0, 0.0, 0, -1
    while step < len(labels) and not stopped(stop):
        peak = max(peak, plot.heights[step])
        upward = _is_steep(plot, step, True)
        if not upward and not _is_steep(plot, step, False):
            step += 1
            continue
        kept = 0
        for slope in range(open_slopes):
            if peak < math.inf and peak <= plot.heights[slopes.starts[slope]] * plot.drop:
                slopes.starts[kept], slopes.ends[kept] = slopes.starts[slope], slopes.ends[slope]
                slopes.peaks[kept] = max(slopes.peaks[slope], peak)
                kept += 1
        open_slopes, area_end = kept, _area_end(plot, step, upward)
        peak = plot.heights[area_end + 1]
        if upward:
            for slope in range(open_slopes - 1, -1, -1):
                if slopes.ends[slope] <= labelled_to:
                    break
                if peak * plot.drop >= slopes.peaks[slope]:
                    start, end = _valley(plot, slopes.starts[slope], slopes.ends[slope], step, area_end)
                    if labelled_to < start <= end:
                        for member in range(start, end + 1):
                            labels[member] = clusters
                        clusters, labelled_to = clusters + 1, end
        else:
            slopes.starts[kept], slopes.ends[kept], slopes.peaks[kept] = step, area_end, 0.0
            open_slopes += 1
        step = area_end + 1
