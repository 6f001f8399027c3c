"""An order of rows that depends on nothing but their features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.arrays import Bytes, Floats, Ints, Matrix
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import stable_order, take
from pgclust_engine.runtime.job import Job

_BRIEF_ROWS = 2**16
# So few are sorted by every feature sooner than their ties are found.
_FEW_VALUES = 2**10


def value_order(features: NDArray[Any], job: Job, starts: Ints | None = None) -> Ints:
    """Sort rows by their first feature, ties by the second, and so on. Equal rows keep their order.

    With `starts`, the rows of each partition are sorted among themselves.
    """
    if starts is None and 0 < features.size <= _FEW_VALUES:
        return np.lexsort(features.T[::-1])
    with job.reserve(80 * len(features), "sorting the rows"), job.brief(len(features) <= _BRIEF_ROWS):
        order = np.arange(len(features))
        # The positions in the order that are not settled yet, and which run of ties each is in.
        sizes = [len(order)] if starts is None else np.diff(starts)
        tied, runs = order.copy(), np.repeat(np.arange(len(sizes)), sizes)
        for column in features.T:
            values = take(column, order[tied], job).astype(np.float64)
            if ((values[1:] < values[:-1]) & (runs[1:] == runs[:-1])).any() or np.isnan(values).any():
                sorting = stable_order(values, job)
                if runs[-1] > runs[0]:
                    sorting = take(sorting, stable_order(take(runs, sorting, job), job), job)
                order[tied], values = take(order[tied], sorting, job), take(values, sorting, job)
            is_new = (values[1:] > values[:-1]) | (runs[1:] != runs[:-1])
            is_new = np.concatenate([[True], is_new | (np.isnan(values[1:]) > np.isnan(values[:-1])), [True]])
            still = np.flatnonzero(~(is_new[:-1] & is_new[1:]))
            if len(still) == 0:
                break
            tied, runs = tied[still], np.cumsum(is_new[:-1])[still]
            job.check()
    return order


@kernel
def sort_few(raw: Bytes, head: Bytes, limits: Floats, features: Matrix, order: Ints) -> bool:
    """Sort a few rows in place as `value_order` would, and write that order. The rows were read from `raw`.

    Returns False, and stops, unless each row's bytes start with `head` and its features are within `limits`.
    """
    (count, dims), length = features.shape, len(raw) // len(features)
    for row in range(count):
        for at in range(len(head)):
            if raw[length * row + at] != head[at]:
                return False
        for axis in range(dims):
            if not abs(features[row, axis]) <= limits[axis]:
                return False
        order[row], place = row, row
        while place > 0:
            axis = 0
            while axis < dims - 1 and features[place, axis] == features[place - 1, axis]:
                axis += 1
            if not features[place, axis] < features[place - 1, axis]:
                break
            for axis in range(dims):
                features[place, axis], features[place - 1, axis] = (
                    features[place - 1, axis],
                    features[place, axis],
                )
            order[place], order[place - 1] = order[place - 1], order[place]
            place -= 1
    return True
