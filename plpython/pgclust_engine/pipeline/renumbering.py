"""Numbers that last: a cluster inherits the number of the earlier cluster with which it shares the most rows."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.common.arguments import MAX_INTEGER
from pgclust_engine.kernels.arrays import Ints
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.runtime.errors import LimitExceeded
from pgclust_engine.runtime.job import Job


class Overlaps(NamedTuple):
    """How many rows of a new cluster had an old number."""

    new: Ints
    old: Ints
    rows: Ints


def lasting_numbers(cluster_count: int, overlaps: Overlaps, unused: int, job: Job) -> tuple[Ints, int]:
    """Return each new cluster's number, and the first number that is still unused. Those from `unused` on are free.

    The largest overlap is served first. Ties go to the larger new cluster, then to the smaller old number.
    """
    job.reserve(48 * len(overlaps.rows) + 96 * cluster_count, "the cluster numbers")
    order = stable_order(overlaps.new << 31 | overlaps.old, job)
    order = order[stable_order(-overlaps.rows[order], job)]
    inherited, taken = [-1] * cluster_count, set()
    # Plain Python takes several times as long for a row as NumPy does.
    for part in job.slices(len(order), 4):
        pairs = order[part]
        for new, old in zip(overlaps.new[pairs].tolist(), overlaps.old[pairs].tolist(), strict=True):
            if inherited[new] < 0 and old not in taken:
                inherited[new] = old
                taken.add(old)

    numbers = np.array(inherited, np.int64)
    born = np.flatnonzero(numbers < 0)
    if len(born) and unused + len(born) - 1 > MAX_INTEGER:
        raise LimitExceeded(
            "cluster numbers have run out", hint="Drop the label column, so that the next run starts at 0."
        )
    numbers[born] = unused + np.arange(len(born))
    return numbers, unused + len(born)
