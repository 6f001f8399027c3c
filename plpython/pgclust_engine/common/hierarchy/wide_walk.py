"""The walk over wide rows, where each visit looks at all rows still waiting.

One row's estimates at a time would be bound by the memory's speed, so they are made in blocks for the rows that
are likely to come next, and kept until those do.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.reachability import ReachabilityGraph
from pgclust_engine.common.hierarchy.walk import (
    DONE,
    Ordering,
    Walk,
    new_walk,
    offer,
    reaches_out,
    unfinished,
    visit,
)
from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Matrix32, Stop
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.metrics.distance import DistanceSpec, outer_proxy
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.wide_rows import WideRows, distance_to_row, lay_out_row
from pgclust_engine.runtime.job import Job

_CACHE_BYTES = 1 << 27
_MAX_LINES = 2048
_BLOCK_LINES = 64
_STRIP = 32


class _Targets(NamedTuple):
    spec: DistanceSpec
    estimate_spec: DistanceSpec
    radius: float
    mutual: bool
    values: WideRows
    # Room to lay out the visited row and one other.
    coords: Matrix
    # By position.
    rows: Ints
    base: Floats


class _Cache(NamedTuple):
    estimates: Matrix32
    # By position, or -1.
    lines: Ints
    # By column: its position, and the estimate above which nothing can improve its reachability.
    positions: Ints
    limits: Floats


def wide_walk(graph: ReachabilityGraph, job: Job, *, mutual: bool) -> Ordering:
    """Walk all rows. With `mutual`, none is reached below its own core distance, which gives a spanning tree."""
    index, estimator = graph.index, graph.index.estimator
    assert estimator is not None
    walk, count, base = (new_walk(graph, job), len(index.rows), estimator.member_bounds.base)
    job.reserve(72 * count, "the order of the rows")
    capacity = min(max(min(_CACHE_BYTES, job.budget.free // 4) // (4 * count), 8), _MAX_LINES, count)
    block = min(_BLOCK_LINES, capacity if capacity == count else capacity // 2)
    job.reserve(4 * count * (2 * capacity + block), "the distances")
    coords = np.empty((2, index.space.width))
    rows = _Targets(
        index.spec, estimator.spec, index.radius, mutual, estimator.rows, coords, index.rows, base
    )
    limits = outer_proxy(rows.estimate_spec, index.radius) - base
    cache = _Cache(np.empty((capacity, count), np.float32), np.full(count, -1), np.arange(count), limits)
    columns, position = index.rows, -1
    while (position := job.run(_advance, walk, rows, cache, position)) >= 0:
        waiting = walk.reachability[cache.positions] != DONE
        if 0 < np.count_nonzero(waiting) < 0.8 * len(waiting):
            kept = np.flatnonzero(waiting)
            cache = _Cache(
                cache.estimates.take(kept, 1), cache.lines, cache.positions[kept], cache.limits[kept]
            )
            columns = take(columns, kept, job)
        wanted = _admit(walk, cache.lines, position, capacity, block)
        fresh = np.empty((len(wanted), len(columns)), np.float32)
        estimator.estimate(estimator.rows, index.rows[wanted], columns, fresh)
        cache.estimates[cache.lines[wanted]] = fresh
    return walk.ordering


def _admit(walk: Walk, lines: Ints, position: int, capacity: int, block: int) -> Ints:
    """Give lines to `position` and to the best seeds. The rows that are farthest from their turn give theirs up."""
    coming = (walk.first_step < 0) & (walk.cores < math.inf)
    lines[~coming] = -1
    cached, wanted = np.flatnonzero(lines >= 0), np.flatnonzero(coming & (lines < 0))
    # Rows that nothing reaches come in their own order.
    order = np.where(np.isinf(walk.reachability[wanted]), 1e308 + wanted * 1e295, walk.reachability[wanted])
    if len(wanted) > block:
        wanted = wanted[np.argpartition(order, block)[: block - 1]]
    wanted = np.append(wanted, position)[-block:]
    staying = cached[np.argsort(walk.reachability[cached], kind="stable")[: capacity - len(wanted)]]
    kept, free = lines[staying], np.ones(capacity, np.bool_)
    free[kept] = False
    lines[cached] = -1
    lines[staying], lines[wanted] = kept, np.flatnonzero(free)[: len(wanted)]
    return wanted


@kernel
def _advance(stop: Stop, walk: Walk, rows: _Targets, cache: _Cache, source: int) -> int:
    """Walk on from `source` until a visited position has no estimates, and return it; -1 at the end."""
    limits = cache.limits
    while unfinished(walk) and not stopped(stop):
        if source < 0:
            source = visit(walk)
            if not reaches_out(walk, source):
                source = -1
            elif cache.lines[source] < 0:
                return source
            continue
        line, base, core = cache.estimates[cache.lines[source]], rows.base[source], walk.cores[source]
        lay_out_row(rows.spec, rows.values, rows.rows[source], rows.coords, 0)
        for strip in range(0, len(line), _STRIP):
            end = min(strip + _STRIP, len(line))
            # This loop is vectorized, and clears most strips.
            close = 0
            for column in range(strip, end):
                close += line[unsigned(column)] + base <= limits[unsigned(column)]
            for column in range(strip, end if close else strip):
                if line[column] + base > limits[column]:
                    continue
                if stopped(stop):
                    return -1
                position = cache.positions[column]
                floor = walk.cores[position] if rows.mutual else 0.0
                if walk.reachability[position] <= floor:
                    limits[column] = -math.inf
                elif core < walk.reachability[position]:
                    distance = distance_to_row(rows.spec, rows.coords, 0, rows.values, rows.rows[position])
                    if distance <= rows.radius:
                        offer(walk, source, position, max(distance, core, floor))
                        limit = outer_proxy(rows.estimate_spec, walk.reachability[position])
                        limits[column] = limit - rows.base[position]
        source = -1
    return -1
