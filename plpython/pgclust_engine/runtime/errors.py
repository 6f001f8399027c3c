"""Errors that reach the user as PostgreSQL errors, each with its SQLSTATE."""

from collections.abc import Iterable


class Error(Exception):
    """An error with a lower-case one-line message, facts in the detail, and advice in the hint."""

    sqlstate = "22000"

    def __init__(self, message: str, *, detail: str | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.hint = hint


class DatabaseError(Error):
    """An error that a database raised, such as a cancel."""

    def __init__(self, sqlstate: str, message: str, detail: str | None, hint: str | None) -> None:
        super().__init__(message, detail=detail, hint=hint)
        self.sqlstate = sqlstate


class UserError(Error):
    """An error that the engine found in a call's arguments or rows."""


class NotSupported(UserError):
    sqlstate = "0A000"


class OutOfRange(UserError):
    sqlstate = "22003"


class NullValue(UserError):
    sqlstate = "22004"


class InvalidParameter(UserError):
    sqlstate = "22023"


class RaggedArray(UserError):
    sqlstate = "2202E"


class RepeatedId(UserError):
    sqlstate = "23505"


class ReadOnly(UserError):
    sqlstate = "25006"


class SerializationFailure(UserError):
    sqlstate = "40001"


class NoPrivilege(UserError):
    sqlstate = "42501"


class BadSyntax(UserError):
    sqlstate = "42601"


class DuplicateColumn(UserError):
    sqlstate = "42701"


class AmbiguousColumn(UserError):
    sqlstate = "42702"


class UndefinedColumn(UserError):
    sqlstate = "42703"


class WrongType(UserError):
    sqlstate = "42804"


class WrongObjectType(UserError):
    sqlstate = "42809"


class UndefinedTable(UserError):
    sqlstate = "42P01"


class DuplicateTable(UserError):
    sqlstate = "42P07"


class AmbiguousTable(UserError):
    sqlstate = "42P09"


class BadFrame(UserError):
    sqlstate = "42P20"


class MemoryLimit(UserError):
    sqlstate = "53200"


class LimitExceeded(UserError):
    sqlstate = "54000"


class WrongState(UserError):
    sqlstate = "55000"


def unrecognized(what: str, value: object, choices: Iterable[str]) -> InvalidParameter:
    """Make the error for a value that is not among the choices."""
    listed = ", ".join(choices)
    hint = f"Use one of {listed}." if listed else f"This function takes no {what}."
    return InvalidParameter(f'unrecognized {what} "{value}"', hint=hint)
