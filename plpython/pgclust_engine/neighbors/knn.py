"""The nearest rows, and core distances: the smallest radius at which a row's neighbourhood holds a given mass.

Distances are those of `kernels.distance`, so a row is core in DBSCAN exactly if its core distance is at most eps.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix, Matrix32, Stop
from pgclust_engine.kernels.distance import (
    DistanceSpec,
    distance_from_proxy,
    near_proxy,
    outer_proxy,
    proxy,
)
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.kernels.sorting import put, stable_order, take
from pgclust_engine.neighbors.density import WeightUnits
from pgclust_engine.neighbors.duplicates import first_copies
from pgclust_engine.neighbors.estimates import Bounds
from pgclust_engine.neighbors.kdtree import MAX_DEPTH, KDTree
from pgclust_engine.neighbors.row_index import LARGEST, RowIndex, is_wide
from pgclust_engine.neighbors.space import Space
from pgclust_engine.neighbors.wide_rows import WideRows, distance_to_row, lay_out_row, wide_rows
from pgclust_engine.runtime.job import Job

_HEAP_ENTRIES = 1 << 21
_BLOCK_QUERIES, _WIDE_GRAIN = 256, 8


def core_distances(
    space: Space,
    mass: WeightUnits,
    job: Job,
    *,
    starts: Ints | None = None,
    radius: float = math.inf,
    rows: Ints | None = None,
) -> Floats:
    """For `rows` (default: all), the smallest radius whose rows, the row itself included, have `mass.need`.

    It is infinite where `radius` does not suffice. Only rows of one partition, and near in time, count.
    """
    found = np.full(len(space) if rows is None else len(rows), math.inf)
    for part, span, part_starts, asked, queries in _parts(space, starts, rows):
        with job.scope():
            job.reserve(56 * len(part), "the core distances")
            first = first_copies(part, part_starts, job)
            units = mass_of_copies(WeightUnits(mass.units[span], mass.need), first, len(part)).units
            enough = np.add.reduceat(units, part_starts[:-1], dtype=np.float64) >= mass.need * (1 - 1e-9)
            members = np.flatnonzero((units > 0) & np.repeat(enough, np.diff(part_starts)))
            index = RowIndex(part, members, job, radius, part_starts)
            wanted = np.zeros(len(part), np.bool_)
            put(wanted, take(first, queries, job), np.ones(len(queries), np.bool_), job)
            # The index's order keeps neighbouring queries in the cache.
            ordered = index.rows[take(wanted, index.rows, job)]
            wanted[members] = False
            ordered = np.concatenate([ordered, np.flatnonzero(wanted)])
            cores = np.empty(len(part))
            put(
                cores,
                ordered,
                search(index, WeightUnits(take(units, index.rows, job), mass.need), ordered)[0],
                job,
            )
            put(found, asked, take(cores, take(first, queries, job), job), job)
    return found


def k_nearest(
    space: Space,
    k: int,
    job: Job,
    *,
    starts: Ints | None = None,
    radius: float = math.inf,
    rows: Ints | None = None,
) -> tuple[IntMatrix, Matrix]:
    """For `rows` (default: all), the k nearest rows and their distances, nearest first, ties to the first row.

    A row is its own neighbour at distance 0. Lists that run short end in -1 and infinity.
    """
    count = len(space) if rows is None else len(rows)
    job.reserve(16 * count * k, "the nearest neighbours")
    neighbours, distances = np.empty((count, k), np.int64), np.empty((count, k))
    for part, span, part_starts, asked, queries in _parts(space, starts, rows):
        with job.scope():
            job.reserve(56 * len(part), "the nearest neighbours")
            # No list can hold more than the first k copies of a row.
            first = first_copies(part, part_starts, job)
            order = stable_order(first, job)
            grouped, early = take(first, order, job), np.ones(len(part), np.bool_)
            early[order[k:][grouped[k:] == grouped[:-k]]] = False
            index = RowIndex(part, np.flatnonzero(early), job, radius, part_starts)
            step = max(1, _HEAP_ENTRIES // k)
            for start in range(0, len(queries), step):
                with job.scope():
                    some = slice(start, start + step)
                    _, near, gaps = search(
                        index, WeightUnits(np.empty(0, np.int64), k), queries[some], listed=True
                    )
                    neighbours[asked[some]] = np.where(near < 0, -1, near + span.start)
                    distances[asked[some]] = gaps
    return neighbours, distances


def mass_of_copies(mass: WeightUnits, first: Ints, count: int = 0) -> WeightUnits:
    """Sum the mass of the rows under their `first` copies. A float8 holds these sums exactly until they saturate."""
    sums = np.bincount(first, mass.units if len(mass.units) else None, count)
    return WeightUnits(np.minimum(sums, mass.need).astype(np.int64), mass.need)


def _parts(
    space: Space, starts: Ints | None, rows: Ints | None
) -> Iterator[tuple[Space, slice, Ints, Ints, Ints]]:
    """What one index covers: its space, rows and partitions, and its queries' numbers and rows."""
    starts = np.array([0, len(space)]) if starts is None else starts
    rows = np.arange(len(space)) if rows is None else rows
    if len(rows) and (len(starts) == 2 or not is_wide(space)):
        yield space, slice(0, len(space)), starts, np.arange(len(rows)), rows
        return
    order = np.argsort(rows)
    cuts = np.searchsorted(rows[order], starts)
    for partition in np.flatnonzero(np.diff(cuts)):
        span, asked = slice(*starts[partition : partition + 2]), order[cuts[partition] : cuts[partition + 1]]
        part = space.select(span)
        yield part, span, np.array([0, len(part)]), asked, rows[asked] - span.start


class _Search(NamedTuple):
    spec: DistanceSpec
    radius: float
    coords: Matrix
    queries: Ints
    # By place.
    mass: WeightUnits
    rows: Ints
    # Heaps with the farthest row on top: one for each query if they are `listed`, else for each piece of work.
    gaps: Matrix
    places: IntMatrix
    listed: bool
    grain: int
    found: Floats


def search(
    index: RowIndex, mass: WeightUnits, queries: Ints, *, listed: bool = False, others: Space | None = None
) -> tuple[Floats, IntMatrix, Matrix]:
    """The core distance of any rows of the space among the index's members, whose `mass` is given by place.

    If `listed`, members count once each, and the lists of `k_nearest` follow. Given `others`, the queries are rows
    of that space instead, and search the first partition.
    """
    job, found = index.job, np.empty(len(queries))
    starts = index.starts if others is None else index.starts[:1]
    if index.tree is None:
        source = index.estimator.rows if others is None else wide_rows(others, job)
        # Each piece of work lays out a query and a member here, two rows at a time.
        coords = np.empty((2 * _BLOCK_QUERIES // _WIDE_GRAIN, index.space.width))
    else:
        coords = index.coords if others is None else others.coords(job)
    capacity = 1 + (mass.need if listed else _most_rows_needed(mass, len(index.rows)))
    grain = _WIDE_GRAIN if index.tree is None else max(1, min(2048, len(queries) // 64))
    heaps = len(queries) if listed else max(job.threads, min(_HEAP_ENTRIES // 8 // capacity, 1024))
    step = heaps * grain
    if index.tree is None:
        step = min(step, _BLOCK_QUERIES, max(1, job.budget.free // (16 * len(index.rows) + 1)))
    with job.reserve(heaps * capacity * 16 * (1 + listed), "the nearest neighbours") as memory:
        gaps, places = np.empty((heaps, capacity)), np.empty((heaps, capacity), np.int64)
        if index.tree is None:
            memory.grow(4 * step * len(index.rows))
            estimates = np.empty((min(step, len(queries)), len(index.rows)), np.float32)
        for start in range(0, len(queries), max(step, 1)):
            part, own = slice(start, start + step), slice(start * listed, None)
            some = queries[part]
            state = _Search(
                *(index.spec, index.radius, coords, some, mass, index.rows),
                *(gaps[own], places[own], listed, grain, found[part]),
            )
            if index.tree is not None:
                roots = np.searchsorted(starts, some, "right") - 1
                job.split(_search_tree, len(some), grain, state, index.tree, roots)
            else:
                estimator = index.estimator
                estimator.estimate(estimator.offsets(source, some), index.rows, estimates)
                rows = (source, estimator.rows, estimator.bounds(source, some), index.bounds)
                job.split(
                    _search_block,
                    len(some),
                    grain,
                    state,
                    *rows,
                    estimates,
                    outer_proxy(estimator.spec, index.radius),
                )
    return found, places[:, :-1], gaps[:, :-1]


def _most_rows_needed(mass: WeightUnits, count: int) -> int:
    if len(mass.units) == 0:
        return min(mass.need, count)
    return min(-(-mass.need // int(mass.units.min(where=mass.units > 0, initial=mass.need))), count)


@inline
def _farther(search: _Search, gap: float, place: int, other_gap: float, other: int) -> bool:
    if gap != other_gap:
        return gap > other_gap
    return bool(search.rows[place] > search.rows[other])


@inline
def _units(mass: WeightUnits, place: int) -> int:
    return int(mass.units[unsigned(place)]) if len(mass.units) else 1


@inline
def _replace_top(search: _Search, gaps: Floats, places: Ints, size: int, gap: float, place: int) -> None:
    slot = 0
    while 2 * slot + 1 < size:
        child = unsigned(2 * slot + 1)
        other = unsigned(min(child + 1, size - 1))
        if gaps[other] == gaps[child]:
            child = other if search.rows[places[other]] > search.rows[places[child]] else child
        else:
            child = unsigned(child + (gaps[other] > gaps[child]))
        if not _farther(search, gaps[child], places[child], gap, place):
            break
        gaps[slot], places[slot] = gaps[child], places[child]
        slot = child
    gaps[slot], places[slot] = gap, place


@inline
def _offer(
    search: _Search, gaps: Floats, places: Ints, size: int, total: int, gap: float, place: int
) -> tuple[int, int]:
    """Keep the fewest nearest rows that have the mass. Returns the heap's new size and mass."""
    mass, units = search.mass, _units(search.mass, place)
    if units == 0 or (total >= mass.need and _farther(search, gap, place, gaps[0], places[0])):
        return size, total
    total += units
    if total - units >= mass.need and total - _units(mass, places[0]) >= mass.need:
        total -= _units(mass, places[0])
        _replace_top(search, gaps, places, size, gap, place)
    else:
        slot = unsigned(size)
        while slot and _farther(search, gap, place, gaps[(slot - 1) >> 1], places[(slot - 1) >> 1]):
            gaps[slot], places[slot] = gaps[(slot - 1) >> 1], places[(slot - 1) >> 1]
            slot = unsigned((slot - 1) >> 1)
        gaps[slot], places[slot] = gap, place
        size += 1
    while total - _units(mass, places[0]) >= mass.need:
        total -= _units(mass, places[0])
        size -= 1
        _replace_top(search, gaps, places, size, gaps[size], places[size])
    return size, total


@inline
def _finish(search: _Search, query: int, gaps: Floats, places: Ints, size: int, total: int) -> None:
    search.found[query] = gaps[0] if total >= search.mass.need else math.inf
    if search.listed:
        for slot in range(len(gaps) - 1, -1, -1):
            gap, row = math.inf, -1
            if slot < size:
                gap, row = gaps[0], search.rows[places[0]]
                _replace_top(search, gaps, places, slot, gaps[slot], places[slot])
            gaps[slot], places[slot] = gap, row


@kernel
def _search_tree(stop: Stop, start: int, end: int, search: _Search, tree: KDTree, roots: Ints) -> None:
    spec, coords = search.spec, search.coords
    waiting, nearness = stack_ints(MAX_DEPTH), stack_floats(MAX_DEPTH)
    for query in range(start, end):
        heap = query if search.listed else start // search.grain
        gaps, places, row = search.gaps[heap], search.places[heap], search.queries[query]
        size, total, bound = 0, 0, min(outer_proxy(spec, search.radius), LARGEST)
        waiting[0], nearness[0], count = roots[query], 0.0, 1
        while count:
            count -= 1
            if nearness[count] > bound:
                continue
            node = unsigned(waiting[count])
            left = tree.left[node]
            if left >= 0:
                to_left = near_proxy(spec, coords, coords, row, tree.low, tree.high, left)
                to_right = near_proxy(spec, coords, coords, row, tree.low, tree.high, left + 1)
                waiting[count], waiting[count + 1] = left + (to_left <= to_right), left + (to_left > to_right)
                nearness[count], nearness[count + 1] = max(to_left, to_right), min(to_left, to_right)
                count += 2
                continue
            if stopped(stop):
                return
            for place in range(tree.start[node], tree.end[node]):
                known = proxy(spec, coords, row, tree.coords, place)
                if known <= bound:
                    gap = distance_from_proxy(spec, known, coords, row, tree.coords, place)
                    if gap <= search.radius:
                        size, total = _offer(search, gaps, places, size, total, gap, place)
                        if total >= search.mass.need:
                            bound = min(outer_proxy(spec, gaps[0]), LARGEST)
            if total >= search.mass.need and gaps[0] == 0 and not search.listed:
                break
        _finish(search, query, gaps, places, size, total)


@kernel
def _search_block(
    stop: Stop,
    start: int,
    end: int,
    search: _Search,
    asking: WideRows,
    stored: WideRows,
    own: Bounds,
    members: Bounds,
    estimates: Matrix32,
    reach: float,
) -> None:
    """A first round on upper bounds finds a radius that suffices; the second measures what may lie within it."""
    spec, coords, slot = search.spec, search.coords, 2 * (start // search.grain)
    for query in range(start, end):
        heap = query if search.listed else start // search.grain
        gaps, places, row = search.gaps[heap], search.places[heap], search.queries[query]
        lay_out_row(spec, asking, row, coords, slot)
        size, total, bound, base, line = 0, 0, reach, own.base[query], estimates[query]
        for exact in range(2):
            size, total = 0, 0
            for place in range(len(line)):
                least = line[place] + members.base[place] + base
                if least > bound:
                    continue
                if stopped(stop):
                    return
                other = search.rows[place]
                if exact:
                    gap = distance_to_row(spec, coords, slot, stored, other)
                    if gap > search.radius:
                        continue
                else:
                    gap = least + own.slack[query] + members.slack[place]
                    if len(stored.times) and abs(asking.times[row] - stored.times[other]) > spec.time_eps:
                        continue
                size, total = _offer(search, gaps, places, size, total, gap, place)
                if total >= search.mass.need and not exact:
                    bound = min(bound, gaps[0])
        _finish(search, query, gaps, places, size, total)
