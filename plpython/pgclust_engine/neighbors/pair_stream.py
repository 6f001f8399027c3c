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
from pgclust_engine.neighbors.density import Density, Pairs, WeightUnits, add_weight
from pgclust_engine.runtime.job import Job

Measure = Callable[[Ints, Ints], Floats]

_WAITING_PER_ROW = 20
_BATCH = 1 << 18


def stream_density(
    count: int, mass: WeightUnits, borders: bool, pairs: Callable[[], Pairs], measure: Measure, job: Job
) -> Density:
    """`pairs()` yields each pair of different rows once. `measure` gives distances, for border rows' choices."""
    job.reserve(count * 50, "the labels")
    capacity = min(_WAITING_PER_ROW * count, job.budget.free // 32)
    job.reserve(16 * capacity, "the pairs")
    totals = mass.units.copy() if len(mass.units) else np.ones(count, np.int64)
    parent = np.arange(count)
    waiting_a, waiting_b = np.empty(capacity, np.int64), np.empty(capacity, np.int64)
    waiting = 0
    job.phase("counting neighbours")
    for a, b in pairs():
        waiting = job.run(_count_pairs, a, b, mass, totals, parent, waiting_a, waiting_b, waiting)
    core = totals >= mass.need
    del totals

    def unsettled() -> Pairs:
        if waiting > capacity:
            yield from pairs()
        else:
            for start in range(0, waiting, _BATCH):
                part = slice(start, min(start + _BATCH, waiting))
                yield waiting_a[part], waiting_b[part]

    job.phase("joining core rows")
    nearest, gaps = np.full(count, -1), np.full(count, math.inf)
    for a, b in unsettled():
        both = core[a] & core[b]
        job.split(union_pairs, int(both.sum()), _BATCH, parent, a[both], b[both])
        if borders and waiting > capacity:
            border, its_core = _border_pairs(a, b, core)
            _keep_nearest(border, its_core, measure(border, its_core), nearest, gaps)
    flatten(parent)

    if borders and waiting <= capacity:
        # Distances can be dear, so only rows that touch two clusters ask for them.
        job.phase("assigning borders")
        contested = np.zeros(count, np.bool_)
        for a, b in unsettled():
            border, its_core = _border_pairs(a, b, core)
            _find_contested(border, its_core, parent, nearest, contested)
            job.check()
        for a, b in unsettled():
            border, its_core = _border_pairs(a, b, core)
            border, its_core = border[contested[border]], its_core[contested[border]]
            if len(border):
                _keep_nearest(border, its_core, measure(border, its_core), nearest, gaps)
            job.check()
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
    mass: WeightUnits,
    totals: Ints,
    parent: Ints,
    waiting_a: Ints,
    waiting_b: Ints,
    waiting: int,
) -> int:
    for pair in range(len(a)):
        totals[a[pair]] = add_weight(mass, totals[a[pair]], b[pair])
        totals[b[pair]] = add_weight(mass, totals[b[pair]], a[pair])
    for pair in range(len(a)):
        if totals[a[pair]] >= mass.need and totals[b[pair]] >= mass.need:
            union(parent, a[pair], b[pair])
        else:
            if waiting < len(waiting_a):
                waiting_a[waiting], waiting_b[waiting] = a[pair], b[pair]
            waiting += 1
    return waiting


@kernel
def _find_contested(border: Ints, its_core: Ints, component: Ints, nearest: Ints, contested: Mask) -> None:
    for pair in range(len(border)):
        row = border[pair]
        if nearest[row] < 0:
            nearest[row] = its_core[pair]
        elif component[nearest[row]] != component[its_core[pair]]:
            contested[row] = True


@kernel
def _keep_nearest(border: Ints, its_core: Ints, distances: Floats, nearest: Ints, gaps: Floats) -> None:
    for pair in range(len(border)):
        row, gap = border[pair], distances[pair]
        if nearest[row] < 0 or gap < gaps[row] or (gap == gaps[row] and its_core[pair] < nearest[row]):
            nearest[row], gaps[row] = its_core[pair], gap
