"""One randomized descent in the graph whose nodes are sets of medoids, and whose edges swap one of them."""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.kernels.metrics.distance import DistanceSpec, distance_from_proxy, outer_proxy, proxy
from pgclust_engine.runtime.job import Job

# A smaller gain, as a share of the cost, may be rounding, and swaps could then go round in a circle.
_LEAST_GAIN = 1e-12


class Sample(NamedTuple):
    """The rows that are searched, each of positive weight."""

    spec: DistanceSpec
    coords: Matrix
    weights: Floats


class _Ranking(NamedTuple):
    """Each row's nearest and second nearest medoid, as positions in the list of medoids, and their distances."""

    first: Ints
    second: Ints
    first_distance: Floats
    second_distance: Floats
    # No medoid with a larger proxy can be among the two.
    bound: Floats


def descend(
    sample: Sample, k: int, max_neighbor: int, random: np.random.Generator, job: Job
) -> tuple[float, Ints]:
    """The cost and the medoids of a local minimum. There are fewer than k only if the cost is 0."""
    count, medoids = len(sample.weights), np.empty(k, np.int64)
    ranking = _Ranking(*np.full((2, count), -1), *np.full((3, count), math.inf))
    found = job.run(_start, sample, 1 - random.random(k), medoids, ranking)
    if found == k:
        job.run(_swap, sample, random.permutation(count), max_neighbor, medoids, ranking, np.empty(k))
    return float((sample.weights * ranking.first_distance).sum()), medoids[:found]


@helper
def _offer(sample: Sample, ranking: _Ranking, row: int, medoid: int, slot: int) -> None:
    spec, coords, _ = sample
    known = proxy(spec, coords, row, coords, medoid)
    if known > ranking.bound[row]:
        return
    distance = distance_from_proxy(spec, known, coords, row, coords, medoid)
    if distance < ranking.first_distance[row]:
        ranking.second[row], ranking.second_distance[row] = ranking.first[row], ranking.first_distance[row]
        ranking.first[row], ranking.first_distance[row] = slot, distance
    elif distance < ranking.second_distance[row]:
        ranking.second[row], ranking.second_distance[row] = slot, distance
    ranking.bound[row] = outer_proxy(spec, ranking.second_distance[row])


@kernel
def _start(stop: Stop, sample: Sample, draws: Floats, medoids: Ints, ranking: _Ranking) -> int:
    """Draw each medoid with a chance that grows with a row's cost so far, so that no two are equal."""
    weights = sample.weights
    for slot in range(len(medoids)):
        total = 0.0
        for row in range(len(weights)):
            total += weights[row] * (ranking.first_distance[row] if slot else 1.0)
        if total == 0:
            return slot
        left = draws[slot] * total
        for row in range(len(weights)):
            chance = weights[row] * (ranking.first_distance[row] if slot else 1.0)
            if chance > 0:
                medoids[slot], left = row, left - chance
                if left <= 0:
                    break
        for row in range(len(weights)):
            if stopped(stop):
                return 0
            _offer(sample, ranking, row, medoids[slot], slot)
    return len(medoids)


@helper
def _best_swap(stop: Stop, sample: Sample, ranking: _Ranking, candidate: int, losses: Floats) -> int:
    """The medoid whose exchange for the candidate lowers the cost most, or -1. One pass prices all of them."""
    spec, coords, weights = sample
    for slot in range(len(losses)):
        losses[slot] = 0.0
    cost, gain = 0.0, 0.0
    for row in range(len(weights)):
        if row & 255 == 0 and stopped(stop):
            return -1
        known, distance = proxy(spec, coords, row, coords, candidate), ranking.second_distance[row]
        if known <= ranking.bound[row]:
            distance = min(distance, distance_from_proxy(spec, known, coords, row, coords, candidate))
        change = weights[row] * (distance - ranking.first_distance[row])
        cost += weights[row] * ranking.first_distance[row]
        gain -= min(change, 0.0)
        losses[unsigned(ranking.first[row])] += max(change, 0.0)
    best = 0
    for slot in range(len(losses)):
        if losses[slot] < losses[best]:
            best = slot
    return best if gain - losses[best] > _LEAST_GAIN * cost else -1


@kernel
def _swap(
    stop: Stop,
    sample: Sample,
    order: Ints,
    max_neighbor: int,
    medoids: Ints,
    ranking: _Ranking,
    losses: Floats,
) -> None:
    """Try the rows in a cycle, until `max_neighbor` in a row, or all, have brought nothing."""
    turn, failures, idle = 0, 0, 0
    while failures < max_neighbor and idle < len(order) and not stopped(stop):
        candidate, turn, idle = order[turn], (turn + 1) % len(order), idle + 1
        if ranking.first_distance[candidate] == 0:
            continue
        replaced = _best_swap(stop, sample, ranking, candidate, losses)
        if replaced < 0:
            failures += 1
            continue
        medoids[replaced], failures, idle = candidate, 0, 0
        for row in range(len(order)):
            if stopped(stop):
                return
            start, end = replaced, replaced + 1
            if ranking.first[row] == replaced or ranking.second[row] == replaced:
                ranking.first_distance[row] = ranking.second_distance[row] = ranking.bound[row] = math.inf
                ranking.first[row], start, end = -1, 0, len(medoids)
            for slot in range(start, end):
                _offer(sample, ranking, row, medoids[slot], slot)
