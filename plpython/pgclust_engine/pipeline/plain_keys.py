"""Ranking plain keys in the engine, which is several times faster than having PostgreSQL sort the rows.

A key is plain if it is short, and printable ASCII that JSON does not escape. Such keys travel as lines of text. A
newline sorts before every character of theirs, so the lines sort as the keys do.
"""

import sys
from typing import NamedTuple

import numpy as np

from pgclust_engine.kernels.arrays import Bytes, IntMatrix, Ints, Stop
from pgclust_engine.kernels.intrinsics import stack_ints, stopped, unsigned
from pgclust_engine.kernels.jit import allocating_kernel, helper, inline, kernel
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.runtime.job import Job

MAX_KEY_BYTES = 64

_NEWLINE, _SPACE, _QUOTE, _COMMA, _DASH, _OPEN, _BACKSLASH, _CLOSE, _TILDE = b'\n ",-[\\]~'
_CHARACTERS = 128
# So few lines are sorted by insertion.
_FEW = 16
_LIST_ROWS = 2**14
# For each row: where its line starts and its number, a spare of each, its length, and a character.
_SORTING_BYTES = 34
_SHARED_RANGES, _MOST_RANGES = 8, _CHARACTERS * (MAX_KEY_BYTES + 1)
_UUID_LINE, _DIGITS = 37, np.frombuffer(b"0123456789abcdef", np.uint8)


class NotPlainError(Exception):
    """Some key is NULL, repeated or not plain, so PostgreSQL has to rank them."""


class _Lines(NamedTuple):
    """Lines that are being sorted: where each starts in the text, its row, and room for both and for a character."""

    text: Bytes
    starts: Ints
    rows: Ints
    spare: IntMatrix
    characters: Bytes


def uuid_lines(uuids: bytes | memoryview) -> Bytes:
    """Write UUIDs of 16 bytes each as PostgreSQL does, each on a line. Their text sorts as they do."""
    lines = np.empty(len(uuids) // 16 * _UUID_LINE, np.uint8)
    _write_uuids(np.frombuffer(uuids, np.uint8).copy(), lines)
    return lines


@kernel
def _write_uuids(uuids: Bytes, lines: Bytes) -> None:
    for row in range(len(uuids) // 16):
        at = unsigned(row * _UUID_LINE)
        for place in range(16):
            if place == 4 or place == 6 or place == 8 or place == 10:
                lines[at], at = _DASH, unsigned(at + 1)
            value = uuids[unsigned(16 * row + place)]
            lines[at], lines[at + 1], at = _DIGITS[value >> 4], _DIGITS[value & 15], unsigned(at + 2)
        lines[at] = _NEWLINE


class PlainKeys:
    """The keys of a source, in the order in which its rows are read."""

    def __init__(self, job: Job) -> None:
        self._job = job
        # Each batch's lines, and the length of each with its newline.
        self._texts: list[Bytes] = []
        self._lengths: list[Bytes] = [np.empty(0, np.uint8)]

    def append(self, text: Bytes, count: int) -> None:
        """Add the lines of `count` rows."""
        self._job.reserve(len(text) + count, "the keys")
        ends = np.flatnonzero(text < _SPACE)
        if len(ends) != count or ends[-1] != len(text) - 1 or (text[ends] != _NEWLINE).any():
            raise NotPlainError
        lengths = np.diff(ends, prepend=-1)
        if lengths.max() > MAX_KEY_BYTES + 1 or text.max() > _TILDE or _QUOTE in text or _BACKSLASH in text:
            raise NotPlainError
        self._texts.append(text)
        self._lengths.append(lengths.astype(np.uint8))

    def ranked(self) -> tuple[Ints, Keys]:
        """Return the rows in the order of their keys, and the keys in that order. The lines are let go."""
        job, lengths = self._job, np.concatenate(self._lengths)
        size, count = sum(map(len, self._texts)), len(lengths)
        with job.reserve(size + _SORTING_BYTES * count, "sorting the keys"), job.brief(count <= _LIST_ROWS):
            text, starts, rows = self._joined(size), np.empty(count, np.int64), np.empty(count, np.int64)
            lines = _Lines(text, starts, rows, np.empty((2, count), np.int64), np.empty(count, np.uint8))
            ranges = np.empty((_MOST_RANGES, 3), np.int64)
            waiting = job.run(_begin_sorting, lines, lengths, ranges)
            if waiting < 0 or not all(job.split(_finish_sorting, waiting, 1, lines, ranges)):
                raise NotPlainError
            del lines

            def listed(first: int) -> tuple[str, int]:
                some = slice(first, first + _LIST_ROWS)
                own = lengths[rows[some]]
                room = np.empty(int(own.sum()) + 3 * len(own) + MAX_KEY_BYTES + 1, np.uint8)
                return str(room[: _list_lines(text, starts[some], own, room)].data, "ascii"), len(own)

            keys, firsts = Keys(), range(0, count, _LIST_ROWS)
            _list_lines.load()
            for each in job.map(listed, firsts) if len(firsts) > 1 else map(listed, firsts):
                keys.append(*each)
        job.reserve(sum(map(sys.getsizeof, keys.lists)) - size - count, "the keys")
        return rows, keys

    def _joined(self, size: int) -> Bytes:
        """All lines, with room after them for `_list_lines` to read on."""
        text = np.empty(size + MAX_KEY_BYTES, np.uint8)
        while self._texts:
            lines = self._texts.pop()
            text[size - len(lines) : size] = lines
            size -= len(lines)
            self._job.check()
        return text


@inline
def _compare(text: Bytes, a: int, b: int) -> int:
    """Below, at or above zero, as the rest of the line at `a` is to that at `b`."""
    while text[unsigned(a)] == text[unsigned(b)] and text[unsigned(a)] != _NEWLINE:
        a, b = a + 1, b + 1
    return int(np.int64(text[unsigned(a)]) - np.int64(text[unsigned(b)]))


@inline
def _sort_few(text: Bytes, starts: Ints, rows: Ints, first: int, end: int, depth: int) -> bool:
    for at in range(first + 1, end):
        start, row, place = starts[at], rows[at], at
        while place > first:
            order = _compare(text, starts[place - 1] + depth, start + depth)
            if order == 0:
                return False
            if order < 0:
                break
            starts[place], rows[place] = starts[place - 1], rows[place - 1]
            place -= 1
        starts[place], rows[place] = start, row
    return True


@kernel
def _begin_sorting(stop: Stop, lines: _Lines, lengths: Bytes, ranges: IntMatrix) -> int:
    """Find where the lines start, and sort until there are enough ranges left to share among threads."""
    start = 0
    for row in range(len(lengths)):
        if row & 0xFFFF == 0 and stopped(stop):
            return -1
        lines.starts[row], lines.rows[row], start = start, row, start + lengths[row]
    ranges[0, 0], ranges[0, 1], ranges[0, 2] = 0, len(lengths), 0
    return _sort_ranges(stop, lines, ranges, _SHARED_RANGES)


@allocating_kernel
def _finish_sorting(stop: Stop, number: int, _: int, lines: _Lines, ranges: IntMatrix) -> bool:
    own = np.empty((_MOST_RANGES, 3), np.int64)
    own[0, 0], own[0, 1], own[0, 2] = ranges[number, 0], ranges[number, 1], ranges[number, 2]
    return _sort_ranges(stop, lines, own, _MOST_RANGES + 1) == 0


@helper
def _sort_ranges(stop: Stop, lines: _Lines, stack: IntMatrix, enough: int) -> int:
    """A radix sort from the first character, until no range waits, or `enough` do. Counts them; -1 for a repeat.

    `stack` starts with one range: its first line, its end, and the number of characters that its lines share.
    """
    text, starts, rows, spare, characters = lines
    slots, waiting = stack_ints(_CHARACTERS), 1
    while 0 < waiting < enough:
        waiting -= 1
        first, end, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        if end - first <= _FEW:
            if stopped(stop) or not _sort_few(text, starts, rows, first, end, depth):
                return -1
            continue
        for character in range(_CHARACTERS):
            slots[character] = 0
        for at in range(first, end):
            if at & 0xFFFF == 0 and stopped(stop):
                return -1
            characters[unsigned(at)] = text[unsigned(starts[unsigned(at)] + depth)]
        for at in range(first, end):
            slots[characters[unsigned(at)]] += 1
        if slots[_NEWLINE] > 1:
            return -1
        is_split, slot = slots[characters[first]] < end - first, first
        for character in range(_CHARACTERS):
            count, slots[character] = slots[character], slot
            if count > 1:
                stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = slot, slot + count, depth + 1
                waiting += 1
            slot += count
        for at in range(first, end if is_split else first):
            if at & 0xFFFF == 0 and stopped(stop):
                return -1
            slot = unsigned(slots[characters[unsigned(at)]])
            spare[0, slot], spare[1, slot] = starts[unsigned(at)], rows[unsigned(at)]
            slots[characters[unsigned(at)]] += 1
        for at in range(first, end if is_split else first):
            starts[unsigned(at)], rows[unsigned(at)] = spare[0, unsigned(at)], spare[1, unsigned(at)]
    return waiting


@kernel
def _list_lines(text: Bytes, starts: Ints, lengths: Bytes, listed: Bytes) -> int:
    """Write lines as a JSON list, and return its length."""
    # Loads that wait for nothing bring the lines into the processor's cache several times faster.
    for row in range(len(starts)):
        start = unsigned(starts[row])
        listed[row] = text[start] | text[start + MAX_KEY_BYTES - 1]
    listed[0], end = _OPEN, 1
    for row in range(len(starts)):
        listed[unsigned(end)] = _QUOTE
        # A copy of a fixed length takes a few instructions. What it writes too much is overwritten.
        source, target = text[unsigned(starts[row]) :], listed[unsigned(end + 1) :]
        for at in range(MAX_KEY_BYTES):
            target[at] = source[at]
        end = unsigned(end + lengths[row] + 3)
        listed[end - 3], listed[end - 2], listed[end - 1] = _QUOTE, _COMMA, _SPACE
    listed[end - 2] = _CLOSE
    return end - 1
