"""The nodes of a CF-tree as flat arrays, and the kernels that work on them.

An entry is a row: its weight, its sum of squared deviations, then its mean. Unlike the paper's raw sums, this form
keeps its digits far from the origin (Lang and Schubert's BETULA).
"""

import math
from typing import NamedTuple

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Matrix
from pgclust_engine.kernels.intrinsics import stack_floats, stack_ints, unsigned
from pgclust_engine.kernels.jit import helper, inline, kernel

WEIGHT, SQUARES, MEAN = range(3)
ROOT, HEIGHT, NODE_COUNT, ENTRY_COUNT = range(4)
MAX_BRANCHING = 256
_MAX_SLOTS = MAX_BRANCHING + 1
# Every inner node has two children or more.
_MAX_HEIGHT = 64


class Nodes(NamedTuple):
    """All nodes. Node i owns `slots` consecutive rows of `entries` and `children`, and uses `sizes[i]` of them."""

    entries: Matrix
    children: Ints  # -1 in a leaf
    sizes: Ints
    counters: Ints  # ROOT, HEIGHT (0 for a lone leaf), NODE_COUNT, ENTRY_COUNT
    branching: int
    slots: int


def slots_for(branching: int) -> int:
    """Count a node's slots: one spare to overflow into, and three at least, or a split would leave an only child."""
    return max(branching, 3) + 1


@inline
def _square(a: Matrix, i: int, b: Matrix, j: int) -> float:
    i, j, width = unsigned(i), unsigned(j), a.shape[1]
    if width == MEAN + 2:
        x, y = a[i, MEAN] - b[j, MEAN], a[i, MEAN + 1] - b[j, MEAN + 1]
        return float(x * x + y * y)
    return _long_square(a, i, b, j)


@helper
def _long_square(a: Matrix, i: int, b: Matrix, j: int) -> float:
    # Four sums, so that no addition waits for the one before.
    i, j, width = unsigned(i), unsigned(j), a.shape[1]
    p = q = r = s = 0.0
    fours = (width - MEAN) // 4
    for four in range(fours):
        at = unsigned(MEAN + 4 * four)
        p += (a[i, at] - b[j, at]) ** 2
        q += (a[i, at + 1] - b[j, at + 1]) ** 2
        r += (a[i, at + 2] - b[j, at + 2]) ** 2
        s += (a[i, at + 3] - b[j, at + 3]) ** 2
    for at in range(unsigned(MEAN + 4 * fours), width):
        p += (a[i, at] - b[j, at]) ** 2
    return (p + q) + (r + s)


@inline
def _joint_squares(a: Matrix, i: int, b: Matrix, j: int, square: float) -> float:
    """The squared deviations of two entries together, whose means are sqrt(square) apart."""
    share = b[j, WEIGHT] / (a[i, WEIGHT] + b[j, WEIGHT])
    return float(a[i, SQUARES] + b[j, SQUARES] + a[i, WEIGHT] * share * square)


@inline
def _absorb(a: Matrix, i: int, b: Matrix, j: int, square: float) -> None:
    i, j = unsigned(i), unsigned(j)
    a[i, SQUARES] = _joint_squares(a, i, b, j, square)
    a[i, WEIGHT] += b[j, WEIGHT]
    share = b[j, WEIGHT] / a[i, WEIGHT]
    for at in range(MEAN, a.shape[1]):
        a[i, at] += share * (b[j, at] - a[i, at])


@helper
def _copy(a: Matrix, i: int, b: Matrix, j: int) -> None:
    for at in range(a.shape[1]):
        a[i, at] = b[j, at]


@inline
def _new_entry(nodes: Nodes, node: int) -> int:
    nodes.sizes[node] += 1
    return int(node * nodes.slots + nodes.sizes[node] - 1)


@inline
def _new_node(nodes: Nodes) -> int:
    nodes.counters[NODE_COUNT] += 1
    return int(nodes.counters[NODE_COUNT] - 1)


@helper
def _summarize(nodes: Nodes, entry: int, node: int) -> None:
    """Make the entry at `entry` stand for a node."""
    entries, first = nodes.entries, node * nodes.slots
    nodes.children[entry] = node
    _copy(entries, entry, entries, first)
    for other in range(first + 1, first + nodes.sizes[node]):
        _absorb(entries, entry, entries, other, _long_square(entries, entry, entries, other))


@helper
def _split(nodes: Nodes, node: int) -> int:
    """The farthest two entries part, and the others follow the nearer one, but each side gets a third."""
    entries, first, size = nodes.entries, node * nodes.slots, nodes.sizes[node]
    stays, leaves, widest = first, first + 1, 0.0
    for a in range(first, first + size):
        for b in range(first, a):
            square = _long_square(entries, a, entries, b)
            if square > widest:
                stays, leaves, widest = b, a, square
    leaning, leaving = stack_floats(_MAX_SLOTS), 0
    for slot in range(size):
        entry = first + slot
        to_staying = _long_square(entries, entry, entries, stays)
        leaning[slot] = to_staying - _long_square(entries, entry, entries, leaves)
        leaving += leaning[slot] > 0
    least = max(size // 3, min(size // 2, 2))
    sibling = _new_node(nodes)
    for _ in range(min(max(leaving, least), size - least)):
        last = nodes.sizes[node] - 1
        keenest = last
        for slot in range(last):
            if leaning[slot] > leaning[keenest]:
                keenest = slot
        moves = (_new_entry(nodes, sibling), first + keenest), (first + keenest, first + last)
        for target, source in moves:
            _copy(entries, target, entries, source)
            nodes.children[target] = nodes.children[source]
        leaning[keenest], nodes.sizes[node] = leaning[last], last
    return sibling


@helper
def _split_upwards(nodes: Nodes, node: int, path: Ints) -> None:
    """`node` is a leaf that has overflowed, and `path` holds the entries that lead to it."""
    level = nodes.counters[HEIGHT]
    while True:
        sibling = _split(nodes, node)
        if level == 0:
            nodes.counters[ROOT] = _new_node(nodes)
            nodes.counters[HEIGHT] += 1
            entry = _new_entry(nodes, nodes.counters[ROOT])
        else:
            entry = path[level - 1]
        _summarize(nodes, entry, node)
        node, level = entry // nodes.slots, level - 1
        _summarize(nodes, _new_entry(nodes, node), sibling)
        if nodes.sizes[node] < nodes.slots:
            return


@kernel
def insert(nodes: Nodes, items: Matrix, start: int, limit: float, room: int, refused: Mask) -> int:
    """Insert entries from `start` on, and return where it stopped: out of nodes, or with over `room` entries.

    `limit` is the squared threshold. If `refused` is not empty, it marks the items that no entry absorbs, and those
    are left out.
    """
    entries, counters = nodes.entries, nodes.counters
    path, squares = stack_ints(_MAX_HEIGHT), stack_floats(_MAX_HEIGHT)
    for position in range(start, len(items)):
        item, height = unsigned(position), unsigned(counters[HEIGHT])
        if counters[ENTRY_COUNT] > room or counters[NODE_COUNT] + height + 2 > len(nodes.sizes):
            return item
        node = below = counters[ROOT]
        nearest, least = 0, math.inf
        for level in range(height + 1):
            node = unsigned(below)
            first = node * nodes.slots
            nearest, least = first, math.inf
            for entry in range(first, first + nodes.sizes[node]):
                square = _square(entries, entry, items, item)
                nearest = entry if square < least else nearest
                least = square if square < least else least
            nearest = unsigned(nearest)
            path[level], squares[level], below = nearest, least, nodes.children[nearest]
        fits = nodes.sizes[node] > 0 and _joint_squares(entries, nearest, items, item, least) <= limit * (
            entries[nearest, WEIGHT] + items[item, WEIGHT]
        )
        if not fits and len(refused):
            refused[item] = True
            continue
        for level in range(height + fits):
            _absorb(entries, path[level], items, item, squares[level])
        if not fits:
            _copy(entries, _new_entry(nodes, node), items, item)
            counters[ENTRY_COUNT] += 1
            if nodes.sizes[node] > nodes.branching:
                _split_upwards(nodes, node, path)
    return len(items)


@kernel
def joining_limits(nodes: Nodes, chosen: Ints, limits: Floats) -> None:
    """For each of these entries, the least squared threshold at which another of its leaf would absorb it."""
    entries = nodes.entries
    for number in range(len(chosen)):
        entry, least = chosen[number], math.inf
        node = entry // nodes.slots
        for other in range(node * nodes.slots, node * nodes.slots + nodes.sizes[node]):
            if other != entry:
                square = _long_square(entries, entry, entries, other)
                joint = _joint_squares(entries, entry, entries, other, square)
                least = min(least, joint / (entries[entry, WEIGHT] + entries[other, WEIGHT]))
        limits[number] = least
