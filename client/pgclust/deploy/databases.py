"""The extension inside the databases of one server."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from pgclust.connecting import Connection, open_connection
from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.release import RELOAD, python_list, version_key


@dataclass(frozen=True)
class Server:
    """A running server's address, and the system user to connect as if root is refused."""

    dsn: str
    system_user: str | None = None

    def connect(self, database: str | None = None) -> Connection:
        """A connection inside one transaction, so that a pooler's next client inherits nothing. `with` commits it."""
        connection = self._log_in(database)
        # A database's owner chooses its search_path, and could have a superuser run look-alike objects.
        connection.execute("SET LOCAL search_path = pg_catalog, pg_temp")
        return connection

    def _log_in(self, database: str | None) -> Connection:
        """Under sudo, peer authentication refuses root but accepts the server's own system user."""
        try:
            return open_connection(self.dsn, dbname=database, autocommit=False)
        except psycopg.OperationalError:
            if hasattr(os, "geteuid") and os.geteuid() == 0 and self.system_user:
                with suppress(psycopg.OperationalError, SetupError), Account.named(self.system_user).acting():
                    return open_connection(self.dsn, dbname=database, autocommit=False)
            raise

    def databases(self) -> list[str]:
        """List the databases that may hold the extension."""
        # template0 never changes, and a limit of -2 marks a database whose DROP was interrupted.
        query = (
            "SELECT datname FROM pg_database WHERE datname <> 'template0' AND datconnlimit <> -2 ORDER BY 1"
        )
        with self.connect() as connection:
            return [name for (name,) in connection.execute(query)]


def value(connection: Connection, query: str, *parameters: object) -> Any:
    """The first column of the first row, or None."""
    row = connection.execute(query, parameters).fetchone()
    return row[0] if row else None


def installed_version(connection: Connection) -> str | None:
    """The extension's version in this database, or None."""
    version: str | None = value(connection, "SELECT extversion FROM pg_extension WHERE extname = 'pgclust'")
    return version


def create_extension(connection: Connection, name: str = "pgclust", schema: str = "public") -> None:
    """Create an extension and those that it needs, unless the database has it."""
    statement = sql.SQL("CREATE EXTENSION IF NOT EXISTS {} SCHEMA {} CASCADE")
    connection.execute(statement.format(sql.Identifier(name), sql.Identifier(schema)))


def update_extension(connection: Connection, version: str) -> None:
    """Move to `version`, or reload its functions if the database is there already. Views and grants stay."""
    update = sql.SQL("ALTER EXTENSION pgclust UPDATE TO {}")
    with connection.transaction():
        installed = installed_version(connection)
        if installed and version_key(installed) > version_key(version):
            raise SetupError(f"it has the newer version {installed}")
        if installed == version:
            connection.execute(update.format(f"{version}-{RELOAD}"))
        connection.execute(update.format(version))


def loads_engine_from(connection: Connection, engine_paths: Sequence[Path]) -> bool:
    """Whether this database's functions load the engine from these folders."""
    query = """
        SELECT true FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
        WHERE n.nspname = 'pgclust' AND strpos(p.prosrc, %s::text) > 0"""
    return bool(value(connection, query, python_list(engine_paths)))
