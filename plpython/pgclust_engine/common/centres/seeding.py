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
from pgclust_engine.common.centres.solo import Solo, draw, is_cancelled
from pgclust_engine.kernels.arrays import Floats, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stopped, unsigned
from pgclust_engine.kernels.jit import allocating_kernel, helper
from pgclust_engine.kernels.routines import compiled_as, routine
from pgclust_engine.kernels.row_steps import accumulate, copy_into, fill, total
from pgclust_engine.runtime.job import Job

_SMALLEST = math.ulp(0)


@helper
def trial_count(k: int) -> int:
    """How many rows are drawn for each centre."""
    return 2 + int(math.log(k))


def seeding_size(rows: int, k: int) -> int:
    """The bytes that choosing k centres needs."""
    return 8 * rows * (trial_count(k) + 3)


def seed_centres(problem: Problem, k: int, random: np.random.Generator, job: Job) -> Matrix:
    """`draw_centres`, with its memory reserved."""
    with job.reserve(seeding_size(len(problem.points), k), "choosing the first centres"):
        return draw_centres(problem, k, random, job)


@routine
def draw_centres(problem: Problem, k: int, random: np.random.Generator, job: Job) -> Matrix:
    """k rows, or all distinct rows with any weight if there are fewer. Each is the best of several draws."""
    points, weights, _ = problem
    (rows, dims), trials, found = points.shape, trial_count(k), 0
    # The rows on trial stand behind those that are chosen.
    centres, by_row = np.empty((k + trials, dims)), np.empty((trials + 2, rows))
    costs, running, tried = by_row[0], by_row[1], by_row[2:]
    fill(costs, math.inf)
    while found < k and not is_cancelled(job):
        accumulate(costs if found else weights, running)
        if running[-1] == 0:
            break
        drawn = centres[found : found + (trials if found else 1)]
        for trial in range(len(drawn)):
            # Draws lie in (0, total], so none can land on a row without a chance.
            level = max((1 - draw(random)) * running[-1], _SMALLEST)
            copy_into(drawn[trial], points[_first_reaching(running, level)])
        _try_all(problem, drawn, costs, tried, job)
        best, least = 0, math.inf
        for trial in range(len(drawn)):
            cost = total(tried[trial])
            if cost < least:
                best, least = trial, cost
        copy_into(costs, tried[best])
        copy_into(drawn[0], drawn[best])
        found += 1
    return centres[:found]


@helper
def _first_reaching(running: Floats, level: float) -> int:
    low, high = 0, len(running) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if running[middle] < level else (low, middle)
    return low


def _try_alone(problem: Problem, centres: Matrix, costs: Floats, tried: Matrix, job: Solo) -> None:
    _try_rows(job.stop, 0, len(costs), problem, centres, costs, tried, job.block)


@compiled_as(_try_alone)
def _try_all(problem: Problem, centres: Matrix, costs: Floats, tried: Matrix, job: Job) -> None:
    over_rows(
        job, _try_centres, len(costs), len(tried) * centres.shape[1] + 16, problem, centres, costs, tried
    )


@allocating_kernel
def _try_centres(
    stop: Stop, start: int, end: int, problem: Problem, centres: Matrix, costs: Floats, tried: Matrix
) -> None:
    _try_rows(stop, start, end, problem, centres, costs, tried, np.empty((centres.shape[1], BLOCK_WIDTH)))


@helper
def _try_rows(
    stop: Stop,
    start: int,
    end: int,
    problem: Problem,
    centres: Matrix,
    costs: Floats,
    tried: Matrix,
    block: Matrix,
) -> None:
    """What each row would cost with each of these centres added."""
    points, weights, _ = problem
    squares = stack_floats(BLOCK_ROWS)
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
