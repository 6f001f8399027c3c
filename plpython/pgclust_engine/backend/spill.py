"""Blocks of bytes in a cursor. PostgreSQL spills and sorts them as it does any rows, so temp_tablespaces and
temp_file_limit apply, the files go away on any error, and a read-only transaction or a standby will do.
"""

import struct
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress

import numpy as np

from pgclust_engine.backend import spi
from pgclust_engine.pipeline.tiles.records import Records
from pgclust_engine.runtime.job import Job

# A group, a place in it, and the order of arrival. Big-endian, so that bytes sort as the numbers do.
_KEY = struct.Struct(">QQQ")
_MIN_WORK_KB = 64
# A sort holds one block of each run that it merges.
_MAX_BLOCK_BYTES = 2**20

Block = tuple[int, int, bytes | memoryview]

_offered: list[Iterator[bytes]] = []


def offered_blocks() -> Iterator[bytes]:
    """For pgclust.blocks(): what the running call is handing over, if anything."""
    return _offered.pop() if _offered else iter(())


def addressed(group: int, place: int, rows: Records) -> Iterator[Block]:
    step = max(_MAX_BLOCK_BYTES // rows.itemsize, 1)
    for start in range(0, len(rows), step):
        yield group, place, rows[start : start + step].data.cast("B")


def received(spill: "Spill", group: int, place: int, dtype: np.dtype[np.void]) -> Iterator[Records]:
    return (np.frombuffer(block, dtype) for block in spill.read(group, place))


class Store:
    """Owns a call's cursors."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._cursors = ExitStack()
        # Up to four cursors are open at once.
        self._work_kb = max(job.budget.free // 32 // 1024, _MIN_WORK_KB)
        job.reserve(4 * self._work_kb * 1024, "sorting on disk")

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._cursors.close()

    def spill(self, blocks: Generator[Block, None, None], *, sort: bool) -> "Spill":
        """Take all blocks. Sorted by group and place, they can be read once; unsorted, any number of times."""
        errors: list[Exception] = []

        def encoded() -> Iterator[bytes]:
            try:
                for arrival, (group, place, payload) in enumerate(blocks):
                    yield b"".join((_KEY.pack(group, place, arrival), payload))
            except Exception as error:
                # An exception that crossed PL/Python would lose its message.
                errors.append(error)

        spill = Spill(spi.unique_name("blocks"), self._job)
        with closing(blocks), spi.local_setting("work_mem", f"{min(self._work_kb, 2**20)}kB"):
            spi.execute(
                "SELECT pgclust.open_blocks($1, $2)", spi.text(spill.name), spi.Value("boolean", sort)
            )
            self._cursors.callback(spill.close)
            _offered.append(encoded())
            try:
                spill.start()
            except Exception:
                # The failed statement took along any cursor that the blocks were reading, which cannot be closed.
                with suppress(ValueError):
                    blocks.close()
                # After a lost shard the statement fails as well, and says less.
                if not errors:
                    raise
            finally:
                _offered.clear()
        if errors:
            raise errors.pop()
        return spill


class Spill:
    def __init__(self, name: str, job: Job) -> None:
        self.name = name
        self._job = job
        self._next: Block | None = None
        self._open = True

    def start(self) -> None:
        """Go to the first block. The first time, this makes PostgreSQL take them all."""
        self._fetch()

    def _fetch(self, direction: str = "NEXT") -> None:
        self._job.check()
        stored = spi.volatile(lambda: spi.scalar(f"FETCH {direction} FROM {self.name}"))
        self._next = None
        if stored is not None:
            group, place, _ = _KEY.unpack_from(stored)
            self._next = group, place, memoryview(stored)[_KEY.size :]

    def read(self, group: int, place: int) -> Iterator[bytes | memoryview]:
        """The blocks at one place. Those before it are passed over."""
        while self._next is not None and self._next[:2] <= (group, place):
            found = self._next
            self._fetch()
            if found[:2] == (group, place):
                yield found[2]

    def replay(self) -> Iterator[Block]:
        """All blocks of an unsorted spill."""
        self._fetch("FIRST")
        return self.rest()

    def rest(self) -> Iterator[Block]:
        while (found := self._next) is not None:
            self._fetch()
            yield found

    def close(self) -> None:
        if self._open:
            self._open = False
            spi.execute("SELECT pgclust.close_cursor($1)", spi.text(self.name))
