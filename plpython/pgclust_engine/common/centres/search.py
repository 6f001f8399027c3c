"""k-means from start to finish. Other algorithms call `find_centres`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.centres.assignment import Assignment
from pgclust_engine.common.centres.lloyd import Problem, Solution, costliest, iterate, problem_of
from pgclust_engine.common.centres.seeding import importance_sample, seed_centres
from pgclust_engine.common.centres.units import distances_from, from_units
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
from pgclust_engine.runtime.job import Job

MAX_K = 100_000
MAX_STARTS = 1000
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE = 16_384, 256
# Starts and relocations are only compared, so they need not converge fully.
_TRIAL_TOLERANCE = 1e-3
_MAX_RELOCATIONS = 24
# Rounds of relocation, times the operations of one full assignment, stay below this.
_RELOCATION_WORK = 2**30


@dataclass(frozen=True)
class Search:
    """The parameters of k-means."""

    k: int
    starts: int = 3
    seed: int = 0
    max_iterations: int = 300
    tolerance: float = 1e-5


class Centres(NamedTuple):
    """The result of k-means. Every centre has a row, and every row's label is its nearest centre."""

    centres: Matrix
    labels: Ints
    distances: Floats
    converged: bool


def find_centres(
    points: Matrix, weights: Floats | None, search: Search, job: Job, *, spherical: bool = False
) -> Centres:
    """At most k centres for at least one finite row. With `spherical`, rows must be unit vectors."""
    with job.scope():
        (rows, dims), k = points.shape, min(search.k, len(points))
        problem, exponent = problem_of(points, weights, spherical, job)
        size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE * k)
        job.reserve(Assignment.size(rows, k, dims, job) + 16 * rows, "the nearest centres")
        job.reserve(3 * Assignment.size(min(rows, 2 * size), k, dims, job), "comparing starts")

        job.phase("choosing centres")
        random = np.random.default_rng(search.seed)
        sample = importance_sample(problem, k, size, random, job) if rows > 2 * size else problem
        starts = (seed_centres(sample, k, random, job) for _ in range(search.starts))
        trials = (_trial(sample, start, search, job) for start in starts)
        centres = _relocate(sample, min(trials, key=lambda trial: trial.cost), search, job).assignment.centres
        if sample is not problem:
            # A sample can have too few distinct rows. Copies are empty clusters, which the iteration repairs.
            centres = np.resize(centres, (k, dims))

        job.phase("moving centres")
        final, _, converged = iterate(problem, centres, search.max_iterations, search.tolerance, job)
        used = np.bincount(final.labels, minlength=len(centres)) > 0
        labels = final.labels if used.all() else (np.cumsum(used) - 1)[final.labels]
        distances = distances_from(final.squares, exponent, spherical)
        return Centres(from_units(final.centres[used], exponent), labels, distances, converged)


def _trial(problem: Problem, centres: Matrix, search: Search, job: Job) -> Solution:
    return iterate(problem, centres, search.max_iterations, max(search.tolerance, _TRIAL_TOLERANCE), job)


def _relocate(problem: Problem, best: Solution, search: Search, job: Job) -> Solution:
    """Leave a local optimum: split the costliest clusters, then drop as many centres that are least missed.

    This is the cycle of Fritzke's breathing k-means (2020). The number moved halves whenever a round fails.
    """
    k = len(best.assignment.centres)
    count = min((k + 7) // 8, 64) if k > 1 else 0
    for _ in range(min(_MAX_RELOCATIONS, _RELOCATION_WORK // (k * problem.points.size))):
        centres, split = best.assignment.centres, costliest(best.totals, count)
        if len(split) == 0:
            break
        added = problem.points[best.totals.farthest[split]]
        if not problem.spherical:
            added = centres[split] + (added - centres[split]) / 16
        grown = _trial(problem, np.vstack([centres, added]), search, job).assignment.centres
        trial = _trial(problem, _without_least_useful(problem, grown, len(split), job), search, job)
        if trial.cost > best.cost * (1 - _TRIAL_TOLERANCE):
            count //= 2
        if trial.cost < best.cost:
            best = trial
    return best


def _without_least_useful(problem: Problem, centres: Matrix, count: int, job: Job) -> Matrix:
    fresh = Assignment(problem.points, centres, job)
    loss = np.bincount(fresh.labels, problem.weights * (fresh.lower**2 - fresh.squares), len(centres))
    dropped: list[int] = []
    for _ in range(count):
        dropped.append(int(loss.argmin()))
        squares = np.square(centres - centres[dropped[-1]]).sum(axis=1)
        squares[dropped] = np.inf
        # Two close centres each look useless because of the other.
        loss[[dropped[-1], int(squares.argmin())]] = np.inf
        job.check()
    return np.delete(centres, dropped, axis=0)
