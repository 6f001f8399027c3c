"""The silhouette: Rousseeuw, "Silhouettes: A Graphical Aid to the Interpretation and Validation ..." (1987).

A row's mean distance to a cluster is at least its distance to the cluster's mean, so only near clusters are
measured. Of many rows a sample is scored, each against a sample of every cluster: a plain sample would leave small
clusters with one row, which scores 0.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.diagnostics.groups import Groups, group_by, moments
from pgclust_engine.common.diagnostics.k_distances import subset
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.metrics.distance import COSINE, EUCLIDEAN, DistanceSpec, distance, proxy
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.runtime.job import Job

_DEFAULT_SAMPLE, _DEFAULT_WORK = 10_000, 2 * 10**9
_FEWEST_PER_CLUSTER = 64


class _Clusters(NamedTuple):
    spec: DistanceSpec
    coords: Matrix
    weights: Floats
    # The rows that stand for each cluster, and their means.
    groups: Groups
    centres: Matrix


def silhouette(
    data: Dataset, labels: Ints, sample_size: int | None, seed: int, job: Job
) -> tuple[float, int]:
    """The mean score, NaN with fewer than two clusters, and the number of rows scored. Noise takes no part."""
    job.reserve(32 * len(data), "the silhouette")
    members = np.flatnonzero((labels >= 0) & (data.row_weights() > 0))
    if len(members) == 0 or (labels[members] == labels[members[0]]).all():
        return math.nan, 0
    sample_size = sample_size or min(_DEFAULT_SAMPLE, math.isqrt(_DEFAULT_WORK // data.space.dims))
    groups = group_by(labels[members], job)
    groups = groups._replace(rows=members[groups.rows])
    scored = sample_rows(len(members), sample_size, seed)
    own, scored = np.searchsorted(groups.starts, scored, "right") - 1, groups.rows[scored]
    if len(members) > sample_size:
        groups = _thin(groups, sample_size / len(members), seed, job)

    needed = np.union1d(scored, groups.rows)
    kept = subset(replace(data, space=replace(data.space, times=None)), needed, job)
    groups = groups._replace(rows=np.searchsorted(needed, groups.rows))
    scored = np.searchsorted(needed, scored)
    coords, weights = kept.space.coords(job), kept.row_weights()
    # One row's weight, in a unit in which no sum overflows.
    one = 1 / max(float(weights.max()), 1.0)
    weights = weights * one
    centres = moments(coords, weights, groups, job).mean
    clusters = _Clusters(kept.space.distance_spec(), coords, weights, groups, centres)
    scores = np.empty(len(scored))
    job.phase("scoring")
    job.split(_score_rows, len(scored), 64, clusters, one, scored, own, scores)
    return float(np.average(scores, weights=weights[scored])), len(scored)


def _thin(groups: Groups, share: float, seed: int, job: Job) -> Groups:
    """Keep this share of each group, but not too few rows."""
    sizes, kept = np.diff(groups.starts), np.ones(len(groups.rows), np.bool_)
    most = np.maximum(sizes * share, _FEWEST_PER_CLUSTER).astype(np.int64)
    for group in np.flatnonzero(sizes > most).tolist():
        own = kept[groups.starts[group] : groups.starts[group + 1]]
        own[:] = False
        own[sample_rows(len(own), int(most[group]), seed + group + 1)] = True
        job.check()
    return Groups(groups.rows[kept], np.append(0, np.cumsum(np.minimum(sizes, most))))


@helper
def _mean_distance(stop: Stop, clusters: _Clusters, row: int, group: int, one: float) -> float:
    """NaN if the group holds nothing but the row. A heavy row has its own copies beside it."""
    total, counted = 0.0, 0.0
    for other in clusters.groups.rows[clusters.groups.starts[group] : clusters.groups.starts[group + 1]]:
        weight = clusters.weights[other]
        if other == row:
            counted += max(weight - one, 0.0)
        elif not stopped(stop):
            total += weight * distance(clusters.spec, clusters.coords, row, clusters.coords, other)
            counted += weight
    return total / counted


@helper
def _lower_bound(clusters: _Clusters, row: int, group: int) -> float:
    spec = clusters.spec
    known = proxy(spec, clusters.coords, row, clusters.centres, group)
    if spec.metric == COSINE:
        # For unit vectors this is the mean distance itself.
        spread = 1.0
        for k in range(spec.dims):
            spread -= clusters.centres[group, k] ** 2
        return (known + spread) / 2
    return (math.sqrt(known) if spec.metric <= EUCLIDEAN else known) / spec.scale


@kernel
def _score_rows(
    stop: Stop, start: int, end: int, clusters: _Clusters, one: float, rows: Ints, own: Ints, scores: Floats
) -> None:
    for query in range(start, end):
        row, nearest, least = rows[query], int(own[query] == 0), math.inf
        for group in range(len(clusters.centres)):
            if group != own[query] and not stopped(stop):
                bound = _lower_bound(clusters, row, group)
                if bound < least:
                    nearest, least = group, bound
        outside = _mean_distance(stop, clusters, row, nearest, one)
        for group in range(len(clusters.centres)):
            if stopped(stop):
                return
            if group != own[query] and group != nearest and _lower_bound(clusters, row, group) < outside:
                outside = min(outside, _mean_distance(stop, clusters, row, group, one))
        inside = _mean_distance(stop, clusters, row, own[query], one)
        score = (outside - inside) / max(outside, inside)
        scores[query] = 0.0 if math.isnan(score) else score
