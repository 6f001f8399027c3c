"""Sorting and reordering that a cancel can interrupt, which NumPy's cannot."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.kernels.arrays import Floats, Ints, Mask, Stop, WordMatrix, Words
from pgclust_engine.kernels.intrinsics import stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import helper, kernel
from pgclust_engine.runtime.job import Job

Array = TypeVar("Array", bound=NDArray[Any])

_DIGIT_BITS = 11
_BUCKETS = 1 << _DIGIT_BITS
_STEP = 1 << 19
# NumPy's vectorized sort ends within a tenth of a second on this many keys.
_QUICK_SORT_ROWS = 1 << 21


@kernel
def _radix_pass(
    stop: Stop, keys: Ints, order: Ints, low: int, shift: int, new_keys: Ints, new_order: Ints
) -> None:
    slots = stack_ints(_BUCKETS)
    for bucket in range(_BUCKETS):
        slots[bucket] = 0
    for key in keys:
        slots[np.int64(np.uint64(key - low) >> np.uint64(shift)) & (_BUCKETS - 1)] += 1
    total = 0
    for bucket in range(_BUCKETS):
        total, slots[bucket] = total + slots[bucket], total
    for row in range(len(keys)):
        if row & 0xFFFF == 0 and stopped(stop):
            return
        bucket = int(np.int64(np.uint64(keys[row] - low) >> np.uint64(shift))) & (_BUCKETS - 1)
        new_keys[slots[bucket]] = keys[row]
        new_order[slots[bucket]] = order[row]
        slots[bucket] += 1


def stable_sort(keys: Ints, job: Job) -> tuple[Ints, Ints]:
    """The sorted keys and their rows. It overwrites `keys`, and needs 24 more bytes a row."""
    order = np.arange(len(keys))
    if len(keys) == 0:
        return keys, order
    low = int(keys.min())
    key_bits, row_bits = (int(keys.max()) - low).bit_length(), len(keys).bit_length()
    if len(keys) <= _QUICK_SORT_ROWS and key_bits + row_bits < 64:
        keys -= low
        keys <<= row_bits
        keys |= order
        keys.sort()
        np.bitwise_and(keys, (1 << row_bits) - 1, out=order)
        keys >>= row_bits
        keys += low
        return keys, order
    new_keys, new_order = np.empty_like(keys), np.empty_like(order)
    for shift in range(0, key_bits, _DIGIT_BITS):
        job.run(_radix_pass, keys, order, low, shift, new_keys, new_order)
        keys, order, new_keys, new_order = new_keys, new_order, keys, order
    return keys, order


def stable_order(values: NDArray[np.int64] | NDArray[np.float64], job: Job) -> Ints:
    """A stable `argsort`, for values without NaN. It needs 32 bytes a row."""
    if values.dtype == np.int64:
        return stable_sort(values.astype(np.int64), job)[1]
    # Floats order as their bits do, once the negative ones are reversed. Adding zero turns -0.0 into 0.0.
    bits = (values + 0.0).view(np.int64)
    bits ^= (bits >> 63) & np.int64(2**63 - 1)
    return stable_sort(bits, job)[1]


@helper
def merge_order(stop: Stop, values: Floats, order: Ints, spare: Ints) -> None:
    """`stable_order` for compiled code, by merging. It writes to the start of `order`."""
    count, width = len(values), 1
    for row in range(count):
        order[row] = row
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for slot in range(start, end):
                if stopped(stop):
                    return
                a, b = order[unsigned(min(left, middle - 1))], order[unsigned(min(right, end - 1))]
                from_right = (left == middle) | ((right < end) & (values[unsigned(b)] < values[unsigned(a)]))
                spare[unsigned(slot)] = b if from_right else a
                left, right = left + 1 - from_right, right + from_right
        for slot in range(count):
            order[slot] = spare[slot]
        width *= 2


def take(values: Array, rows: Ints, job: Job) -> Array:
    """`values[rows]`, in steps. The rows must be in range; -1 is the last."""
    if values.ndim == 1 and len(rows) <= _STEP:
        return cast(Array, values.take(rows, mode="wrap"))
    taken = np.empty_like(values, shape=(len(rows), *values.shape[1:]), order="C")
    step = max(1, _STEP // max(1, values[:1].size))

    def copy(start: int) -> None:
        np.take(values, rows[start : start + step], 0, taken[start : start + step], "wrap")

    if len(rows) <= step:
        copy(0)
    else:
        for _ in job.map(copy, range(0, len(rows), step)):
            pass
    return cast(Array, taken)


def put(target: NDArray[Any], rows: Ints, values: NDArray[Any], job: Job) -> None:
    """`target[rows] = values`, in steps."""
    for part in job.slices(len(rows)):
        target[rows[part]] = values[part]


@kernel
def _permute(stop: Stop, words: WordMatrix, order: Ints, moved: Mask, spare: Words) -> None:
    for first in range(len(order)):
        if moved[first]:
            continue
        for column in range(len(spare)):
            spare[column] = words[first, column]
        row = first
        while order[row] != first:
            if stopped(stop):
                return
            for column in range(len(spare)):
                words[row, column] = words[order[row], column]
            moved[row] = True
            row = order[row]
        for column in range(len(spare)):
            words[row, column] = spare[column]
        moved[row] = True


def take_in_place(matrix: Array, rows: Ints, job: Job) -> Array:
    """`matrix[rows]` for distinct rows, in the matrix's own memory unless a copy is cheap."""
    if matrix.nbytes <= job.budget.free // 2:
        return take(matrix, rows, job)
    left_out = np.ones(len(matrix), np.bool_)
    left_out[rows] = False
    order = np.concatenate([rows, np.flatnonzero(left_out)])
    words = matrix.view(np.uint32)
    job.run(_permute, words, order, np.zeros(len(matrix), np.bool_), np.empty(words.shape[1], np.uint32))
    return cast(Array, matrix[: len(rows)])
