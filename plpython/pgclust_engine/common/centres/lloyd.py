"""Lloyd's iteration: move each centre to the mean of its rows, and assign the rows again."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.centres import units
from pgclust_engine.common.centres.assignment import Nearest, Totals, add_up, assign, new_totals, reassign
from pgclust_engine.common.centres.solo import is_cancelled
from pgclust_engine.common.centres.units import normalize
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.jit import helper
from pgclust_engine.kernels.routines import routine, step
from pgclust_engine.kernels.row_steps import copy_into, pairwise_sum, squared_gap, total
from pgclust_engine.kernels.sorting import merge_order
from pgclust_engine.runtime.job import Job


class Problem(NamedTuple):
    """Rows in units, and weights of which some are positive."""

    points: Matrix
    weights: Floats
    # The rows are unit vectors, and so are the centres.
    spherical: bool = False


def problem_of(points: Matrix, weights: Floats | None, spherical: bool, job: Job) -> tuple[Problem, int]:
    """Bring rows and weights into range. The second result is the exponent of the rows' unit."""
    exponent = units.unit_exponent(units.magnitude(points, job))
    points = units.in_units(points, exponent, job)
    return Problem(points, units.relative_weights(weights, len(points), job), spherical), exponent


class Solution(NamedTuple):
    """Where an iteration ended."""

    assignment: Nearest
    totals: Totals
    # The weighted sum of the squared distances.
    cost: float
    converged: bool


def means(centres: Matrix, weight: Floats, pull: Matrix, spherical: bool) -> Matrix:
    """Where the centres move to. One without rows, or whose directions cancel, stays."""
    moved = np.empty(centres.shape)
    _write_means(centres, weight, pull, spherical, moved, np.empty(centres.shape[1]))
    return moved


@step
def _write_means(
    centres: Matrix, weight: Floats, pull: Matrix, spherical: bool, moved: Matrix, squares: Floats
) -> None:
    for centre in range(len(centres)):
        held, is_pulled = weight[centre] if weight[centre] > 0 else 1.0, False
        for axis in range(len(squares)):
            moved[centre, axis] = centres[centre, axis] + pull[centre, axis] / held
            squares[axis] = moved[centre, axis] * moved[centre, axis]
            is_pulled |= pull[centre, axis] != 0
        if spherical and is_pulled and pairwise_sum(squares) > 1e-24:
            normalize(moved[centre], squares)
        elif spherical:
            copy_into(moved[centre], centres[centre])


@helper
def rank_by_cost(stop: Stop, totals: Totals, keys: Floats, ranked: Ints) -> int:
    """List the clusters that could be split, the costliest first, and count them. `ranked` has room for twice all."""
    k, found = len(totals.cost), 0
    for cluster in range(k):
        keys[cluster] = -totals.cost[cluster]
    merge_order(stop, keys[:k], ranked, ranked[k:])
    for cluster in ranked[:k]:
        if totals.farthest[cluster] >= 0:
            ranked[found] = cluster
            found += 1
    return found


@step
def _move_centres(
    stop: Stop, problem: Problem, centres: Matrix, totals: Totals, moved: Matrix, room: Floats, ranked: Ints
) -> tuple[float, float]:
    """Move the centres to their means. Returns by how much that lowers the cost, and the longest move's square.

    An empty cluster starts again from the farthest row of a costly one, which counts as an infinite gain.
    """
    k = len(centres)
    gains, squares = room[:k], room[k:]
    _write_means(centres, totals.weight, totals.pull, problem.spherical, moved, squares)
    donors = rank_by_cost(stop, totals, gains, ranked) if _can_restart(totals) else 0
    given, longest = 0, 0.0
    for centre in range(k):
        if totals.weight[centre] == 0 and given < donors:
            copy_into(moved[centre], problem.points[totals.farthest[ranked[given]]])
            given += 1
        gap = squared_gap(moved[centre], centres[centre], squares)
        gains[centre], longest = totals.weight[centre] * gap, max(longest, gap)
        copy_into(centres[centre], moved[centre])
    return math.inf if given else pairwise_sum(gains), longest


@step
def _can_restart(totals: Totals) -> bool:
    """Whether one cluster is empty, and another could be split."""
    any_empty, any_spread = False, False
    for cluster in range(len(totals.weight)):
        any_empty |= totals.weight[cluster] == 0
        any_spread |= totals.farthest[cluster] >= 0
    return any_empty and any_spread


@step
def _keep_labels(labels: Ints, kept: Ints) -> bool:
    """Copy the labels, and tell whether they were the same already."""
    same = True
    for row in range(len(labels)):
        same &= kept[row] == labels[row]
        kept[row] = labels[row]
    return same


@routine
def iterate(problem: Problem, centres: Matrix, max_iterations: int, tolerance: float, job: Job) -> Solution:
    """Run Lloyd's iteration, until a move lowers the cost by at most the share `tolerance`. It moves `centres`."""
    k, dims = centres.shape
    nearest, totals, converged = assign(problem.points, centres, job), new_totals(centres), False
    moved, room = np.empty((k, dims)), np.empty(k + dims)
    ints = np.empty(2 * k + (len(nearest.labels) if tolerance == 0 else 0), np.int64)
    add_up(nearest, problem.weights, totals, True, job)
    for _ in range(max_iterations):
        if converged or is_cancelled(job):
            break
        if tolerance == 0:
            _keep_labels(nearest.labels, ints[2 * k :])
        gain, longest = _move_centres(job.stop, problem, centres, totals, moved, room, ints)
        settled = gain <= tolerance * total(totals.cost)
        reassign(nearest, longest, job)
        add_up(nearest, problem.weights, totals, True, job)
        # Rounding can keep the gain above zero for ever.
        if settled or (tolerance == 0 and _keep_labels(nearest.labels, ints[2 * k :])):
            converged = not _can_restart(totals)
    return Solution(nearest, totals, total(totals.cost), converged)
