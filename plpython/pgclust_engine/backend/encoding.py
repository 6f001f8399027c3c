"""Databases that are not in UTF8.

PL/Python converts values, but takes a statement's text and an error's message for UTF-8 whatever they are. So
`WHERE city = 'Köln'` would match nothing, and an error that quotes such a value would jump out of the interpreter.
Both therefore cross as the database's own bytes, which Python holds as lone surrogates.
"""

import codecs
from functools import cache
from typing import Any

import plpy


@cache
def _name() -> str:
    return str(plpy.execute("SELECT pg_catalog.getdatabaseencoding() AS name")[0]["name"])


def _convert(function: str, kind: str, value: str | bytes) -> Any:
    statement = f"SELECT pg_catalog.{function}($1, pg_catalog.getdatabaseencoding()) AS value"
    return plpy.prepare(statement, [f"pg_catalog.{kind}"]).execute([value])[0]["value"]


def allow_raw_bytes() -> Any:
    """Let such bytes through for one call of plpy. It names no error handler, so Python's default is swapped.

    Give the result to `restore` afterwards.
    """
    if _name() == "UTF8":
        return None
    strict = codecs.lookup_error("strict")
    codecs.register_error("strict", codecs.lookup_error("surrogateescape"))
    return strict


def restore(strict: Any) -> None:
    """Undo `allow_raw_bytes`."""
    if strict is not None:
        codecs.register_error("strict", strict)


def for_server(statement: str) -> str:
    """Convert a statement to the database's encoding."""
    if statement.isascii() or _name() == "UTF8":
        return statement
    return bytes(_convert("convert_to", "text", statement)).decode("ascii", "surrogateescape")


def from_server(message: str) -> str:
    """Convert an error's text from the database's encoding."""
    raw = message.encode(errors="surrogateescape")
    if raw.isascii() or _name() in ("UTF8", "SQL_ASCII"):
        return raw.decode(errors="replace")
    return str(_convert("convert_from", "bytea", raw))
