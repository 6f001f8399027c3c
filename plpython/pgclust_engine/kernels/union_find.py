"""Disjoint sets that several threads may join at once. A set's root is its smallest element."""

from pgclust_engine.kernels.arrays import Ints, Stop
from pgclust_engine.kernels.intrinsics import compare_and_swap, shared_load
from pgclust_engine.kernels.jit import helper, inline, kernel


@inline
def find(parent: Ints, element: int) -> int:
    """Return the root of an element's set, and halve the path to it."""
    while True:
        above = shared_load(parent, element)
        if above == element:
            return element
        grandparent = shared_load(parent, above)
        if grandparent == above:
            return above
        # A race here only swaps one ancestor for another.
        parent[element] = grandparent
        element = grandparent


@helper
def union(parent: Ints, a: int, b: int) -> None:
    """Join the sets of two elements."""
    while True:
        a, b = find(parent, a), find(parent, b)
        if a == b or compare_and_swap(parent, max(a, b), max(a, b), min(a, b)):
            return


@kernel
def union_pairs(stop: Stop, start: int, end: int, parent: Ints, a: Ints, b: Ints) -> None:
    """Join the sets of each pair."""
    for pair in range(start, end):
        union(parent, a[pair], b[pair])


@kernel
def flatten(parent: Ints) -> None:
    """Point every element at its root."""
    for element in range(len(parent)):
        parent[element] = parent[parent[element]]
