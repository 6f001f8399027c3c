"""The walk over wide rows, where each visit looks at all rows still waiting.

One row's estimates at a time would be bound by the memory's speed, so they are made in blocks for the rows that
are likely to come next, and kept until those do.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Matrix, Matrix32, Stop
from pgclust_engine.kernels.distance import DistanceSpec, outer_proxy
from pgclust_engine.kernels.intrinsics import stopped, unsigned
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.kernels.sorting import take
from pgclust_engine.neighbors.landscape import Landscape
from pgclust_engine.neighbors.row_index import RowIndex
from pgclust_engine.neighbors.walk import (
    DONE,
    Ordering,
    Walk,
    new_walk,
    offer,
    reaches_out,
    unfinished,
    visit,
)
from pgclust_engine.neighbors.wide_rows import WideRows, distance_to_row, lay_out_row
from pgclust_engine.runtime.job import Job

_CACHE_BYTES = 1 << 27
_MAX_LINES = 2048
_BLOCK_LINES = 64
_STRIP = 32


class _Rows(NamedTuple):
    spec: DistanceSpec
    estimate_spec: DistanceSpec
    radius: float
    mutual: bool
    values: WideRows
    # Room to lay out the visited row and one other.
    coords: Matrix
    # By place.
    rows: Ints
    base: Floats


class _Cache(NamedTuple):
    estimates: Matrix32
    # By place, or -1.
    lines: Ints
    # By column: its place, and the estimate above which nothing can improve its reach.
    places: Ints
    limits: Floats


def wide_walk(landscape: Landscape, index: RowIndex, job: Job, *, mutual: bool) -> Ordering:
    """With `mutual`, a row is never reached below its own core distance, which gives a minimum spanning tree."""
    walk, count, estimator, base = (
        new_walk(landscape, job),
        len(index.rows),
        index.estimator,
        index.bounds.base,
    )
    job.reserve(72 * count, "the order of the rows")
    capacity = min(max(min(_CACHE_BYTES, job.budget.free // 4) // (4 * count), 8), _MAX_LINES, count)
    block = min(_BLOCK_LINES, capacity if capacity == count else capacity // 2)
    job.reserve(4 * count * (2 * capacity + block), "the distances")
    coords = np.empty((2, index.space.width))
    rows = _Rows(index.spec, estimator.spec, index.radius, mutual, estimator.rows, coords, index.rows, base)
    limits = outer_proxy(rows.estimate_spec, index.radius) - base
    cache = _Cache(np.empty((capacity, count), np.float32), np.full(count, -1), np.arange(count), limits)
    columns, place = index.rows, -1
    while (place := job.run(_advance, walk, rows, cache, place)) >= 0:
        waiting = walk.reach[cache.places] != DONE
        if 0 < np.count_nonzero(waiting) < 0.8 * len(waiting):
            kept = np.flatnonzero(waiting)
            cache = _Cache(cache.estimates.take(kept, 1), cache.lines, cache.places[kept], cache.limits[kept])
            columns = take(columns, kept, job)
        wanted = _admit(walk, cache.lines, place, capacity, block)
        fresh = np.empty((len(wanted), len(columns)), np.float32)
        estimator.estimate(estimator.offsets(estimator.rows, index.rows[wanted]), columns, fresh)
        cache.estimates[cache.lines[wanted]] = fresh
    return walk.ordering


def _admit(walk: Walk, lines: Ints, place: int, capacity: int, block: int) -> Ints:
    """Give lines to `place` and to the best seeds. The rows that are farthest from their turn give theirs up."""
    coming = (walk.first_step < 0) & (walk.cores < math.inf)
    lines[~coming] = -1
    cached, wanted = np.flatnonzero(lines >= 0), np.flatnonzero(coming & (lines < 0))
    # Rows that nothing reaches come in their own order.
    order = np.where(np.isinf(walk.reach[wanted]), 1e308 + wanted * 1e295, walk.reach[wanted])
    wanted = np.append(
        wanted[np.argpartition(order, block)[: block - 1]] if len(wanted) > block else wanted, place
    )
    wanted = wanted[-block:]
    staying = cached[np.argsort(walk.reach[cached], kind="stable")[: capacity - len(wanted)]]
    kept, free = lines[staying], np.ones(capacity, np.bool_)
    free[kept] = False
    lines[cached] = -1
    lines[staying], lines[wanted] = kept, np.flatnonzero(free)[: len(wanted)]
    return wanted


@kernel
def _advance(stop: Stop, walk: Walk, rows: _Rows, cache: _Cache, source: int) -> int:
    """Walk on from `source` until a visited place has no estimates, and return it; -1 at the end."""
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
                place = cache.places[column]
                floor = walk.cores[place] if rows.mutual else 0.0
                if walk.reach[place] <= floor:
                    limits[column] = -math.inf
                elif core < walk.reach[place]:
                    gap = distance_to_row(rows.spec, rows.coords, 0, rows.values, rows.rows[place])
                    if gap <= rows.radius:
                        offer(walk, source, place, max(gap, core, floor))
                        limits[column] = outer_proxy(rows.estimate_spec, walk.reach[place]) - rows.base[place]
        source = -1
    return -1
