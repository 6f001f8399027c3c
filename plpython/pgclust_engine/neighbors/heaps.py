"""The nearest rows that a search has found so far, in a heap with the farthest on top. Ties go to the first row."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Matrix
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import inline, kernel
from pgclust_engine.neighbors.density import WeightUnits
from pgclust_engine.runtime.job import Job

_SHARED_ENTRIES = 1 << 18


class Heaps(NamedTuple):
    """One heap for each query if the neighbours are `listed`. Otherwise each `grain` queries use one in turn."""

    # By position in the index.
    weights: WeightUnits
    rows: Ints
    # By heap. Once a listed search has finished, they hold its rows, nearest first.
    distances: Matrix
    positions: IntMatrix
    listed: bool
    grain: int
    # By query: the core distance.
    found: Floats


def new_heaps(weights: WeightUnits, rows: Ints, queries: int, listed: bool, grain: int, job: Job) -> Heaps:
    """Reserve and allocate the heaps for a number of queries."""
    capacity = 1 + (weights.need if listed else _most_rows_needed(weights, len(rows)))
    shape = (queries if listed else max(job.threads, min(_SHARED_ENTRIES // capacity, 1024)), capacity)
    job.reserve(math.prod(shape) * 16 * (1 + listed), "the nearest neighbours")
    return Heaps(weights, rows, np.empty(shape), np.empty(shape, np.int64), listed, grain, np.empty(queries))


def in_turns(heaps: Heaps, most: int = 2**62) -> Iterator[tuple[slice, Heaps]]:
    """Yield as many queries as there are heaps for, at `most`, and the heaps that they use."""
    step = max(min(len(heaps.distances) * heaps.grain, most), 1)
    for start in range(0, len(heaps.found), step):
        part, own = slice(start, start + step), slice(start * heaps.listed, None)
        distances, positions = heaps.distances[own], heaps.positions[own]
        yield part, heaps._replace(distances=distances, positions=positions, found=heaps.found[part])


def _most_rows_needed(weights: WeightUnits, count: int) -> int:
    if len(weights.units) == 0:
        return min(weights.need, count)
    lightest = int(weights.units.min(where=weights.units > 0, initial=weights.need))
    return min(-(-weights.need // lightest), count)


@inline
def _farther(heaps: Heaps, distance: float, position: int, other_distance: float, other: int) -> bool:
    if distance != other_distance:
        return distance > other_distance
    return bool(heaps.rows[position] > heaps.rows[other])


@inline
def _units(weights: WeightUnits, position: int) -> int:
    return int(weights.units[unsigned(position)]) if len(weights.units) else 1


@inline
def _replace_top(
    heaps: Heaps, distances: Floats, positions: Ints, size: int, distance: float, position: int
) -> None:
    slot = 0
    while 2 * slot + 1 < size:
        child = unsigned(2 * slot + 1)
        other = unsigned(min(child + 1, size - 1))
        if distances[other] == distances[child]:
            child = other if heaps.rows[positions[other]] > heaps.rows[positions[child]] else child
        else:
            child = unsigned(child + (distances[other] > distances[child]))
        if not _farther(heaps, distances[child], positions[child], distance, position):
            break
        distances[slot], positions[slot] = distances[child], positions[child]
        slot = child
    distances[slot], positions[slot] = distance, position


@inline
def offer(
    heaps: Heaps, distances: Floats, positions: Ints, size: int, total: int, distance: float, position: int
) -> tuple[int, int]:
    """Keep the fewest nearest rows that have the weight. Returns the heap's new size and weight."""
    weights, units = heaps.weights, _units(heaps.weights, position)
    if units == 0 or (
        total >= weights.need and _farther(heaps, distance, position, distances[0], positions[0])
    ):
        return size, total
    total += units
    if total - units >= weights.need and total - _units(weights, positions[0]) >= weights.need:
        total -= _units(weights, positions[0])
        _replace_top(heaps, distances, positions, size, distance, position)
    else:
        slot = unsigned(size)
        while slot and _farther(
            heaps, distance, position, distances[(slot - 1) >> 1], positions[(slot - 1) >> 1]
        ):
            distances[slot], positions[slot] = distances[(slot - 1) >> 1], positions[(slot - 1) >> 1]
            slot = unsigned((slot - 1) >> 1)
        distances[slot], positions[slot] = distance, position
        size += 1
    while total - _units(weights, positions[0]) >= weights.need:
        total -= _units(weights, positions[0])
        size -= 1
        _replace_top(heaps, distances, positions, size, distances[size], positions[size])
    return size, total


@inline
def finish(heaps: Heaps, query: int, distances: Floats, positions: Ints, size: int, total: int) -> None:
    """Record a query's core distance and, if the neighbours are listed, sort them."""
    heaps.found[query] = distances[0] if total >= heaps.weights.need else math.inf
    if heaps.listed:
        for slot in range(len(distances) - 1, -1, -1):
            distance, row = math.inf, -1
            if slot < size:
                distance, row = distances[0], heaps.rows[positions[0]]
                _replace_top(heaps, distances, positions, slot, distances[slot], positions[slot])
            distances[slot], positions[slot] = distance, row


@kernel
def offer_pairs(
    heaps: Heaps, queries: Ints, positions: Ints, distances: Floats, sizes: Ints, totals: Ints
) -> None:
    """Offer each pair to its query's own heap, whose size and weight are kept in `sizes` and `totals`."""
    for pair, query in enumerate(queries):
        own_distances, own_positions = heaps.distances[query], heaps.positions[query]
        size, total, distance, position = sizes[query], totals[query], distances[pair], positions[pair]
        size, total = offer(heaps, own_distances, own_positions, size, total, distance, position)
        sizes[query], totals[query] = size, total


@kernel
def finish_all(heaps: Heaps, sizes: Ints, totals: Ints) -> None:
    """Finish the heaps that `offer_pairs` has filled."""
    for query in range(len(sizes)):
        finish(heaps, query, heaps.distances[query], heaps.positions[query], sizes[query], totals[query])
