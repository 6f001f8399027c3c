"""The walk that OPTICS shares with Prim's algorithm: always visit the row that is reached at the least distance.

Ties go to the first row. How a visited row finds the rows that it reaches is up to the kernels that use this.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.indexed_heap import BYTES_PER_ITEM, Heap, lower, new_heap, pop
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.neighbors.landscape import Landscape
from pgclust_engine.runtime.job import Job

# The reach of a place whose rows are all visited, which nothing can improve.
DONE = -1.0


class Ordering(NamedTuple):
    """By step."""

    rows: Ints
    # Infinite where the walk starts anew.
    reachability: Floats
    # The earliest step that reached the row at this distance, or -1.
    predecessor: Ints


class Walk(NamedTuple):
    ordering: Ordering
    # The steps taken, and the first row that may be unvisited.
    progress: Ints
    seeds: Heap
    # By row.
    places: Ints
    next_copy: Ints
    # By place.
    cores: Floats
    next_row: Ints
    first_step: Ints
    reach: Floats
    reached_from: Ints


def new_walk(landscape: Landscape, job: Job, spare_items: int = 0) -> Walk:
    """The seeds are places. A kernel may queue `spare_items` of its own, numbered after them."""
    rows, places = len(landscape.places), len(landscape.rows)
    job.reserve(32 * (rows + places) + BYTES_PER_ITEM * (places + spare_items), "the order of the rows")
    next_copy, next_row = np.empty(rows, np.int64), np.full(places, -1)
    job.run(_link_copies, landscape.places, next_copy, next_row)
    return Walk(
        Ordering(np.empty(rows, np.int64), np.empty(rows), np.empty(rows, np.int64)),
        np.zeros(2, np.int64),
        new_heap(places + spare_items),
        landscape.places,
        next_copy,
        landscape.cores,
        next_row,
        np.full(places, -1),
        np.full(places, math.inf),
        np.full(places, -1),
    )


@kernel
def _link_copies(stop: Stop, places: Ints, next_copy: Ints, next_row: Ints) -> None:
    for row in range(len(places) - 1, -1, -1):
        next_copy[row], next_row[places[row]] = next_row[places[row]], row


@inline
def unfinished(walk: Walk) -> bool:
    return bool(walk.progress[0] < len(walk.places))


@helper
def visit(walk: Walk) -> int:
    """Take one step, and return its place."""
    if walk.seeds.size[0]:
        place = pop(walk.seeds)
    else:
        while walk.next_row[walk.places[walk.progress[1]]] != walk.progress[1]:
            walk.progress[1] += 1
        place = walk.places[walk.progress[1]]
    step, row = walk.progress[0], walk.next_row[place]
    walk.progress[0] += 1
    walk.ordering.rows[step] = row
    walk.ordering.reachability[step] = walk.reach[place]
    walk.ordering.predecessor[step] = walk.reached_from[place]
    walk.next_row[place] = walk.next_copy[row]
    if walk.first_step[place] < 0:
        walk.first_step[place] = step
    if walk.next_row[place] < 0:
        walk.reach[place] = DONE
    elif walk.reach[place] < math.inf:
        lower(walk.seeds, place, walk.reach[place], walk.next_row[place])
    return place


@inline
def reaches_out(walk: Walk, place: int) -> bool:
    """Whether the place just visited may reach others. A later copy has nothing to add to the first."""
    return bool(walk.first_step[place] == walk.progress[0] - 1 and walk.cores[place] < math.inf)


@inline
def offer(walk: Walk, source: int, place: int, reach: float) -> None:
    if reach < walk.reach[place]:
        walk.reach[place], walk.reached_from[place] = reach, walk.first_step[source]
        lower(walk.seeds, place, reach, walk.next_row[place])
    elif reach == walk.reach[place]:
        walk.reached_from[place] = min(walk.reached_from[place], walk.first_step[source])
