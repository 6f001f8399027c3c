"""Growing clusters for as long as their nearest-neighbour distances look uniform.

Distances are held as *volumes*, of the ball that they span. Among uniform rows, the volume up to the nearest
neighbour is exponentially distributed.
"""

import math
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, IntMatrix, Ints, Mask, Matrix, Stop
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, stopped
from pgclust_engine.kernels.jit import helper, inline, kernel
from pgclust_engine.runtime.job import Job

# The fewest rows for which each class of the test expects five.
LEAST_ROWS = 30
_CLASSES = 6
# The 99.9% point of chi-squared with 4 degrees of freedom.
CRITICAL = 18.47
# In the plane, 62% of the rows are the nearest neighbour of their nearest neighbour, so their distance counts twice.
_INFLATION = 1.62
# A candidate's ball expects ln(n) rows, as in the paper, and these, without which small clusters fall apart.
_SPARE_ROWS = 2.0
FREE = -1


class Neighbours(NamedTuple):
    """Each distinct row's nearest others, nearest first."""

    rows: IntMatrix
    volumes: Matrix
    # The volume that each row has to itself, estimated from several neighbours.
    room: Floats
    dims: int
    # The room of a row if all were spread evenly over their box.
    even_room: float


class Regions(NamedTuple):
    """What grew from each seed, in the order of the seeds."""

    of_row: Ints
    sizes: Ints
    mean_room: Floats
    chi_squared: Floats
    retried: Ints


class _Lists(NamedTuple):
    members: Ints
    candidates: Ints
    # The seed whose cluster last had the row as a candidate, and the row's least volume to a member of it.
    asked_by: Ints
    link: Floats
    has_seeded: Mask


@inline
def _class_of(edges: Floats, volume: float) -> int:
    below = 0
    for edge in range(_CLASSES - 1):
        below += volume > edges[edge]
    return below


@helper
def _chi_squared(counts: Ints, edges: Floats, size: int, total: float) -> float:
    """Against the exponential distribution with the same mean. It is 0 unless long distances are too many."""
    statistic, beyond = 0.0, 1.0
    for number in range(_CLASSES):
        further = math.exp(-edges[number] * size / total) if number < _CLASSES - 1 else 0.0
        expected = max(size * (beyond - further), 1e-9)
        statistic += (counts[number] - expected) ** 2 / expected
        beyond = further
    # Mixed densities give too many very short distances as well as long ones. Lattices give too few.
    return statistic / _INFLATION if counts[0] > size * (1 - math.exp(-edges[0] * size / total)) else 0.0


@helper
def _classify(near: Neighbours, members: Ints, size: int, total: float, counts: Ints, edges: Floats) -> None:
    """Draw classes that are equally likely, and count the members in each."""
    for number in range(_CLASSES):
        counts[number] = 0
        edges[number] = -math.log(max(1 - (number + 1) / _CLASSES, 1e-9)) * total / size
    for position in range(size):
        counts[_class_of(edges, near.volumes[members[position], 0])] += 1


@helper
def _expand(stop: Stop, near: Neighbours, lists: _Lists, out: Regions, seed: int, label: int) -> int:
    """Grow a cluster from a row and its neighbours, and return its size."""
    counts, edges = stack_ints(_CLASSES), stack_floats(_CLASSES)
    members, queue, width = lists.members, lists.candidates, near.rows.shape[1]
    size, total, room = width + 1, 0.0, 0.0
    for position in range(size):
        row = near.rows[seed, position - 1] if position else seed
        members[position], out.of_row[row] = row, label
        total, room = total + near.volumes[row, 0], room + near.room[row]
    # Candidates before `failed` wait for another try, and those from `head` to `tail` for this one.
    asked, failed, head, tail, old, classified, retried, size_before = 0, 0, 0, 0, 0, 0, 0, 0
    # A line grows through one half of a ball only, and in a solid many balls stick out.
    statistic, widening = 0.0, 2.5 if near.dims == 1 else 1.0 if near.dims == 2 else 1.3
    while not stopped(stop):
        while asked < size:
            for rank in range(width):
                row, volume = near.rows[members[asked], rank], near.volumes[members[asked], rank]
                if out.of_row[row] != FREE:
                    continue
                if lists.asked_by[row] != seed:
                    lists.asked_by[row], lists.link[row], queue[tail] = seed, volume, row
                    tail += 1
                lists.link[row] = min(lists.link[row], volume)
            asked += 1
        if head == tail:
            if size == size_before:
                break
            failed, head, tail, old, size_before = 0, 0, failed, failed, size
            continue
        if 4 * size > 5 * classified:
            _classify(near, members, size, total, counts, edges)
            classified, statistic = size, _chi_squared(counts, edges, size, total)
        row = queue[head]
        head += 1
        if lists.link[row] <= widening * (math.log(max(size, LEAST_ROWS)) + _SPARE_ROWS) * room / size:
            volume = near.volumes[row, 0]
            counts[_class_of(edges, volume)] += 1
            with_row = _chi_squared(counts, edges, size + 1, total + volume)
            if size < LEAST_ROWS or with_row <= max(CRITICAL, statistic):
                members[size], out.of_row[row] = row, label
                size, total, room, statistic = size + 1, total + volume, room + near.room[row], with_row
                retried += head <= old
                continue
            counts[_class_of(edges, volume)] -= 1
        queue[failed] = row
        failed += 1
    out.mean_room[label], out.chi_squared[label], out.retried[label] = room / size, statistic, retried
    return int(size)


@kernel
def _grow_all(stop: Stop, near: Neighbours, order: Ints, lists: _Lists, out: Regions) -> int:
    found = 0
    for seed in order:
        if stopped(stop):
            break
        is_clear = out.of_row[seed] == FREE and not lists.has_seeded[seed]
        for rank in range(near.rows.shape[1] if is_clear else 0):
            is_clear &= out.of_row[near.rows[seed, rank]] == FREE
        if not is_clear:
            continue
        out.sizes[found] = _expand(stop, near, lists, out, seed, found)
        if out.sizes[found] >= LEAST_ROWS:
            found += 1
            continue
        for position in range(out.sizes[found]):
            out.of_row[lists.members[position]], lists.has_seeded[lists.members[position]] = FREE, True
    return found


def grow(near: Neighbours, order: Ints, job: Job) -> Regions:
    """Grow a region from each seed that is still free, in `order`."""
    count, most = len(order), len(order) // LEAST_ROWS + 1
    (sizes, retried), (mean_room, chi_squared) = np.empty((2, most), np.int64), np.empty((2, most))
    out = Regions(np.full(count, FREE), sizes, mean_room, chi_squared, retried)
    members, candidates = np.empty((2, count), np.int64)
    lists = _Lists(members, candidates, np.full(count, -1), np.empty(count), np.zeros(count, np.bool_))
    found = slice(job.run(_grow_all, near, order, lists, out))
    return Regions(out.of_row, sizes[found], mean_room[found], chi_squared[found], retried[found])
