"""The exceptions and warnings of the Python API. Any other error of a call on a database is psycopg's."""

from pgclust.deploy import SetupError


class NotInstalledError(SetupError):
    """The database has no pgclust extension."""


class FrameError(ValueError):
    """A call without a database was refused."""

    def __init__(self, message: str, sqlstate: str | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.sqlstate, self.hint = sqlstate, hint


class ServerWarning(UserWarning):
    """A WARNING during a call, such as for skipped rows."""


class ClientEngineWarning(UserWarning):
    """The database lacks the extension, so its rows are read into this process."""
