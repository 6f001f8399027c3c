"""DBSCAN from a stream of neighbour pairs, in memory that is linear in the rows.

A pair of rows that are both core already is joined and forgotten. Any other pair waits until all rows are
counted, in a buffer of a fixed size per row. If that fills up, the stream is read a second time instead.
"""

import math
from collections.abc import Callable

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.union_find import flatten, union, union_pairs
from pgclust_engine.neighbors.density import Density, DensityRules, Pairs, WeightUnits, add_weight
from pgclust_engine.runtime.job import Job

Measure = Callable[[Ints, Ints], Floats]

_WAITING_PER_ROW = 20


def stream_density(
    count: int, rules: DensityRules, pairs: Callable[[], Pairs], measure: Measure, job: Job
) -> Density:
    """Run DBSCAN on `pairs()`, which yields each pair of different rows once. `measure` gives their distances."""
    weights, borders, _, known_core = rules
    job.reserve(count * 50, "the labels")
    capacity = min(_WAITING_PER_ROW * count, job.budget.free // 32)
    job.reserve(16 * capacity, "the pairs")
    totals = weights.units.copy() if len(weights.units) else np.ones(count, np.int64)
    if known_core is not None:
        totals[known_core] = weights.need
    parent = np.arange(count)
    waiting_a, waiting_b = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    waiting = 0
    job.phase("counting neighbours")
    for a, b in pairs():
        waiting = job.run(_count_pairs, a, b, weights, totals, parent, waiting_a, waiting_b, waiting)
    core = totals >= weights.need
    del totals

    def unsettled() -> Pairs:
        if waiting > capacity:
            yield from pairs()
        else:
            for part in job.slices(waiting):
                yield waiting_a[part], waiting_b[part]

    job.phase("joining core rows")
    nearest, least = np.full(count, -1), np.full(count, math.inf)
    for a, b in unsettled():
        both = core[a] & core[b]
        job.split(union_pairs, int(both.sum()), 1 << 18, parent, a[both], b[both])
        if borders and waiting > capacity:
            border, its_core = _border_pairs(a, b, core)
            keep_nearest(border, its_core, measure(border, its_core), nearest, least)
    flatten(parent)

    if borders and waiting <= capacity:
        # Distances can be costly, so only rows that touch two clusters ask for them.
        job.phase("assigning borders")
        contested = np.zeros(count, np.bool_)
        for a, b in unsettled():
            border, its_core = _border_pairs(a, b, core)
            find_contested(border, its_core, parent, nearest, contested)
        for a, b in unsettled():
            border, its_core = _border_pairs(a, b, core)
            border, its_core = border[contested[border]], its_core[contested[border]]
            if len(border):
                keep_nearest(border, its_core, measure(border, its_core), nearest, least)
    return Density(core, np.where(core, parent, np.where(nearest >= 0, parent[nearest], -1)))


def _border_pairs(a: Ints, b: Ints, core: Mask) -> tuple[Ints, Ints]:
    mixed = core[a] != core[b]
    a, b = a[mixed], b[mixed]
    return np.where(core[a], b, a), np.where(core[a], a, b)


@kernel
def _count_pairs(
    stop: Stop,
    a: Ints,
    b: Ints,
    weights: WeightUnits,
    totals: Ints,
    parent: Ints,
    waiting_a: Ints,
    waiting_b: Ints,
    waiting: int,
) -> int:
    for pair in range(len(a)):
        totals[a[pair]] = add_weight(weights, totals[a[pair]], b[pair])
        totals[b[pair]] = add_weight(weights, totals[b[pair]], a[pair])
    for pair in range(len(a)):
        if totals[a[pair]] >= weights.need and totals[b[pair]] >= weights.need:
            union(parent, a[pair], b[pair])
        else:
            if waiting < len(waiting_a):
                waiting_a[waiting], waiting_b[waiting] = a[pair], b[pair]
            waiting += 1
    return waiting


@kernel
def find_contested(border: Ints, its_core: Ints, component: Ints, nearest: Ints, contested: Mask) -> None:
    """Note one core neighbour of each border row, and mark the rows that have them in several components."""
    for pair in range(len(border)):
        row = border[pair]
        if nearest[row] < 0:
            nearest[row] = its_core[pair]
        elif component[nearest[row]] != component[its_core[pair]]:
            contested[row] = True


@kernel
def keep_nearest(border: Ints, its_core: Ints, distances: Floats, nearest: Ints, least: Floats) -> None:
    """Keep each border row's nearest core row so far, and its distance. Ties go to the first."""
    for pair in range(len(border)):
        row, distance = border[pair], distances[pair]
        wins_tie = distance == least[row] and its_core[pair] < nearest[row]
        if nearest[row] < 0 or distance < least[row] or wins_tie:
            nearest[row], least[row] = its_core[pair], distance
