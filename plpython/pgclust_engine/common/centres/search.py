"""k-means from start to finish. Other algorithms call `find_centres`."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pgclust_engine.common.centres.assignment import BLOCK_WIDTH, SMALL_WORK, Assignment
from pgclust_engine.common.centres.lloyd import Problem, iterate, problem_of
from pgclust_engine.common.centres.seeding import importance_sample, seeding_size, trial_count
from pgclust_engine.common.centres.solo import Draws, Solo
from pgclust_engine.common.centres.starts import MAX_RELOCATIONS, Effort, best_start
from pgclust_engine.common.centres.units import distances_from, from_units, unit_exponent
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import allocating_kernel, helper
from pgclust_engine.kernels.routines import routine, step
from pgclust_engine.kernels.row_steps import copy_into
from pgclust_engine.runtime.job import Job

MAX_K = 100_000
MAX_STARTS = 1000
_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE = 16_384, 256
_MOST_DRAWS = 1 << 16
# Beside its rows, an iteration takes as long as so many more would.
_ROWS_OF_OVERHEAD = 32


@dataclass(frozen=True)
class Search:
    """The parameters of k-means."""

    k: int
    starts: int = 3
    seed: int = 0
    max_iterations: int = 300
    tolerance: float = 1e-5

    def effort(self, rows: int) -> Effort:
        """What compiled code needs of them, for at most so many rows."""
        return Effort(min(self.k, rows), self.starts, self.max_iterations, float(self.tolerance))


class Centres(NamedTuple):
    """The result of k-means. Every centre has a row, and every row's label is its nearest centre."""

    centres: Matrix
    labels: Ints
    distances: Floats
    converged: bool


class PartitionCentres(NamedTuple):
    """The result of k-means on each of several partitions."""

    # Only where there is one partition.
    centres: Matrix
    # A partition's labels start at the number of its first row.
    labels: Ints
    distances: Floats
    # By partition.
    counts: Ints
    converged: Mask


def find_centres(
    points: Matrix, weights: Floats | None, search: Search, job: Job, *, spherical: bool = False
) -> Centres:
    """At most k centres for at least one finite row. With `spherical`, rows must be unit vectors."""
    rows, dims = points.shape
    if rows <= small_rows(dims, search, job):
        found = centres_of_small(points, weights, np.array([0, rows]), search, job, spherical=spherical)
        return Centres(found.centres, found.labels, found.distances, bool(found.converged[0]))
    with job.scope():
        effort = search.effort(rows)
        problem, exponent = problem_of(points, weights, spherical, job)
        k, size = effort.k, max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CENTRE * effort.k)
        job.reserve(Assignment.size(rows, k, dims, job) + 16 * rows, "the nearest centres")
        job.reserve(3 * Assignment.size(min(rows, 2 * size), k, dims, job), "comparing starts")

        job.phase("choosing centres")
        random = np.random.default_rng(search.seed)
        sample = importance_sample(problem, k, size, random, job) if rows > 2 * size else problem
        with job.reserve(seeding_size(len(sample.points), k), "choosing the first centres"):
            centres = best_start(sample, effort, random, job)
        if sample is not problem:
            # A sample can have too few distinct rows. Copies are empty clusters, which the iteration repairs.
            centres = np.resize(centres, (k, dims))

        job.phase("moving centres")
        centres, labels, squares, converged = _settle(problem, centres, effort, job)
        return Centres(
            from_units(centres, exponent), labels, distances_from(squares, exponent, spherical), converged
        )


@routine
def _settle(problem: Problem, centres: Matrix, effort: Effort, job: Job) -> tuple[Matrix, Ints, Floats, bool]:
    """Iterate to the end, and drop the centres without rows. Gives the rest, labels, squares and convergence."""
    final, _, _, converged = iterate(problem, centres, effort.max_iterations, effort.tolerance, job)
    count = _drop_unused(job.stop, final.centres, final.labels, np.empty(len(centres), np.int64))
    return final.centres[:count], final.labels, final.squares, converged


@step
def _drop_unused(stop: Stop, centres: Matrix, labels: Ints, numbers: Ints) -> int:
    if stopped(stop):
        return 0
    for centre in range(len(centres)):
        numbers[centre] = -1
    for label in labels:
        numbers[label] = 0
    count = 0
    for centre in range(len(centres)):
        if numbers[centre] == 0:
            copy_into(centres[count], centres[centre])
            numbers[centre] = count
            count += 1
    for row in range(len(labels) if count < len(centres) else 0):
        labels[row] = numbers[labels[row]]
    return count


def small_rows(dims: int, search: Search, job: Job) -> int:
    """The most rows for `centres_of_small`: so few that they need neither a sample, nor threads, nor much memory."""
    # There are no more centres than rows, whatever k is.
    most = max(SMALL_WORK // (search.k * dims + 16), math.isqrt(SMALL_WORK // (dims + 16)))
    most_centres = _MOST_DRAWS // (search.starts * trial_count(search.k))
    most = min(most, 2 * _SAMPLE_ROWS if search.k <= most_centres else most_centres)
    while most and 4 * job.threads * _solo_size(most, min(search.k, most), dims) > job.budget.free:
        most //= 2
    return most


def _solo_size(rows: int, k: int, dims: int) -> int:
    """The bytes that one thread needs for a partition: a copy of it, a block, and what it holds of four starts."""
    return 8 * (rows * (dims + 16) + BLOCK_WIDTH * dims + 12 * k * (dims + 6)) + seeding_size(rows, k)


def centres_of_small(
    points: Matrix, weights: Floats | None, starts: Ints, search: Search, job: Job, *, spherical: bool
) -> PartitionCentres:
    """`find_centres` for each partition, with no return to Python in between. None has more than `small_rows`."""
    (rows, dims), count = points.shape, len(starts) - 1
    largest = rows if count == 1 else int(np.diff(starts).max())
    effort = search.effort(largest)
    k, draw_count = effort.k, effort.starts * effort.k * trial_count(effort.k)
    solos = min(count, job.threads) * _solo_size(largest, k, dims)
    with job.reserve(solos + 56 * rows + 8 * draw_count, "the nearest centres"):
        found = PartitionCentres(
            np.empty((k if count == 1 else 0, dims)),
            *(np.empty(rows, np.int64), np.empty(rows), np.empty(count, np.int64), np.empty(count, np.bool_)),
        )
        problem = Problem(
            np.ascontiguousarray(points), np.empty(0) if weights is None else weights, spherical
        )
        draws, exponents = _first_draws(search.seed, draw_count), np.empty(count, np.int64)
        passes = (effort.starts + 2 * MAX_RELOCATIONS + 1) * (effort.max_iterations + trial_count(k) + 1)
        work = passes * (rows + _ROWS_OF_OVERHEAD * count) * (k * dims + 16)
        job.share(work, _solve_partitions, count, problem, starts, effort, draws, exponents, found)
        exponent = np.repeat(exponents, np.diff(starts)) if count > 1 else int(exponents[0])
        centres = from_units(found.centres[: found.counts[0]], int(exponents[0]))
        distances = distances_from(found.distances, exponent, spherical)
        return PartitionCentres(centres, found.labels, distances, found.counts, found.converged)


@lru_cache(maxsize=2)
def _first_draws(seed: int, count: int) -> Floats:
    """Every partition draws the same numbers, and making a generator takes longer than clustering a small one."""
    return np.random.default_rng(seed).random(count)


@allocating_kernel
def _solve_partitions(
    stop: Stop,
    first: int,
    last: int,
    rows: Problem,
    starts: Ints,
    effort: Effort,
    draws: Floats,
    exponents: Ints,
    found: PartitionCentres,
) -> None:
    """The rows may have no weights. Centres and squared distances go out in the unit of their partition."""
    job: Any = Solo(stop, np.empty((rows.points.shape[1], BLOCK_WIDTH)))
    random: Any = Draws(draws, np.empty(1, np.int64))
    for partition in range(first, last):
        start, end = starts[partition], starts[partition + 1]
        points, weights = rows.points[start:end], rows.weights[start:end]
        problem = Problem(np.empty((end - start, points.shape[1])), np.empty(end - start), rows.spherical)
        exponents[partition] = _bring_into_range(points, weights, problem)
        own = Effort(min(effort.k, end - start), effort.starts, effort.max_iterations, effort.tolerance)
        random.used[0] = 0
        centres, labels, squares, converged = _settle(
            problem, best_start(problem, own, random, job), own, job
        )
        if stopped(stop):
            return
        found.counts[partition], found.converged[partition] = len(centres), converged
        for row in range(end - start):
            found.labels[start + row], found.distances[start + row] = start + labels[row], squares[row]
        for centre in range(min(len(centres), len(found.centres))):
            copy_into(found.centres[centre], centres[centre])


@helper
def _bring_into_range(points: Matrix, weights: Floats, problem: Problem) -> int:
    """`problem_of` for compiled code. It fills `problem`, and returns the exponent."""
    largest, heaviest = 0.0, 0.0
    for row in range(len(points)):
        heaviest = max(heaviest, weights[row] if len(weights) else 0.0)
        for axis in range(points.shape[1]):
            largest = max(largest, abs(points[row, axis]))
    exponent, weight_exponent = unit_exponent(largest), math.frexp(heaviest)[1]
    for row in range(len(points)):
        problem.weights[row] = math.ldexp(weights[row], -weight_exponent) if heaviest else 1.0
        for axis in range(points.shape[1]):
            problem.points[row, axis] = (
                math.ldexp(points[row, axis], -exponent) if exponent else points[row, axis]
            )
    return exponent
