"""Errors on their way from the server to the engine, and from the engine to the caller."""

import psycopg
from psycopg.pq import DiagnosticField as Part
from psycopg.pq.abc import PGresult

from pgclust_engine.database.session import explained
from pgclust_engine.runtime.errors import DatabaseError, Error

# These point into a statement that the caller has not written.
_POSITIONS = (Part.STATEMENT_POSITION, Part.INTERNAL_POSITION)
_CONNECTION_FAILURE = "08006"


class ServerError(DatabaseError):
    """A failed statement, with all the parts of the server's report."""

    def __init__(self, parts: dict[Part, str]) -> None:
        # libpq's own errors have no SQLSTATE.
        sqlstate, message = parts.get(Part.SQLSTATE, _CONNECTION_FAILURE), parts[Part.MESSAGE_PRIMARY]
        super().__init__(sqlstate, message, parts.get(Part.MESSAGE_DETAIL), parts.get(Part.MESSAGE_HINT))
        self.parts = parts


def server_error(result: PGresult, encoding: str) -> Error:
    """Make the error of a failed statement."""
    found = {part: result.error_field(part) for part in Part if part not in _POSITIONS}
    found[Part.MESSAGE_PRIMARY] = found[Part.MESSAGE_PRIMARY] or result.error_message.strip()
    return explained(
        ServerError({part: text.decode(encoding, "replace") for part, text in found.items() if text})
    )


def full_text(error: Error) -> str:
    """Write an error with its detail and hint, as libpq does."""
    more = {"DETAIL": error.detail, "HINT": error.hint}
    return "\n".join([error.message, *(f"{name}:  {text}" for name, text in more.items() if text)])


def as_psycopg_error(error: Error) -> psycopg.Error:
    """Make the exception that psycopg would raise if the server had reported the error."""
    parts: dict[Part, str | None] = {Part.SEVERITY: "ERROR", Part.SEVERITY_NONLOCALIZED: "ERROR"}
    parts |= error.parts if isinstance(error, ServerError) else {}
    parts |= {Part.SQLSTATE: error.sqlstate, Part.MESSAGE_PRIMARY: error.message}
    parts |= {Part.MESSAGE_DETAIL: error.detail, Part.MESSAGE_HINT: error.hint}
    try:
        kind = psycopg.errors.lookup(error.sqlstate)
    except KeyError:
        kind = psycopg.DatabaseError
    return kind(
        full_text(error), info={part: text.encode(errors="replace") for part, text in parts.items() if text}
    )
