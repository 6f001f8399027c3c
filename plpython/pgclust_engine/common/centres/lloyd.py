"""Lloyd's iteration: move each centre to the mean of its rows, and assign the rows again."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.common.centres import units
from pgclust_engine.common.centres.assignment import Assignment, Totals
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix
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

    assignment: Assignment
    totals: Totals
    converged: bool

    @property
    def cost(self) -> float:
        """The weighted sum of the squared distances."""
        return float(self.totals.cost.sum())


def means(centres: Matrix, weight: Floats, pull: Matrix, spherical: bool) -> Matrix:
    """Where the centres move to. One without rows, or whose directions cancel, stays."""
    moved = centres + pull / np.where(weight > 0, weight, 1)[:, None]
    if spherical:
        turns = pull.any(axis=1) & (np.square(moved).sum(axis=1) > 1e-24)
        moved[turns], moved[~turns] = units.directions(moved[turns]), centres[~turns]
    return moved


def costliest(totals: Totals, count: int) -> Ints:
    """Up to `count` clusters that could be split."""
    order = np.argsort(-totals.cost, kind="stable")
    return order[totals.farthest[order] >= 0][:count]


def iterate(problem: Problem, centres: Matrix, max_iterations: int, tolerance: float, job: Job) -> Solution:
    """Run Lloyd's iteration, until a move lowers the cost by at most the share `tolerance`."""
    points, weights, spherical = problem
    assignment = Assignment(points, centres, job)
    totals = assignment.totals(weights, job)
    for _ in range(max_iterations):
        moved = means(assignment.centres, totals.weight, totals.pull, spherical)
        gain = (totals.weight * np.square(moved - assignment.centres).sum(axis=1)).sum()
        settled = gain <= tolerance * totals.cost.sum()
        if not totals.weight.all():
            # An empty cluster starts again from the farthest row of a costly one.
            empty = np.flatnonzero(totals.weight == 0)
            donors = costliest(totals, len(empty))
            moved[empty[: len(donors)]] = points[totals.farthest[donors]]
            settled &= len(donors) == 0
        before = assignment.labels.copy() if tolerance == 0 else None
        assignment.move(moved, job)
        totals = assignment.totals(weights, job)
        # Rounding can keep the gain above zero for ever.
        settled |= before is not None and np.array_equal(before, assignment.labels)
        if settled and (totals.weight.all() or totals.farthest.max() < 0):
            return Solution(assignment, totals, True)
    return Solution(assignment, totals, False)
