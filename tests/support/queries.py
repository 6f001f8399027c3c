"""Small tools for the SQL tests."""

import signal
import threading
from contextlib import contextmanager

import psycopg
import pytest
from psycopg import sql as compose

METHODS = ("auto", "gist", "scan", "grid", "kdtree")


def call(function, *positional, **named):
    arguments = [compose.Literal(value) for value in positional]
    arguments += [
        compose.SQL("{} => {}").format(compose.Identifier(name), value) for name, value in named.items()
    ]
    return compose.SQL("{}({})").format(compose.SQL(function), compose.SQL(", ").join(arguments))


def labels(connection, *positional, function="dbscan", **named):
    """(cluster, kind) for each row, in the order of the ids, or of the keys as text."""
    query = compose.SQL('SELECT cluster, kind FROM {} ORDER BY id, key COLLATE "C"')
    return connection.execute(query.format(call(function, *positional, **named))).fetchall()


def counts(connection, *positional, **named):
    """Clusters, core rows and noise rows."""
    query = compose.SQL(
        "SELECT count(DISTINCT cluster), count(*) FILTER (WHERE kind = 'core'), "
        "count(*) FILTER (WHERE kind = 'noise') FROM {}"
    )
    return connection.execute(query.format(call("dbscan", *positional, **named))).fetchone()


def fill(connection, table, columns, rows):
    connection.execute(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns})")
    with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def fill_points(connection, points, order=None, table="t"):
    """Columns id, x0, x1, ..., stored in the given order. Returns the features argument."""
    names = [f"x{axis}" for axis in range(len(points[0]))]
    rows = ((int(row), *map(float, points[row])) for row in (range(len(points)) if order is None else order))
    fill(connection, table, ", ".join(["id int", *(f"{name} float8" for name in names)]), rows)
    return ", ".join(names)


def live_objects(connection, *classes):
    """Counted among all of the backend's Python objects, so that one that is held anywhere shows."""
    connection.execute("""
        CREATE OR REPLACE FUNCTION pg_temp.live_objects(classes text[]) RETURNS integer LANGUAGE plpython3u AS $$
        import gc
        return sum(type(item).__name__ in classes for item in gc.get_objects())
        $$""")
    return connection.execute("SELECT pg_temp.live_objects(%s)", [list(classes)]).fetchone()[0]


@contextmanager
def messages(connection, level="notice"):
    """Collects (severity, message, hint) of what the server sends."""
    received = []

    def collect(diagnostic):
        received.append(
            (diagnostic.severity_nonlocalized, diagnostic.message_primary, diagnostic.message_hint)
        )

    connection.add_notice_handler(collect)
    connection.execute(f"SET client_min_messages = {level}")
    try:
        yield received
    finally:
        connection.remove_notice_handler(collect)
    connection.execute("RESET client_min_messages")


@contextmanager
def refused(connection, sqlstate, match):
    """Expects a clean error, after which the connection goes on."""
    with pytest.raises(psycopg.Error, match=match) as caught, connection.transaction():
        yield
    assert caught.value.sqlstate == sqlstate
    assert "Traceback" not in str(caught.value) + (caught.value.diag.context or "")


@contextmanager
def interrupted_after(seconds):
    """Expects the block to end with the Ctrl-C that it gets after so long."""
    timer = threading.Timer(seconds, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            yield
    finally:
        timer.cancel()
