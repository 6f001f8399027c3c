"""Space on this machine's disk, for what does not fit in memory."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from pgclust_engine.database.session import Session
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.disk.files import NoSpace, SpooledFile
from pgclust_engine.pipeline.disk.store import Block, Spill, Store
from pgclust_engine.pipeline.results import TemporaryFile
from pgclust_engine.runtime.job import Job


class LocalSession(Session):
    """A session whose temporary files are on this machine. Close it once the result has been read."""

    def __init__(self) -> None:
        self._files = ExitStack()

    def close(self) -> None:
        """Delete the temporary files."""
        self._files.close()

    def spill_store(self, job: Job) -> AbstractContextManager[Store]:
        return closing(_SqliteStore(job))

    def temporary_file(self, in_memory: int) -> TemporaryFile:
        return self._files.enter_context(closing(SpooledFile(in_memory)))


class _SqliteStore:
    def __init__(self, job: Job) -> None:
        self._job, self._spills = job, ExitStack()
        self._cache_kb = sizes.reserve_for_sorting(job) // 1024

    def spill(self, blocks: Generator[Block, None, None], *, sort: bool) -> Spill:
        spill = self._spills.enter_context(closing(_SqliteSpill(self._cache_kb, self._job)))
        with closing(blocks):
            spill.fill(blocks, sort)
        return spill

    def close(self) -> None:
        self._spills.close()


class _SqliteSpill(Spill):
    """Blocks in a database without a name, which SQLite keeps in a temporary file, and deletes."""

    def __init__(self, cache_kb: int, job: Job) -> None:
        self._job, self._database = job, sqlite3.connect("")
        self._database.executescript(f"""
            PRAGMA page_size = 16384; PRAGMA cache_size = -{cache_kb}; PRAGMA journal_mode = OFF;
            CREATE TABLE blocks (part, number, data);
            CREATE INDEX addresses ON blocks (part, number)""")

    def fill(self, blocks: Iterator[Block], sort: bool) -> None:
        with _reporting_a_full_disk():
            self._database.executemany(
                "INSERT INTO blocks VALUES (?, ?, ?)", ((int(a), int(b), data) for a, b, data in blocks)
            )
        self._query = f"SELECT * FROM blocks ORDER BY {'part, number, ' * sort}rowid"
        self.advance(first=True)

    def fetch(self, first: bool) -> Block | None:
        self._job.check()
        with _reporting_a_full_disk():
            if first:
                self._cursor = self._database.execute(self._query)
            block: Block | None = self._cursor.fetchone()
        return block

    def close(self) -> None:
        self._database.close()


@contextmanager
def _reporting_a_full_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise NoSpace(error) from None
