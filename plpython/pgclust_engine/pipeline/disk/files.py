"""Temporary files. They have no name, so they vanish with the process."""

import os
import tempfile

from pgclust_engine.runtime.errors import UserError


class _FileLimit(UserError):
    sqlstate = "53400"


class NoSpace(UserError):
    sqlstate = "53100"

    def __init__(self, cause: object) -> None:
        super().__init__(f"could not write to a temporary file: {cause}")


class SpooledFile:
    """A `TemporaryFile` in a folder, or in the system's. It obeys `limit_kb`, PostgreSQL's temp_file_limit."""

    def __init__(self, in_memory: int, folder: str | None = None, limit_kb: int = -1) -> None:
        self._in_memory, self._folder, self._limit_kb = in_memory, folder, limit_kb
        self._file = tempfile.SpooledTemporaryFile(in_memory, dir=folder)  # noqa: SIM115

    def append(self, data: bytes) -> None:
        size = self._file.seek(0, os.SEEK_END) + len(data)
        if self._limit_kb >= 0 and size > max(self._in_memory, self._limit_kb * 1024):
            raise _FileLimit(f'temporary file size exceeds "temp_file_limit" ({self._limit_kb}kB)')
        try:
            if self._folder and size > self._in_memory:
                os.makedirs(self._folder, 0o700, exist_ok=True)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise NoSpace(error.strerror) from None

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)

    def close(self) -> None:
        self._file.close()
