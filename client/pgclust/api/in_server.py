"""Calling a function of the extension."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import psycopg

from pgclust.api.catalog import Function
from pgclust.api.connections import raw_cursor, recorded_notices
from pgclust.api.result import Answer, fetch_columns
from pgclust.api.values import without_none
from pgclust.local.preferences import Preferences

_SET = """SELECT pg_catalog.current_setting($1, true), pg_catalog.set_config($1, $2, true)"""


def call_in_server(
    connection: psycopg.Connection[Any],
    function: Function,
    arguments: Mapping[str, Any],
    preferences: Preferences,
) -> Answer:
    """Call a function, and read its result."""
    with within_limits(connection, preferences), raw_cursor(connection) as cursor:
        with recorded_notices(connection) as notices:
            # On Ctrl-C, psycopg cancels the statement on the server before it lets the interrupt through.
            cursor.execute(*function.statement(arguments), prepare=False, binary=True)
            if connection.pgconn.pipeline_status:
                # The statement is only queued. Leaving a nested pipeline waits for it.
                with connection.pipeline():
                    pass
        return Answer(fetch_columns(cursor), notices)


@contextmanager
def within_limits(connection: psycopg.Connection[Any], preferences: Preferences) -> Iterator[None]:
    """Set the limits that the caller has given, for the block alone."""
    limits = without_none(
        {"pgclust.max_memory": preferences.max_memory, "pgclust.threads": preferences.threads}
    )
    if not limits:
        yield
        return
    with (
        raw_cursor(connection) as cursor,
        connection.transaction() if connection.autocommit else nullcontext(),
    ):
        before = {
            name: cursor.execute(_SET, [name, str(value)], prepare=False).fetchall()[0][0]
            for name, value in limits.items()
        }
        yield
        for name, value in before.items():
            cursor.execute(_SET, [name, value or ""], prepare=False)
