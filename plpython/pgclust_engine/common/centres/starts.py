"""The best of several starts of k-means, improved by moving centres to where they are needed more."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.centres.assignment import Nearest, Totals, assign
from pgclust_engine.common.centres.lloyd import Problem, iterate, rank_by_cost
from pgclust_engine.common.centres.seeding import draw_centres
from pgclust_engine.common.centres.solo import is_cancelled
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.routines import routine, step
from pgclust_engine.kernels.row_steps import copy_into, fill, squared_gap
from pgclust_engine.runtime.job import Job

# Starts and relocations are only compared, so they need not converge fully.
_TRIAL_TOLERANCE = 1e-3
MAX_RELOCATIONS, _MOST_MOVED = 24, 64
# Rounds of relocation, times the operations of one full assignment, stay below this.
_RELOCATION_WORK = 2**30


class Effort(NamedTuple):
    """How many centres to find, at most one for each row, and how hard to try."""

    k: int
    starts: int
    max_iterations: int
    tolerance: float


@routine
def best_start(problem: Problem, effort: Effort, random: np.random.Generator, job: Job) -> Matrix:
    """Find the centres that the last iteration starts from.

    To leave a local optimum, the costliest clusters are split, and then as many centres are dropped that are least
    missed. This is the cycle of Fritzke's breathing k-means (2020). The number moved halves whenever a round fails.
    """
    limit, tolerance = effort.max_iterations, max(effort.tolerance, _TRIAL_TOLERANCE)
    best = iterate(problem, draw_centres(problem, effort.k, random, job), limit, tolerance, job)
    for _ in range(1, effort.starts):
        if is_cancelled(job):
            break
        trial = iterate(problem, draw_centres(problem, effort.k, random, job), limit, tolerance, job)
        if trial.cost < best.cost:
            best = trial
    k, dims = best.assignment.centres.shape
    count = min((k + 7) // 8, _MOST_MOVED) if k > 1 else 0
    room, ranked = np.empty(k + count + dims), np.empty(2 * k, np.int64)
    for _ in range(min(MAX_RELOCATIONS, _RELOCATION_WORK // (max(k, 1) * problem.points.size))):
        if count == 0 or is_cancelled(job):
            break
        grown = np.empty((k + count, dims))
        old = best.assignment.centres
        grown = grown[: _add_centres(job.stop, problem, old, best.totals, grown, room, ranked)]
        if len(grown) == k:
            break
        iterate(problem, grown, limit, tolerance, job)
        _drop_least_useful(job.stop, assign(problem.points, grown, job), problem.weights, k, room)
        trial = iterate(problem, grown[:k], limit, tolerance, job)
        if trial.cost > best.cost * (1 - _TRIAL_TOLERANCE):
            count //= 2
        if trial.cost < best.cost:
            best = trial
    return best.assignment.centres


@step
def _add_centres(
    stop: Stop, problem: Problem, centres: Matrix, totals: Totals, grown: Matrix, room: Floats, ranked: Ints
) -> int:
    """Fill `grown` with the centres, then one towards the farthest row of each costliest cluster. Counts them."""
    k = len(centres)
    for centre in range(k):
        copy_into(grown[centre], centres[centre])
    added = min(len(grown) - k, rank_by_cost(stop, totals, room, ranked))
    for number in range(added):
        for axis in range(centres.shape[1]):
            old, far = centres[ranked[number], axis], problem.points[totals.farthest[ranked[number]], axis]
            grown[k + number, axis] = far if problem.spherical else old + (far - old) / 16
    return k + added


@step
def _drop_least_useful(stop: Stop, fresh: Nearest, weights: Floats, k: int, room: Floats) -> None:
    """Move the k centres to the front whose loss would raise the cost most."""
    if stopped(stop):
        return
    centres = fresh.centres
    # NaN marks a centre that is dropped.
    loss, squares = room[: len(centres)], room[len(room) - centres.shape[1] :]
    fill(loss, 0.0)
    for row in range(len(weights)):
        loss[fresh.labels[row]] += weights[row] * (fresh.lower[row] * fresh.lower[row] - fresh.squares[row])
    for _ in range(len(centres) - k):
        worst = closest = -1
        for centre in range(len(centres)):
            if not math.isnan(loss[centre]) and (worst < 0 or loss[centre] < loss[worst]):
                worst = centre
        loss[worst], least = math.nan, math.inf
        for centre in range(len(centres)):
            gap = squared_gap(centres[centre], centres[worst], squares)
            if not math.isnan(loss[centre]) and (closest < 0 or gap < least):
                closest, least = centre, gap
        # Two close centres each look useless because of the other.
        loss[closest] = math.inf
    kept = 0
    for centre in range(len(centres)):
        if not math.isnan(loss[centre]):
            copy_into(centres[kept], centres[centre])
            kept += 1
