"""A proposal for min_points and eps.

The k-distance curve says where to look, but its knee lies too high when clusters touch and too low when there is
no noise. So DBSCAN runs at a ladder of values along the curve, and the proposal is the value whose clusters agree
best with those of all the others. A value's vote counts by the share of pairs of rows that it tells apart, since
"all noise" and "one cluster" agree with themselves over any range.
"""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.arguments import show
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.dbscan import Parameters, default_min_points, find_density
from pgclust_engine.common.diagnostics import k_distances
from pgclust_engine.common.diagnostics.flags import MOST_NOISE, Outcome, outcome_of, summable
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.runtime.job import Job

_MOST_POINTS = 100
_FEW_POSITIONS = 16
_VOTING_ROWS = 8192
_FIRST_STEPS, _FEWEST_STEPS, _REFINEMENTS = 12, 18, 3
_ALIKE = 0.9


class Suggestion(NamedTuple):
    """Proposed values, the range of eps that is worth trying, and the reason in words."""

    min_points: int
    eps: float
    eps_low: float
    eps_high: float
    reason: str


def suggest(data: Dataset, min_points: int | None, job: Job) -> Suggestion:
    """Propose eps, and min_points unless it is given."""
    k_distances.require_points(data, "Give eps to dbscan(), compare values with dbscan_sweep()")
    with job.scope():
        distinct = k_distances.DistinctRows(data, job)
        why = ""
        if min_points is None:
            min_points, why = _suggest_min_points(data, distinct.median_copies)
        suggestion = _suggest_eps(distinct.data, min_points, job)
    return suggestion._replace(reason=f"{suggestion.reason} {why}".strip())


def _points_for(rows: float) -> int:
    """4 for a thousand rows and 40 for a million: more rows can afford a smoother estimate of the density."""
    return min(round(0.4 * math.cbrt(rows)), _MOST_POINTS)


def _suggest_min_points(data: Dataset, copies: int) -> tuple[int, str]:
    usual = default_min_points(data)
    # The size of a typical row's partition. Few rows are near each other in time, however many there are.
    rows = float(np.square(np.diff(data.bounds) * 1.0).sum()) / len(data)
    for_rows = _points_for(rows) if data.space.times is None else 0
    for_copies = min(usual * copies, int(rows) // 50)
    chosen = max(usual, for_rows, for_copies)
    if chosen == usual:
        return usual, f"min_points {usual} is twice the dimensions, kept within 4 to 20."
    cause = "there are many rows" if chosen == for_rows else f"a typical row occurs {copies} times"
    return chosen, f"min_points is raised from {usual} to {chosen} because {cause}."


def _suggest_eps(distinct: Dataset, min_points: int, job: Job) -> Suggestion:
    spacing = k_distances.Spacing(distinct, min_points, job)
    if len(spacing.distances) == 0:
        cause = (
            "no rows differ that could be neighbours" if spacing.has_cores else "too few rows for min_points"
        )
        return Suggestion(min_points, 1.0, 1.0, 1.0, f"Any eps gives about the same result: {cause}.")
    repeated = spacing.share_core_alone > 0.5 and min_points > 1
    if repeated and spacing.positions <= _FEW_POSITIONS:
        return _below_resolution(spacing, min_points)

    trial, trial_points = _thinned(distinct, min_points, job)
    trial_spacing = spacing if trial is distinct else k_distances.Spacing(trial, trial_points, job)
    if len(trial_spacing.distances) == 0:
        trial, trial_points, trial_spacing = distinct, min_points, spacing
    trials = _Trials(trial, trial_points, job)
    runs = _climb(trials, trial_spacing)
    if not any(run.vote for run in runs):
        return _below_resolution(spacing, min_points) if repeated else _one_cluster(spacing, min_points)

    best, low, high, stable = _consensus(runs, _agreement(runs, trials.pairs, job))
    # All rows lie closer than a sample's. The median keeps clear of where the two curves jump up to the noise.
    shares = np.linspace(0.5, 1, 11) * trial_spacing.share_within(runs[best].eps)
    ratio = float(np.median([spacing.at(share) / trial_spacing.at(share) for share in shares.tolist()]))
    eps, eps_low, eps_high = (
        runs[at].eps if trial is distinct else k_distances.round_up(max(runs[at].eps * ratio, spacing.at(0)))
        for at in (best, low, high)
    )
    outcome = runs[best].outcome
    reason = (
        f"Of {len(runs)} values tried, eps {show(eps)} gives the clusters that agree best with the others"
    )
    if trial is distinct:
        reason += f": {outcome.clusters} of them, with {outcome.noise_share:.0%} noise."
    else:
        reason += f", with {outcome.noise_share:.0%} noise, judging by {len(trial)} rows."
    if not stable:
        reason += (
            " They change quickly with eps, so they overlap, differ in density or are chance: try hdbscan()."
        )
    return Suggestion(min_points, eps, eps_low, eps_high, reason)


def _below_resolution(spacing: k_distances.Spacing, min_points: int) -> Suggestion:
    eps, low, high = (k_distances.round_up(spacing.at(0) * share) for share in (0.5, 0.1, 0.9))
    reason = f"Most positions hold min_points on their own, and eps {show(eps)} keeps the positions apart."
    return Suggestion(min_points, eps, low, high, reason)


def _one_cluster(spacing: k_distances.Spacing, min_points: int) -> Suggestion:
    eps, low, high = (k_distances.round_up(spacing.at(share)) for share in (0.9, 0.5, 1))
    reason = f"No value of eps splits the rows into clusters; eps {show(eps)} only sets outliers apart."
    return Suggestion(min_points, eps, low, high, reason)


def _thinned(distinct: Dataset, min_points: int, job: Job) -> tuple[Dataset, int]:
    """A sample on which some twenty runs are quick, and its min_points."""
    size = k_distances.quick_size(distinct)
    # Partitions and time windows are small already, and thinning would empty them.
    if len(distinct) <= size or distinct.starts is not None or distinct.space.times is not None:
        return distinct, min_points
    sample = k_distances.subset(distinct, sample_rows(len(distinct), size, seed=1), job)
    weight = 1.0 if sample.weights is None else float(np.minimum(sample.weights, min_points).mean())
    fewest = max(default_min_points(sample), _points_for(size)) * weight
    return sample, min(math.ceil(max(min_points * size / len(distinct), fewest)), min_points)


@dataclass(frozen=True)
class _Trial:
    eps: float
    outcome: Outcome
    # Of the voting rows: 0 for noise, else from 1 on.
    labels: Ints
    vote: float


class _Trials:
    def __init__(self, data: Dataset, min_points: int, job: Job) -> None:
        self._data, self._min_points, self._job = data, min_points, job
        self._weights = summable(data.weights)
        self._voters = sample_rows(len(data), _VOTING_ROWS)
        # Rows that partitions or gaps in time keep apart at any eps say nothing about it.
        self._apart: Ints = np.searchsorted(data.bounds, self._voters, "right")
        self.least_noise = 0.0
        if data.space.times is not None:
            outcome, self._apart = self._cluster(k_distances.LARGEST_EPS)
            self.least_noise = outcome.noise_share
        self.pairs = max(_pairs(self._apart), 1.0)

    def _cluster(self, eps: float) -> tuple[Outcome, Ints]:
        density = find_density(self._data, Parameters(eps, self._min_points), self._job)
        labels = np.unique(np.append(density.component[self._voters], -1), return_inverse=True)[1][:-1]
        return outcome_of(density, self._weights, self._job), labels

    def run(self, eps: float) -> _Trial:
        outcome, labels = self._cluster(eps)
        told_apart = _pairs(self._apart[labels > 0]) - _pairs(labels)
        return _Trial(eps, outcome, labels, max(told_apart, 0.0) / self.pairs)


def _climb(trials: _Trials, spacing: k_distances.Spacing) -> list[_Trial]:
    """Runs at ascending values, up to the first that leaves nothing to tell apart."""
    runs: list[_Trial] = []
    values = k_distances.ladder(spacing.at(0.1), spacing.at(0.99) * 4, _FIRST_STEPS)
    for _ in range(_REFINEMENTS):
        known, runs = {done.eps: done for done in runs}, []
        for eps in values:
            runs.append(known.get(eps) or trials.run(eps))
            if runs[-1].vote == 0 and runs[-1].outcome.noise_share < trials.least_noise + 0.01:
                break
        if len(runs) >= _FEWEST_STEPS:
            break
        between = {k_distances.round_up(math.sqrt(a.eps) * math.sqrt(b.eps)) for a, b in pairwise(runs)}
        values = sorted(between | {done.eps for done in runs})
    return runs


def _pairs(labels: Ints) -> float:
    """Ordered pairs of rows with the same label, other than 0."""
    sizes = np.bincount(labels)[1:]
    return float((sizes * (sizes - 1)).sum())


def _agreement(runs: list[_Trial], pairs: float, job: Job) -> Matrix:
    """The adjusted Rand index of each two runs, with each noise row on its own."""
    count = len(runs[0].labels)
    together = [_pairs(run.labels) for run in runs]
    agreement = np.eye(len(runs))
    for i, j in combinations(range(len(runs)), 2):
        # Rows that are clustered stay so as eps grows.
        clustered = runs[i].labels > 0
        both = runs[i].labels[clustered] * (count + 1) + runs[j].labels[clustered]
        cells = np.unique(both, return_counts=True)[1]
        expected = together[i] * together[j] / pairs
        if (room := (together[i] + together[j]) / 2 - expected) > 0:
            agreement[i, j] = agreement[j, i] = (float((cells * (cells - 1)).sum()) - expected) / room
        job.check()
    return agreement


def _consensus(runs: list[_Trial], agreement: Matrix) -> tuple[int, int, int, bool]:
    """The best run, the ends of its range, and whether a run next to it has nearly the same clusters."""
    votes: Floats = np.array([run.vote for run in runs])
    like_next = agreement.diagonal(1) >= _ALIKE
    stable = np.append(like_next, False) | np.append(False, like_next)
    # Much noise is a red flag, unless the clusters stand firm in it.
    credible = np.array([run.outcome.noise_share <= MOST_NOISE for run in runs]) | (stable & (votes > 0.01))
    support = (agreement * votes).sum(axis=1) + votes.sum() * 2 * credible
    # Of runs with the same clusters, the middle one is the safest.
    tied = np.flatnonzero(support >= support.max() - 1e-9)
    best = int(tied[len(tied) // 2])
    alike = np.flatnonzero(agreement[best] >= _ALIKE)
    low, high = min(int(alike[0]), max(best - 1, 0)), max(int(alike[-1]), min(best + 1, len(runs) - 1))
    return best, low, high, bool(stable[best])
