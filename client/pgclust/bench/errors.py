"""The exceptions that end a case."""

from pgclust.deploy import SetupError


class Skip(Exception):
    """The case cannot run here; the message says what it needs."""


class BenchError(SetupError):
    """The run was asked for in a way that cannot work."""
