"""DBSCAN's outcome at several values of eps."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.dbscan import Parameters, default_min_points, find_density
from pgclust_engine.common.diagnostics import k_distances
from pgclust_engine.common.diagnostics.flags import Outcome, outcome_of, summable
from pgclust_engine.kernels.sorting import take
from pgclust_engine.runtime.job import Job

_STEPS = 10


def telling_values(data: Dataset, min_points: int, job: Job) -> list[float]:
    """Choose values of eps, from where few rows are core to past where nearly all are."""
    k_distances.require_points(data, "Give eps_values")
    with job.scope():
        spacing = k_distances.Spacing(k_distances.DistinctRows(data, job).data, min_points, job)
    if len(spacing.distances) == 0:
        return [1.0]
    # In any number of dimensions, a neighbourhood of this much more radius has four times the volume.
    wider = 4 ** (1 / max(data.space.features.shape[1], 2))
    low, high = spacing.at(0.1), spacing.at(0.99) * wider
    return k_distances.ladder(low / 2 if spacing.share_core_alone > 0.1 else low, high, _STEPS)


def sweep(data: Dataset, values: Sequence[float], parameters: Parameters, job: Job) -> list[Outcome]:
    """One outcome for each of the ascending `values`.

    A row that no core row reaches has no part in any cluster at a smaller eps either. Such rows are the slowest to
    search from, so the runs go from the largest eps down, each without the noise of the one before.
    """
    job.reserve(34 * len(data), "the labels")
    min_points = parameters.min_points or default_min_points(data)
    weights = summable(data.weights)
    shrinks = parameters.borders and not data.shapes
    outcomes: list[Outcome] = []
    rows, dropped = np.arange(len(data)), 0.0
    for eps in reversed(values):
        if len(rows) == 0:
            outcomes.append(outcomes[-1])
            continue
        with job.scope():
            left = data if len(rows) == len(data) else k_distances.subset(data, rows, job)
            density = find_density(left, replace(parameters, eps=eps, min_points=min_points), job)
            own = None if weights is None else take(weights, rows, job)
            outcomes.append(outcome_of(density, own, job, dropped))
        if shrinks:
            clustered = density.component >= 0
            dropped += len(rows) - np.count_nonzero(clustered) if own is None else own[~clustered].sum()
            rows = rows[clustered]
    return outcomes[::-1]
