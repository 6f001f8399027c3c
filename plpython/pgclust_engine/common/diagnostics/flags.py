"""The signs of a degenerate clustering."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.arguments import show
from pgclust_engine.common.contract import Advice, Dataset
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.density import Density
from pgclust_engine.runtime.job import Job

LEAST_NOISE, MOST_NOISE = 0.01, 0.3
_LARGE_CLUSTER, _DOMINANT_CLUSTER = 0.2, 0.5
FEWEST_ROWS_FOR_NOTICE = 100
_NEARLY_ALL = 0.95


class Outcome(NamedTuple):
    """The counts and shares by which a run of DBSCAN is judged. Shares are of the weight, where rows have one."""

    clusters: int
    core_rows: int
    noise_share: float
    # Of the clustered rows; NaN if there are none.
    largest_share: float

    def flags(self) -> list[str]:
        """List the signs of a poor choice of eps, in words."""
        raised = []
        if self.noise_share > MOST_NOISE:
            raised.append(f"noise above {MOST_NOISE:.0%}")
        elif self.noise_share < LEAST_NOISE:
            raised.append(f"noise below {LEAST_NOISE:.0%}")
        passed = [limit for limit in (_DOMINANT_CLUSTER, _LARGE_CLUSTER) if self.largest_share > limit]
        return raised + [f"largest cluster above {limit:.0%}" for limit in passed[:1]]


def label_sizes(labels: Ints, weights: Floats | None, job: Job) -> Floats:
    """The size of each label, and last that of the noise."""
    sizes = np.zeros(int(labels.max(initial=-1)) + 2)
    for part in job.slices(len(labels)):
        np.add.at(sizes, labels[part], 1.0 if weights is None else weights[part])
    return sizes


def summable(weights: Floats | None) -> Floats | None:
    """Weights in a unit, a power of two, in which no sum overflows."""
    return None if weights is None else np.ldexp(weights, -np.frexp(weights.max(initial=0))[1])


def outcome_of(density: Density, weights: Floats | None, job: Job, more_noise: float = 0.0) -> Outcome:
    """Measure a run. `weights` are `summable`, and `more_noise` is the weight of noise rows that were left out."""
    with job.reserve(24 * len(density.core), "the clusters' sizes"):
        sizes = label_sizes(density.component, weights, job)
        clusters = sizes[:-1]
        # A cluster's own rows may all weigh nothing, if its border rows went to another.
        counted = clusters if weights is None else label_sizes(density.component, None, job)[:-1]
    clustered, noise = float(clusters.sum()), float(sizes[-1] + more_noise)
    noise_share = noise / (noise + clustered) if clustered else 1.0
    largest_share = float(clusters.max()) / clustered if clustered else np.nan
    cluster_count, core_rows = int(np.count_nonzero(counted > 0)), int(np.count_nonzero(density.core))
    return Outcome(cluster_count, core_rows, noise_share, largest_share)


def dbscan_advice(eps: float, min_points: int) -> Advice:
    """Word the hints for a degenerate result of DBSCAN."""
    compare = "dbscan_suggest() proposes values, and dbscan_sweep() compares them."
    return Advice(
        f"Raise eps or lower min_points. {compare}",
        f"Lower eps. {compare}" if eps else "Nearly all rows are equal, or touch.",
        f"The call used eps {show(eps)} and min_points {min_points}.",
    )


def notice_if_degenerate(data: Dataset, labels: Ints, advice: Advice, job: Job) -> None:
    """Tell the user if all rows are noise, or nearly all in one cluster. `labels` differ across partitions."""
    held = partial(_in_largest_clusters, labels, data.bounds, job)
    notice_of_extremes(len(data), bool(labels.max() >= 0), held, data.starts is not None, advice, job)


def notice_of_extremes(
    count: int, any_cluster: bool, held: Callable[[], int], partitioned: bool, advice: Advice, job: Job
) -> None:
    """Send that notice from counts. `held()` counts the rows in the largest cluster of their partition."""
    if count < FEWEST_ROWS_FOR_NOTICE:
        return
    if not any_cluster:
        job.notice(f"all {count} rows are noise", detail=advice.detail, hint=advice.all_noise)
    elif (rows := held()) >= _NEARLY_ALL * count:
        where = "one cluster per partition" if partitioned else "one cluster"
        job.notice(f"{rows} of {count} rows are in {where}", detail=advice.detail, hint=advice.one_cluster)


def _in_largest_clusters(labels: Ints, starts: Ints, job: Job) -> int:
    """The rows in the largest cluster of their partition, or 0 if a glance shows that they are not nearly all."""
    # Each row outside those clusters makes the label change at most twice.
    if np.count_nonzero(labels[1:] != labels[:-1]) > 2 * (1 - _NEARLY_ALL) * len(labels) + len(starts):
        return 0
    sizes = label_sizes(labels, None, job)
    sizes[-1] = 0
    if len(starts) == 2:
        return int(sizes.max())
    largest = np.zeros(len(starts) - 1)
    for part in job.slices(len(labels)):
        start, own = part.start, sizes[labels[part]]
        first, last = np.searchsorted(starts, [start, start + len(own) - 1], "right") - 1
        seen = largest[first : last + 1]
        np.maximum(seen, np.maximum.reduceat(own, np.maximum(starts[first : last + 1] - start, 0)), out=seen)
    return int(largest.sum())
