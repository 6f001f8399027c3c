"""The E step: each row's chances under a mixture, and in the same pass the sums that the M step needs."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numba.extending import register_jitable

from pgclust_engine.common.centres.assignment import BLOCK_ROWS, BLOCK_WIDTH, load_row
from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrices, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stopped
from pgclust_engine.kernels.jit import allocating_kernel, helper, inline
from pgclust_engine.runtime.job import Job

# A component this far behind the likeliest, in logarithms, is below the last digit of their sum.
_NEGLIGIBLE = 37.0
_SLICE_WORK = 1 << 20
_MAX_SLICES = 12
_SUMS_BYTES = 1 << 25

Dot = Callable[[Floats, Floats, int], float]


class Densities(NamedTuple):
    """The components. One's log of share times density at x is `offset - |whitening (x - mean)|^2 / 2`."""

    means: Matrix
    # Lower triangles, or, with one line for each component, diagonals.
    whitening: Matrices
    offsets: Floats


class Memberships(NamedTuple):
    """Each row's likeliest component, or -1 for a row too far from all for a float."""

    labels: Ints
    probability: Floats
    log_density: Floats


class ComponentSums(NamedTuple):
    """Weighted sums of the differences from each mean, and of their products, laid out like the whitening."""

    weight: Floats
    first: Matrix
    second: Matrices
    log_likelihood: float


def _slice_count(sums_bytes: int) -> int:
    return min(max(_SUMS_BYTES // sums_bytes, 2), _MAX_SLICES)


def working_bytes(k: int, lines: int, dims: int, job: Job) -> int:
    """Return the memory that `moments` needs."""
    sums_bytes = 8 * k * (lines + 2) * dims
    return sums_bytes * _slice_count(sums_bytes) + 8 * job.threads * BLOCK_WIDTH * (k + 2 * dims + 1)


def _grain(rows: int, densities: Densities) -> int:
    k, lines, dims = densities.whitening.shape
    slices = _slice_count(8 * k * (lines + 2) * dims)
    return max(BLOCK_ROWS, _SLICE_WORK // (k * lines * dims), -(-rows // slices))


def moments(
    points: Matrix, weights: Floats, densities: Densities, job: Job, *, hard: bool = False
) -> ComponentSums:
    """Sum the rows into the components by their chances. With `hard`, a row counts for its likeliest alone."""
    grain, cutoff = _grain(len(points), densities), 0.0 if hard else _NEGLIGIBLE
    if len(points) * densities.whitening.size <= _SLICE_WORK:
        job.check()
        return ComponentSums(*_add_up(job.stop, 0, len(points), points, weights, densities, cutoff))
    by_slice = job.split(_add_up, len(points), grain, points, weights, densities, cutoff)
    (weight, first, second, log_likelihood), *others = by_slice
    for other in others:
        weight += other[0]
        first += other[1]
        second += other[2]
        log_likelihood += other[3]
        job.check()
    return ComponentSums(weight, first, second, log_likelihood)


def memberships(points: Matrix, densities: Densities, eligible: Mask, job: Job) -> Memberships:
    """Label each row by its likeliest `eligible` component. All components count for its density."""
    job.reserve(24 * len(points), "the probabilities")
    found = Memberships(np.empty(len(points), np.int64), np.empty(len(points)), np.empty(len(points)))
    job.split(_label, len(points), _grain(len(points), densities), points, densities, eligible, found)
    return found


@helper
def _score_block(
    stop: Stop, points: Matrix, first: int, filled: int, densities: Densities, block: Matrix, scores: Matrix
) -> None:
    """The log of share times density for each component and row, and in a last line the largest of each row."""
    means, whitening, offsets = densities
    k, lines, dims = whitening.shape
    white = stack_floats(BLOCK_ROWS)
    for slot in range(filled):
        load_row(block, slot, points, first + slot)
        scores[k, slot] = -math.inf
    for component in range(k):
        if stopped(stop):
            return
        offset = offsets[component]
        for slot in range(filled):
            scores[component, slot] = offset
        for axis in range(dims):
            line = axis if lines > 1 else 0
            mean, factor = means[component, axis], whitening[component, line, axis]
            for slot in range(filled):
                white[slot] = (block[axis, slot] - mean) * factor
            for earlier in range(line):
                mean, factor = means[component, earlier], whitening[component, line, earlier]
                for slot in range(filled):
                    white[slot] += (block[earlier, slot] - mean) * factor
            for slot in range(filled):
                scores[component, slot] -= 0.5 * white[slot] * white[slot]
        for slot in range(filled):
            scores[k, slot] = np.fmax(scores[k, slot], scores[component, slot])


@inline
def _exp(x: float) -> float:
    """To thirteen digits from -_NEGLIGIBLE to 0. Unlike math.exp, it compiles to vector instructions."""
    x *= 1 / 256
    tail = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880)))
    x = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * tail)))))
    for _ in range(8):
        x *= x
    return x


@helper
def _to_odds(scores: Matrix, filled: int, cutoff: float, totals: Floats) -> None:
    """Turn the scores into chances against each row's likeliest component, and add those up."""
    k = len(scores) - 1
    best = scores[k]
    for slot in range(filled):
        totals[slot] = 0.0
    for component in range(k):
        line = scores[component]
        for slot in range(filled):
            behind = line[slot] - best[slot]
            odds = _exp(behind if behind > -_NEGLIGIBLE else -_NEGLIGIBLE)
            line[slot] = odds if behind >= -cutoff else 0.0
        for slot in range(filled):
            totals[slot] += line[slot]


# The compiler may reorder this one sum, and so do it with vector instructions. The order is the same in every run.
@cast(Callable[[Dot], Dot], register_jitable(_nrt=False, fastmath={"reassoc"}, forceinline=True))
def _dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for slot in range(length):
        total += a[slot] * b[slot]
    return total


@allocating_kernel
def _add_up(
    stop: Stop, start: int, end: int, points: Matrix, weights: Floats, densities: Densities, cutoff: float
) -> tuple[Floats, Matrix, Matrices, float]:
    k, lines, dims = densities.whitening.shape
    weight, first, second = np.zeros(k), np.zeros((k, dims)), np.zeros((k, lines, dims))
    block, offsets = np.zeros((dims, BLOCK_WIDTH)), np.zeros((dims, BLOCK_WIDTH))
    scores = np.zeros((k + 1, BLOCK_WIDTH))
    shares, pulls, log_likelihood = stack_floats(BLOCK_ROWS), stack_floats(BLOCK_ROWS), 0.0
    for top in range(start, end, BLOCK_ROWS):
        filled = min(BLOCK_ROWS, end - top)
        _score_block(stop, points, top, filled, densities, block, scores)
        _to_odds(scores, filled, cutoff, shares)
        for slot in range(filled):
            # A row too far from every component for a float has no odds.
            if shares[slot] > 0:
                log_likelihood += weights[top + slot] * (scores[k, slot] + math.log(shares[slot]))
                shares[slot] = weights[top + slot] / shares[slot]
        for component in range(k):
            if stopped(stop):
                return weight, first, second, log_likelihood
            total = _dot(scores[component], shares, filled)
            weight[component] += total
            if total > 0:
                odds, mean = scores[component], densities.means[component]
                _add_products(
                    block, filled, odds, shares, mean, offsets, pulls, first[component], second[component]
                )
    return weight, first, second, log_likelihood


@inline
def _add_products(
    block: Matrix,
    filled: int,
    odds: Floats,
    shares: Floats,
    mean: Floats,
    offsets: Matrix,
    pulls: Floats,
    first: Floats,
    second: Matrix,
) -> None:
    for axis in range(len(block)):
        centre = mean[axis]
        for slot in range(filled):
            offsets[axis, slot] = block[axis, slot] - centre
        for slot in range(filled):
            pulls[slot] = offsets[axis, slot] * shares[slot]
        first[axis] += _dot(pulls, odds, filled)
        for slot in range(filled):
            pulls[slot] *= odds[slot]
        line = axis if len(second) > 1 else 0
        for other in range(axis - line, axis + 1):
            second[line, other] += _dot(pulls, offsets[other], filled)


@allocating_kernel
def _label(
    stop: Stop, start: int, end: int, points: Matrix, densities: Densities, eligible: Mask, found: Memberships
) -> None:
    k, dims = densities.means.shape
    block, scores = np.zeros((dims, BLOCK_WIDTH)), np.zeros((k + 1, BLOCK_WIDTH))
    totals = stack_floats(BLOCK_ROWS)
    for top in range(start, end, BLOCK_ROWS):
        filled = min(BLOCK_ROWS, end - top)
        _score_block(stop, points, top, filled, densities, block, scores)
        if stopped(stop):
            return
        for slot in range(filled):
            label, best = -1, -math.inf
            for component in range(k):
                if scores[component, slot] > best and eligible[component]:
                    label, best = component, scores[component, slot]
            found.labels[top + slot] = label
            found.probability[top + slot] = math.exp(best - scores[k, slot]) if label >= 0 else math.nan
        _to_odds(scores, filled, _NEGLIGIBLE, totals)
        for slot in range(filled):
            found.probability[top + slot] /= totals[slot]
            found.log_density[top + slot] = scores[k, slot] + math.log(totals[slot])
