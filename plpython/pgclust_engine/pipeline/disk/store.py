"""Where spilled rows wait: blocks of bytes, which a store keeps on disk and can sort by their address."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from typing import Protocol

import numpy as np

from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.rows import Layout, Rows, unpack

# An address, which is a group and a number within it, and the bytes.
Block = tuple[int, int, bytes | memoryview]


class Spill(ABC):
    """Blocks on disk, read from the first to the last."""

    _next: Block | None = None

    @abstractmethod
    def fetch(self, first: bool) -> Block | None:
        """Read the next block, or the first one again. None at the end."""

    @abstractmethod
    def close(self) -> None:
        """Free the disk."""

    def advance(self, first: bool = False) -> None:
        """Look at the next block. A store does so once before it returns a spill."""
        self._next = self.fetch(first)

    def read(self, group: int, number: int) -> Iterator[bytes | memoryview]:
        """Yield the bytes of a sorted spill's blocks at one address, and pass over those before it."""
        while self._next is not None and self._next[:2] <= (group, number):
            found = self._next
            self.advance()
            if found[:2] == (group, number):
                yield found[2]

    def rest(self) -> Iterator[Block]:
        """Yield the blocks that have not been read."""
        while (found := self._next) is not None:
            self.advance()
            yield found

    def replay(self) -> Iterator[Block]:
        """Yield all blocks of an unsorted spill."""
        self.advance(first=True)
        return self.rest()


class Store(Protocol):
    """A place on disk for one call's spills."""

    def spill(self, blocks: Generator[Block, None, None], *, sort: bool) -> Spill:
        """Take all blocks. Sorted by address, and else in the order given, they can be read only once."""


def as_blocks(group: int, number: int, rows: Rows) -> Iterator[Block]:
    """Pack rows into blocks with one address."""
    records = rows.pack()
    step = max(sizes.BLOCK_BYTES // records.itemsize, 1)
    for start in range(0, len(records), step):
        yield group, number, records[start : start + step].view(np.uint8).data


def as_rows(blocks: Iterable[bytes | memoryview], layout: Layout) -> Rows:
    """Unpack the bytes of blocks, all together."""
    return unpack(b"".join(blocks), layout)


def in_batches(blocks: Iterable[bytes | memoryview], layout: Layout, size: int) -> Iterator[Rows]:
    """Unpack the bytes of blocks into batches of exactly `size` rows, but for the last."""
    waiting: list[bytes | memoryview] = []
    length, step = 0, size * layout.itemsize
    for block in blocks:
        waiting.append(block)
        length += len(block)
        if length >= step:
            data, whole = memoryview(b"".join(waiting)), length - length % step
            waiting, length = [bytes(data[whole:])], length - whole
            yield from (unpack(data[start : start + step], layout) for start in range(0, whole, step))
    if length:
        yield as_rows(waiting, layout)
