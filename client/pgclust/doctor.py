"""Checks a server through SQL alone, from the connection to one real call."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal

import psycopg

from pgclust.api import connect
from pgclust.connecting import OLDEST_POSTGRESQL, Connection
from pgclust.deploy.databases import Server, installed_version, value
from pgclust.deploy.installation import how_to_get
from pgclust.deploy.packages import NUMBA_SERIES
from pgclust.deploy.release import Release, version_key

_REPAIR = 'Run "pgclust upgrade" on the database host; it puts back what is missing or damaged.'
_TWO_PAIRS_AND_A_STRAY = "SELECT * FROM (VALUES (1, 0), (2, 1), (3, 10), (4, 11), (5, 50)) AS t (id, x)"


@dataclass(frozen=True)
class Check:
    """The result of one check. A warning costs speed or is out of date; a failure puts queries in doubt."""

    state: Literal["ok", "warning", "FAILED"]
    subject: str
    fact: str
    fix: str = ""


def examine(server: Server, release: Release) -> Iterator[Check]:
    """Check the server, group by group. A failure ends it, as it would only repeat itself in the next group."""
    try:
        connection = server.connect()
    except psycopg.OperationalError as error:
        advice = "Start the server, or correct --dsn or the PG* variables."
        yield Check("FAILED", "server", str(error), advice)
        return
    with connection:
        is_absent = installed_version(connection) is None
        groups = [
            _plpython(connection),
            _extension(connection, release),
            _engine(connection),
            _call(connection),
        ]
        if is_absent and connection.info.parameter_status("is_superuser") != "on":
            groups = [_not_allowed(connection)]
        for group in _server(connection), *groups:
            checks = list(group)
            yield from checks
            if any(check.state == "FAILED" for check in checks):
                break
        if is_absent and connection.info.server_version // 10000 >= OLDEST_POSTGRESQL:
            yield from _client(connection)


def _check(passed: bool, subject: str, fact: str, fix: str) -> Check:
    return Check("ok", subject, fact) if passed else Check("FAILED", subject, fact, fix)


def _offered(connection: Connection, extension: str) -> Any:
    return value(connection, "SELECT default_version FROM pg_available_extensions WHERE name = %s", extension)


def _server(connection: Connection) -> Iterator[Check]:
    major = connection.info.server_version // 10000
    fact = f'PostgreSQL {value(connection, "SHOW server_version")}, database "{connection.info.dbname}"'
    yield _check(major >= OLDEST_POSTGRESQL, "server", fact, f"Use PostgreSQL {OLDEST_POSTGRESQL} or later.")


def _plpython(connection: Connection) -> Iterator[Check]:
    major = connection.info.server_version // 10000
    for extension in "plpython3u", "cube":
        offered = bool(_offered(connection, extension))
        yield _check(offered, extension, "available" if offered else "missing", how_to_get(extension, major))


def _extension(connection: Connection, release: Release) -> Iterator[Check]:
    offered, installed = _offered(connection, "pgclust"), installed_version(connection)
    if not offered:
        yield Check("FAILED", "files", "not installed", 'Run "pgclust install" on the database host.')
        return
    if offered == release.version:
        yield Check("ok", "files", f"version {offered}")
    else:
        is_older = version_key(offered) < version_key(release.version)
        fix = 'Run "pgclust upgrade" on the database host.' if is_older else "Upgrade this client."
        yield Check("warning", "files", f"version {offered}, but this client is {release.version}", fix)

    if installed is None:
        yield Check("FAILED", "extension", "not in this database", "Run CREATE EXTENSION pgclust CASCADE.")
    elif installed != offered:
        fact = f"version {installed}, but the files are {offered}"
        yield Check("warning", "extension", fact, "Run ALTER EXTENSION pgclust UPDATE.")
    else:
        yield Check("ok", "extension", f"version {installed}")


def _not_allowed(connection: Connection) -> Iterator[Check]:
    is_offered = _offered(connection, "pgclust")
    who = (
        "a superuser can run CREATE EXTENSION pgclust CASCADE"
        if is_offered
        else "it takes PL/Python, which managed hosts refuse"
    )
    fix = f"Use the client engine, below. Only calls from SQL need the extension; {who}."
    yield Check("warning", "extension", "not in this database, and this role may not create it", fix)


def _client(connection: Connection) -> Iterator[Check]:
    client = connect(connection, engine="client")
    try:
        found = client.dbscan(query=_TWO_PAIRS_AND_A_STRAY, features="x", eps=1.5, min_points=2)
    except psycopg.Error as error:
        message = error.diag.message_primary or str(error)
        yield Check("FAILED", "client engine", message, error.diag.message_hint or "")
        return
    labels = found.cluster.tolist()
    fact = 'the Python API, "pgclust label" and "pgclust report" work, by reading the rows into the client'
    if labels != [0, 0, 1, 1, -1]:
        yield Check("FAILED", "client engine", f"two pairs and a stray gave {labels}", "Reinstall pgclust.")
        return
    yield Check("ok", "client engine", fact)
    if value(connection, "SELECT current_setting('transaction_read_only')::boolean"):
        yield Check(
            "warning", "labelling", "this connection is read-only", "Write labels and models on the primary."
        )
    elif not value(connection, "SELECT has_database_privilege(current_database(), 'TEMPORARY')"):
        fix = "Ask the database's owner for GRANT TEMPORARY ON DATABASE."
        yield Check("warning", "labelling", "needs a temporary table, which this role may not create", fix)


def _engine(connection: Connection) -> Iterator[Check]:
    try:
        with connection.transaction():
            report = value(connection, "SELECT pgclust.diagnose()")
    except psycopg.errors.InsufficientPrivilege:
        yield Check("warning", "engine", "this role may not see its files", "Connect as a superuser.")
        return
    except psycopg.Error as error:
        yield Check("FAILED", "engine", f"does not load: {error.diag.message_primary or error}", _REPAIR)
        return
    yield Check("ok", "python", f"{report['python'].split()[0]}, {report['executable']}")

    # The kernel cache lies directly in the folder that holds all of pgclust's files.
    cache = report["cache"]
    own_folder = PurePosixPath(cache["path"]).parent
    for name, module in report["modules"].items():
        fact = f"{module['version']} from {module['path']}"
        if name == "numba" and not module["version"].startswith(f"{NUMBA_SERIES}."):
            yield Check("FAILED", name, f"{fact}, but pgclust needs {NUMBA_SERIES}", _REPAIR)
        elif name == "pgclust_engine" or PurePosixPath(module["path"]).is_relative_to(own_folder):
            yield Check("ok", name, fact)
        else:
            fix = f"{_REPAIR} If this stays, another PL/Python function or a sitecustomize imports it first."
            yield Check("warning", name, f"{fact}, which is not pgclust's own copy", fix)

    fact = f"{cache['kernels'] - cache['missing']} of {cache['kernels']} compiled in {cache['path']}"
    if not cache["writable"]:
        yield Check("warning", "kernels", f"{fact}, which the server cannot write to", _REPAIR)
    elif cache["missing"]:
        yield Check("warning", "kernels", f"{fact}; the rest will delay their first call", _REPAIR)
    else:
        yield Check("ok", "kernels", fact)


def _call(connection: Connection) -> Iterator[Check]:
    query = "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pgclust'"
    schema = value(connection, query)
    # With the exact types, no other role's function of that name can be the closer match.
    call = f"{schema.replace('%', '%%')}.dbscan(%s::text, 'x'::text, 1.5::float8, 2)"
    query = f"SELECT array_agg(cluster ORDER BY id) FROM {call}"
    try:
        with connection.transaction():
            labels = value(connection, query, _TWO_PAIRS_AND_A_STRAY)
    except psycopg.Error as error:
        message = error.diag.message_primary or str(error)
        yield Check("FAILED", "dbscan", message, error.diag.message_hint or _REPAIR)
    else:
        yield _check(labels == [0, 0, 1, 1, None], "dbscan", f"two pairs and a stray gave {labels}", _REPAIR)
