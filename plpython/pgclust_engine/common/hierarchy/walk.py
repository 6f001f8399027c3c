"""The walk that OPTICS shares with Prim's algorithm: always visit the row that is reached at the least distance.

Ties go to the first row. How a visited row finds the rows that it reaches is up to the kernels that use this.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.common.hierarchy.reachability import ReachabilityGraph
from pgclust_engine.kernels.arrays import Floats, Ints, Stop
from pgclust_engine.kernels.indexed_heap import BYTES_PER_ITEM, Heap, lower, new_heap, pop
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.runtime.job import Job

# The reachability of a position whose rows are all visited, which nothing can improve.
DONE = -1.0


class Ordering(NamedTuple):
    """The rows in the order of their visits. Its arrays are by step."""

    rows: Ints
    # Infinite where the walk starts anew.
    reachability: Floats
    # The earliest step that reached the row at this distance, or -1.
    predecessor: Ints


class Walk(NamedTuple):
    """The state of a walk."""

    ordering: Ordering
    # The steps taken, and the first row that may be unvisited.
    progress: Ints
    seeds: Heap
    # By row.
    positions: Ints
    next_copy: Ints
    # By position.
    cores: Floats
    next_row: Ints
    first_step: Ints
    reachability: Floats
    reached_from: Ints


def new_walk(graph: ReachabilityGraph, job: Job, spare_items: int = 0) -> Walk:
    """Start a walk. Its seeds are positions, and a kernel may queue `spare_items` of its own, numbered after them."""
    rows, positions = len(graph.positions), len(graph.rows)
    job.reserve(32 * (rows + positions) + BYTES_PER_ITEM * (positions + spare_items), "the order of the rows")
    next_copy, next_row = np.empty(rows, np.int64), np.full(positions, -1)
    job.run(_link_copies, graph.positions, next_copy, next_row)
    return Walk(
        Ordering(np.empty(rows, np.int64), np.empty(rows), np.empty(rows, np.int64)),
        np.zeros(2, np.int64),
        new_heap(positions + spare_items),
        graph.positions,
        next_copy,
        graph.cores,
        next_row,
        np.full(positions, -1),
        np.full(positions, math.inf),
        np.full(positions, -1),
    )


@kernel
def _link_copies(stop: Stop, positions: Ints, next_copy: Ints, next_row: Ints) -> None:
    for row in range(len(positions) - 1, -1, -1):
        next_copy[row], next_row[positions[row]] = next_row[positions[row]], row


@inline
def unfinished(walk: Walk) -> bool:
    """Whether any row is still unvisited."""
    return bool(walk.progress[0] < len(walk.positions))


@helper
def visit(walk: Walk) -> int:
    """Take one step, and return its position."""
    if walk.seeds.size[0]:
        position = pop(walk.seeds)
    else:
        while walk.next_row[walk.positions[walk.progress[1]]] != walk.progress[1]:
            walk.progress[1] += 1
        position = walk.positions[walk.progress[1]]
    step, row = walk.progress[0], walk.next_row[position]
    walk.progress[0] += 1
    walk.ordering.rows[step] = row
    walk.ordering.reachability[step] = walk.reachability[position]
    walk.ordering.predecessor[step] = walk.reached_from[position]
    walk.next_row[position] = walk.next_copy[row]
    if walk.first_step[position] < 0:
        walk.first_step[position] = step
    if walk.next_row[position] < 0:
        walk.reachability[position] = DONE
    elif walk.reachability[position] < math.inf:
        lower(walk.seeds, position, walk.reachability[position], walk.next_row[position])
    return position


@inline
def reaches_out(walk: Walk, position: int) -> bool:
    """Whether the position just visited may reach others. A later copy has nothing to add to the first."""
    return bool(walk.first_step[position] == walk.progress[0] - 1 and walk.cores[position] < math.inf)


@inline
def offer(walk: Walk, source: int, position: int, reachability: float) -> None:
    """Reach a position from `source`, if that lowers its reachability or ties with it at an earlier step."""
    if reachability < walk.reachability[position]:
        walk.reachability[position], walk.reached_from[position] = reachability, walk.first_step[source]
        lower(walk.seeds, position, reachability, walk.next_row[position])
    elif reachability == walk.reachability[position]:
        walk.reached_from[position] = min(walk.reached_from[position], walk.first_step[source])
