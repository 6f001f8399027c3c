"""A binary heap of numbered items whose keys can be lowered. Equal keys leave in the order of their ties."""

from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.kernels.intrinsics import unsigned
from pgclust_engine.kernels.jit import helper, inline

BYTES_PER_ITEM = 32


class Heap(NamedTuple):
    """The arrays of one heap."""

    # One element.
    size: Ints
    # By slot; slot 0 is the least.
    keys: Floats
    ties: Ints
    items: Ints
    # By item; -1 outside the heap.
    slots: Ints


def new_heap(count: int) -> Heap:
    """Make an empty heap for items 0 to `count` - 1."""
    ties, items = np.empty(count, np.int64), np.empty(count, np.int64)
    return Heap(np.zeros(1, np.int64), np.empty(count), ties, items, np.full(count, -1))


@inline
def _before(heap: Heap, slot: int, key: float, tie: int) -> bool:
    return bool((heap.keys[slot] < key) | ((heap.keys[slot] == key) & (heap.ties[slot] < tie)))


@inline
def _store(heap: Heap, slot: int, item: int, key: float, tie: int) -> None:
    heap.keys[slot], heap.ties[slot], heap.items[slot], heap.slots[unsigned(item)] = key, tie, item, slot


@helper
def lower(heap: Heap, item: int, key: float, tie: int) -> None:
    """Add an item, or give it a key that is no larger than before."""
    slot = heap.slots[item]
    if slot < 0:
        slot = heap.size[0]
        heap.size[0] += 1
    while slot:
        above = unsigned((slot - 1) >> 1)
        if _before(heap, above, key, tie):
            break
        _store(heap, slot, heap.items[above], heap.keys[above], heap.ties[above])
        slot = above
    _store(heap, slot, item, key, tie)


@helper
def pop(heap: Heap) -> int:
    """Remove and return the item with the least key."""
    least = heap.items[0]
    heap.size[0] -= 1
    last, slot = heap.size[0], 0
    item, key, tie = heap.items[last], heap.keys[last], heap.ties[last]
    while 2 * slot + 1 < last:
        child = unsigned(2 * slot + 1)
        child = unsigned(child + _before(heap, child + 1, heap.keys[child], heap.ties[child]))
        if child == last or not _before(heap, child, key, tie):
            break
        _store(heap, slot, heap.items[child], heap.keys[child], heap.ties[child])
        slot = child
    _store(heap, slot, item, key, tie)
    heap.slots[least] = -1
    return int(least)
