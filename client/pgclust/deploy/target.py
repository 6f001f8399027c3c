"""Relates running servers to the installation and the system user that a command is about."""

import os
from collections.abc import Sequence
from pathlib import Path

import psycopg

from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.databases import Server, installed_version, value
from pgclust.deploy.installation import Installation

USUAL_SERVER_USER = "postgres"


def without_server(pg_config: Path | None, user: str | None) -> tuple[Installation, Account]:
    """Find the installation and the server's user from the options alone."""
    installation = Installation.find(pg_config)
    if user is None and os.geteuid() != 0:
        return installation, Account.current()
    return installation, Account.named(user or USUAL_SERVER_USER)


def of_server(server: Server, pg_config: Path | None, user: str | None) -> tuple[Installation, Account]:
    """Ask the server, which must run on this machine and agree with the options."""
    with server.connect() as connection:
        if value(connection, "SHOW is_superuser") != "on":
            raise SetupError(f'role "{connection.info.user}" is not a superuser, and PL/Python needs one')
        programs = Path(value(connection, "SELECT setting FROM pg_config WHERE name = 'BINDIR'"))
        pid_file = Path(value(connection, "SHOW data_directory")) / "postmaster.pid"
        expected = value(connection, "SELECT pg_read_binary_file('postmaster.pid')")
    try:
        is_local = pid_file.read_bytes() == expected
    except FileNotFoundError:
        is_local = False
    except PermissionError:
        raise SetupError(
            f"cannot read {pid_file}\nRun this as the server's system user, or with sudo."
        ) from None
    if not is_local:
        raise SetupError("that server runs on another machine or in a container\nRun this command there.")

    installation = Installation.find(pg_config or programs / "pg_config")
    if installation.bin.resolve() != programs.resolve():
        raise SetupError(f"--pg-config belongs to {installation.bin}, but the server runs from {programs}")
    account = Account.named(pid_file.owner())
    if user not in (None, account.name):
        raise SetupError(f'--user is "{user}", but the server runs as "{account.name}"')
    return installation, account


def check_unused(installation: Installation, servers: Sequence[Server]) -> None:
    """Refuse if a database uses pgclust, or if a cluster that was not named runs from the installation."""
    unchecked, users = installation.running_data_folders(), []
    for server in servers:
        with server.connect() as connection:
            unchecked.discard(Path(value(connection, "SHOW data_directory")).resolve())
        users += [name for name in server.databases() if _uses_pgclust(server, name)]
    if users:
        raise SetupError(
            f"these databases still use pgclust: {', '.join(users)}\n"
            "Run DROP EXTENSION pgclust in each of them first."
        )
    if unchecked:
        raise SetupError(
            f"the cluster in {min(unchecked)} also runs from this installation\n"
            "Name it with a further --dsn, so that its databases can be checked."
        )


def _uses_pgclust(server: Server, database: str) -> bool:
    try:
        with server.connect(database) as connection:
            return installed_version(connection) is not None
    except psycopg.OperationalError as error:
        raise SetupError(f'cannot tell whether database "{database}" uses pgclust: {error}') from None
