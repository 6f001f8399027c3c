"""Temporary files in PostgreSQL's own folder. They have no name, so they vanish with the backend."""

import os
import tempfile

from pgclust_engine.runtime.errors import UserError

# A backend works in the data directory.
_FOLDER = "base/pgsql_tmp"


class _FileLimit(UserError):
    sqlstate = "53400"


class _NoSpace(UserError):
    sqlstate = "53100"


class ServerFile:
    """The session's `TemporaryFile`. It obeys `limit_kb`, the setting temp_file_limit, unless that is negative."""

    def __init__(self, in_memory: int, limit_kb: int) -> None:
        self._in_memory, self._limit_kb = in_memory, limit_kb
        self._file = tempfile.SpooledTemporaryFile(in_memory, dir=_FOLDER)  # noqa: SIM115

    def append(self, data: bytes) -> None:
        size = self._file.seek(0, os.SEEK_END) + len(data)
        if self._limit_kb >= 0 and size > max(self._in_memory, self._limit_kb * 1024):
            raise _FileLimit(f'temporary file size exceeds "temp_file_limit" ({self._limit_kb}kB)')
        try:
            if size > self._in_memory:
                os.makedirs(_FOLDER, 0o700, exist_ok=True)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise _NoSpace(f"could not write to a temporary file: {error.strerror}") from None

    def read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)

    def close(self) -> None:
        self._file.close()
