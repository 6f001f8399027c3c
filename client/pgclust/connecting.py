"""How pgclust opens a connection of its own."""

from typing import Any

import psycopg

Connection = psycopg.Connection[tuple[Any, ...]]

_DEFAULTS: dict[str, Any] = {
    "autocommit": True,
    "fallback_application_name": "pgclust",
    # A prepared statement would stay behind on a pooled connection.
    "prepare_threshold": None,
    # In a database's own encoding of SQL_ASCII, psycopg would return text as bytes.
    "client_encoding": "utf8",
}


def open_connection(dsn: str, **parameters: Any) -> Connection:
    """A connection in autocommit that leaves nothing in its session. `parameters` go to `psycopg.connect`."""
    return psycopg.connect(dsn, **_DEFAULTS | parameters)
