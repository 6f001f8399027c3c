"""The session's `Store`: blocks of bytes in cursors.

PostgreSQL spills and sorts them as it does any rows. So temp_tablespaces and temp_file_limit apply, the files go away
on any error, and a read-only transaction or a standby will do.
"""

import struct
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress

from pgclust_engine.backend import spi
from pgclust_engine.database.session import Session, Value, text, unique_name
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.store import Block, Spill
from pgclust_engine.runtime.job import Job

# A block's address, and its order of arrival. Big-endian, so that bytes sort as the numbers do.
_KEY = struct.Struct(">QQQ")

_offered: list[Iterator[bytes]] = []


def offered_blocks() -> Iterator[bytes]:
    """Return, for pgclust.blocks(), the blocks that the running call is handing over, if any."""
    return _offered.pop() if _offered else iter(())


class CursorStore:
    """Owns the cursors of a call's spills."""

    def __init__(self, session: Session, job: Job) -> None:
        self._session, self._job = session, job
        self._cursors = ExitStack()
        self._work_kb = sizes.reserve_for_sorting(job) // 1024

    def close(self) -> None:
        self._cursors.close()

    def spill(self, blocks: Generator[Block, None, None], *, sort: bool) -> Spill:
        errors: list[Exception] = []

        def encoded() -> Iterator[bytes]:
            try:
                for arrival, (group, number, data) in enumerate(blocks):
                    yield b"".join((_KEY.pack(group, number, arrival), data))
            except Exception as error:
                # An exception that crossed PL/Python would lose its message.
                errors.append(error)

        name = unique_name("blocks")
        with closing(blocks), self._session.local_setting("work_mem", f"{self._work_kb}kB"):
            self._session.query("SELECT pgclust.open_blocks($1, $2)", text(name), Value("boolean", sort))
            spill = self._cursors.enter_context(closing(_CursorSpill(name, self._job)))
            _offered.append(encoded())
            try:
                # The first fetch makes PostgreSQL take all blocks.
                spill.advance()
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


class _CursorSpill(Spill):
    def __init__(self, name: str, job: Job) -> None:
        self._name, self._job = name, job
        self._is_open = True

    def fetch(self, first: bool) -> Block | None:
        self._job.check()
        rows = spi.volatile(lambda: spi.execute(f"FETCH {'FIRST' if first else 'NEXT'} FROM {self._name}"))
        if not rows:
            return None
        stored = rows[0]["block"]
        group, number, _ = _KEY.unpack_from(stored)
        return group, number, memoryview(stored)[_KEY.size :]

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            spi.close_cursor(self._name)
