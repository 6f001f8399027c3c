"""A result that is kept until its call ends, in memory while it is small and else in a file without a name."""

import marshal
import os
import tempfile
from collections.abc import Iterable, Iterator

from pgclust_engine.backend import spi
from pgclust_engine.backend.output import Chunk
from pgclust_engine.runtime.errors import UserError
from pgclust_engine.runtime.job import Job

# PostgreSQL's own folder for temporary files. A backend works in the data directory.
_FOLDER = "base/pgsql_tmp"
_IN_MEMORY = 2**25


class _FileLimit(UserError):
    sqlstate = "53400"


class _NoSpace(UserError):
    sqlstate = "53100"


class Spool:
    def __init__(self, job: Job) -> None:
        self._in_memory = max(1, min(_IN_MEMORY, job.budget.free // 16))
        job.reserve(self._in_memory, "the result")
        self._limit = spi.scalar("SELECT setting::bigint FROM pg_settings WHERE name = 'temp_file_limit'")
        self._file = tempfile.SpooledTemporaryFile(self._in_memory, dir=_FOLDER)  # noqa: SIM115
        self._sizes: list[int] = []

    def extend(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            stored = marshal.dumps(tuple(chunk))
            size = self._file.tell() + len(stored)
            if self._limit >= 0 and size > max(self._in_memory, self._limit * 1024):
                raise _FileLimit(f'temporary file size exceeds "temp_file_limit" ({self._limit}kB)')
            try:
                if size > self._in_memory:
                    os.makedirs(_FOLDER, 0o700, exist_ok=True)
                self._sizes.append(self._file.write(stored))
                self._file.flush()
            except OSError as error:
                raise _NoSpace(f"could not write to a temporary file: {error.strerror}") from None

    def replay(self) -> Iterator[Chunk]:
        """The chunks, as often as needed until the spool is closed."""
        start = 0
        for size in self._sizes:
            self._file.seek(start)
            yield Chunk(*marshal.loads(self._file.read(size)))
            start += size

    def chunks(self) -> Iterator[Chunk]:
        with self._file:
            yield from self.replay()

    def close(self) -> None:
        self._file.close()
