"""Rows sorted into their given clusters."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_sort
from pgclust_engine.runtime.job import Job


class Groups(NamedTuple):
    """Rows in groups. Group g is `rows[starts[g]:starts[g + 1]]`, ascending, and is never empty."""

    rows: Ints
    starts: Ints


def group_by(keys: Ints, job: Job) -> Groups:
    """Group the rows by their keys, in ascending order."""
    job.reserve(40 * len(keys), "sorting the rows")
    keys, rows = stable_sort(keys.copy(), job)
    inner = np.flatnonzero(keys[1:] != keys[:-1]) + 1
    return Groups(rows, np.concatenate([[0], inner, [len(keys)]]))


class Moments(NamedTuple):
    """Each group's weight, mean and extremes. One without any weight is averaged as if every row counted once."""

    weight: Floats
    mean: Matrix
    low: Matrix
    high: Matrix


def moments(values: Matrix, weights: Floats, groups: Groups, job: Job) -> Moments:
    """Compute the `Moments` of each group."""
    shape = (len(groups.starts) - 1, values.shape[1])
    job.reserve(8 * shape[0] * (3 * shape[1] + 1), "the clusters")
    found = Moments(np.zeros(shape[0]), np.zeros(shape), np.full(shape, np.inf), np.full(shape, -np.inf))
    job.split(_measure, shape[0], max(1, shape[0] // 64), values, weights, groups, found)
    return found


@kernel
def _measure(
    stop: Stop, first: int, last: int, values: Matrix, weights: Floats, groups: Groups, found: Moments
) -> None:
    for group in range(first, last):
        rows, heaviest, total = groups.rows[groups.starts[group] : groups.starts[group + 1]], 0.0, 0.0
        for row in rows:
            found.weight[group] += weights[row]
            heaviest = max(heaviest, weights[row])
        for row in rows:
            total += weights[row] / heaviest if heaviest > 0 else 1.0
        # Halved offsets from the first row keep their digits, and neither they nor their sum can overflow.
        for row in rows:
            if stopped(stop):
                return
            share = (weights[row] / heaviest if heaviest > 0 else 1.0) / total
            for k in range(values.shape[1]):
                found.mean[group, k] += share * (values[row, k] / 2 - values[rows[0], k] / 2)
                found.low[group, k] = min(found.low[group, k], values[row, k])
                found.high[group, k] = max(found.high[group, k], values[row, k])
        for k in range(values.shape[1]):
            found.mean[group, k] = (found.mean[group, k] + values[rows[0], k] / 2) * 2
