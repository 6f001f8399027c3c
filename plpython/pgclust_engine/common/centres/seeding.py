"""Where the centres start: greedy k-means++ (Arthur and Vassilvitskii, 2007), and a sample to try starts on."""

import math

import numpy as np

from pgclust_engine.common.centres.assignment import (
    BLOCK_ROWS,
    BLOCK_WIDTH,
    Assignment,
    block_squares,
    load_row,
    over_rows,
)
from pgclust_engine.common.centres.lloyd import Problem
from pgclust_engine.kernels.arrays import Floats, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stopped, unsigned
from pgclust_engine.kernels.jit import allocating_kernel
from pgclust_engine.runtime.job import Job


def seed_centres(problem: Problem, k: int, random: np.random.Generator, job: Job) -> Matrix:
    """k rows, or all distinct rows with any weight if there are fewer. Each is the best of several draws."""
    points, weights, _ = problem
    trials = 2 + int(math.log(k))
    with job.reserve(8 * len(points) * (trials + 3), "choosing the first centres"):
        costs, tried = np.full(len(points), math.inf), np.empty((trials, len(points)))
        chosen: list[int] = []
        while len(chosen) < k:
            running = np.cumsum(costs if chosen else weights)
            if running[-1] == 0:
                break
            # Draws lie in (0, total], so none can land on a row without a chance.
            draws = np.maximum((1 - random.random(trials if chosen else 1)) * running[-1], math.ulp(0))
            rows = np.searchsorted(running, draws)
            work = trials * points.shape[1] + 16
            over_rows(job, _try_centres, len(points), work, problem, points[rows], costs, tried)
            best = int(tried[: len(rows)].sum(axis=1).argmin())
            costs[:] = tried[best]
            chosen.append(int(rows[best]))
    return points[chosen]


@allocating_kernel
def _try_centres(
    stop: Stop, start: int, end: int, problem: Problem, centres: Matrix, costs: Floats, tried: Matrix
) -> None:
    """What each row would cost with each of these centres added."""
    points, weights, _ = problem
    block, squares = np.empty((points.shape[1], BLOCK_WIDTH)), stack_floats(BLOCK_ROWS)
    for first in range(start, end, BLOCK_ROWS):
        if stopped(stop):
            return
        filled = min(BLOCK_ROWS, end - first)
        for slot in range(filled):
            load_row(block, slot, points, first + slot)
        for centre in range(len(centres)):
            block_squares(block, filled, centres, centre, squares)
            for slot in range(filled):
                row = unsigned(first) + slot
                cost, held = weights[row] * squares[slot], costs[row]
                tried[centre, row] = cost if cost < held else held


def importance_sample(problem: Problem, k: int, size: int, random: np.random.Generator, job: Job) -> Problem:
    """About `size` rows, weighted to stand for all.

    A row's chance grows with its cost under rough centres and with its share of its cluster, so small and distant
    groups, which a uniform sample would miss, are kept.
    """
    points, weights, spherical = problem
    job.reserve(24 * size * (points.shape[1] + 2), "a sample of the rows")
    uniform = points[random.integers(len(points), size=size // 8)]
    centres = seed_centres(Problem(uniform, np.ones(len(uniform))), k, random, job)
    rough = Assignment(points, centres, job)
    totals = rough.totals(weights, job)
    cost = float(totals.cost.sum()) or 1.0
    cluster_weight = np.where(totals.weight > 0, totals.weight, 1) * np.count_nonzero(totals.weight)
    kept, kept_weights = [], []
    for rows in job.slices(len(points), 4):
        by_cost = weights[rows] * rough.squares[rows] / cost
        chance = (by_cost + weights[rows] / cluster_weight[rough.labels[rows]]) * (size / 2)
        drawn = np.flatnonzero(random.random(len(chance)) < chance)
        kept.append(drawn + rows.start)
        kept_weights.append(weights[rows][drawn] / np.minimum(chance[drawn], 1))
    return Problem(points[np.concatenate(kept)], np.concatenate(kept_weights), spherical)
