"""`pgclust install`, `upgrade` and `uninstall`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pgclust.cli._connection import names_a_server
from pgclust.deploy import SetupError, require_unix

if TYPE_CHECKING:
    from pgclust.deploy.databases import Server
    from pgclust.deploy.installer import Plan

PgConfig = Annotated[
    Path | None, typer.Option(help="The server's pg_config. Default: ask the server, else the one on PATH.")
]
User = Annotated[
    str | None,
    typer.Option(
        help="The system user that the server runs as. Default: ask the server, else postgres or you."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and print the plan, but change nothing.")]


def install(
    dsn: Annotated[str | None, typer.Option(help="Also create the extension in this database.")] = None,
    schema: Annotated[
        str, typer.Option(help="With --dsn, the schema for the extension's functions.")
    ] = "public",
    pg_config: PgConfig = None,
    user: User = None,
    dry_run: DryRun = False,
) -> None:
    """Install pgclust on this machine's PostgreSQL."""
    _require_unix("install")
    from pgclust.deploy import databases

    server = None if dsn is None else _server(dsn, user)
    plan = _plan(server, pg_config, user)
    if server is None:
        if not dry_run:
            plan.apply()
            print("Installed. In each database, as a superuser: CREATE EXTENSION pgclust CASCADE;")
        return
    with server.connect() as connection:
        database, present = connection.info.dbname, databases.installed_version(connection)
        is_standby = databases.value(connection, "SELECT pg_is_in_recovery()")
        has_schema = databases.value(connection, "SELECT true FROM pg_namespace WHERE nspname = %s", schema)
    if present:
        outcome = f'has pgclust {present} already; "pgclust upgrade" brings it up to date'
    elif is_standby:
        outcome = "is on a standby, and gets the extension when its primary does"
    elif not has_schema:
        raise SetupError(f'database "{database}" has no schema "{schema}"\nChoose one with --schema.')
    else:
        outcome = "would get the extension" if dry_run else "has the extension now"
    if not dry_run:
        plan.apply()
        if not present and not is_standby:
            with server.connect() as connection:
                databases.create_extension(connection, schema=schema)
    print(f'Database "{database}" {outcome}.')


def upgrade(
    dsn: Annotated[
        str | None, typer.Option(help="The server. Default: the PG* variables, else the private server.")
    ] = None,
    database: Annotated[
        list[str] | None, typer.Option(help="Update only this database; may be repeated. Default: all.")
    ] = None,
    pg_config: PgConfig = None,
    user: User = None,
    dry_run: DryRun = False,
) -> None:
    """Install this version, repair what is damaged, and update the databases that have the extension."""
    _require_unix("upgrade")
    if not names_a_server(dsn):
        _upgrade_private_server(has_options=bool(database or pg_config or user), dry_run=dry_run)
        return
    server = _server(dsn or "", user)
    names = server.databases()
    if unknown := set(database or ()) - set(names):
        raise SetupError(f'the server has no database "{min(unknown)}"')
    plan = _plan(server, pg_config, user)
    if not dry_run:
        plan.apply()
    failed = [name for name in database or names if not _upgrade_database(server, name, plan, dry_run)]
    if failed:
        raise SetupError(f"these databases keep the pgclust that they had: {', '.join(failed)}")


def uninstall(
    dsn: Annotated[
        list[str] | None,
        typer.Option(
            help="A server to check for use; repeat it for each cluster. Default: the PG* variables."
        ),
    ] = None,
    pg_config: PgConfig = None,
    user: User = None,
    force: Annotated[bool, typer.Option("--force", help="Do not check whether databases use it.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Remove what `install` added, unless a database still uses it."""
    _require_unix("uninstall")
    from pgclust.deploy import installer, target
    from pgclust.deploy.installation import Installation

    servers = [_server(each, user) for each in dsn or ([""] if names_a_server(None) else [])]
    if not servers and not force:
        raise SetupError(
            "name the server with --dsn, so that its databases can be checked for the extension\n"
            "If no server runs from this installation any more, pass --force."
        )
    installations = {target.of_server(server, pg_config, user)[0] for server in servers}
    if len(installations) > 1:
        raise SetupError("those servers run from different installations; uninstall from one at a time")
    installation = installations.pop() if installations else Installation.find(pg_config)
    paths = installer.installed_paths(installation)
    if not paths:
        print(f"Nothing to remove: pgclust is not installed in {installation.folder}.")
        return
    if not force:
        target.check_unused(installation, servers)
    if not dry_run:
        installer.uninstall(installation)
    for path in paths:
        print("would remove" if dry_run else "removed", path)


def _require_unix(command: str) -> None:
    require_unix(f'"pgclust {command}"', "Run it on the database host, which must be one of these.")


def _server(dsn: str, user: str | None) -> "Server":
    from pgclust.deploy.databases import Server
    from pgclust.deploy.target import USUAL_SERVER_USER

    return Server(dsn, user or USUAL_SERVER_USER)


def _plan(server: "Server | None", pg_config: Path | None, user: str | None) -> "Plan":
    from pgclust.deploy import target
    from pgclust.deploy.installer import Plan
    from pgclust.deploy.release import Release

    found = target.of_server(server, pg_config, user) if server else target.without_server(pg_config, user)
    plan = Plan(found[0], Release.current(), found[1])
    print(plan.describe(), flush=True)
    return plan


def _upgrade_database(server: "Server", name: str, plan: "Plan", dry_run: bool) -> bool:
    import psycopg

    from pgclust.deploy import databases

    try:
        with server.connect(name) as connection:
            old = databases.installed_version(connection)
            if old is None:
                return True
            if old == plan.release.version:
                old = "another build"
            if databases.loads_engine_from(connection, plan.engine_paths):
                outcome = "up to date"
            elif databases.value(connection, "SELECT pg_is_in_recovery()"):
                outcome = "on a standby, and follows its primary"
            elif dry_run:
                outcome = f"would be updated from {old} to {plan.release.version}"
            else:
                databases.update_extension(connection, plan.release.version)
                outcome = f"updated from {old} to {plan.release.version}"
    except (psycopg.Error, SetupError) as error:
        print(f'Database "{name}": not updated: {error}')
        return False
    print(f'Database "{name}": {outcome}.')
    return True


def _upgrade_private_server(has_options: bool, dry_run: bool) -> None:
    from pgclust.deploy.private import PrivateServer

    private = PrivateServer()
    if has_options or not private.cluster.data.exists():
        raise SetupError(
            "name the server with --dsn or the PG* variables, so that its databases can be updated"
        )
    if not dry_run:
        private.start(recheck=True)
    verb = "would be brought up to date with" if dry_run else "has"
    print(f"The private server in {private.home} {verb} pgclust {private.release.version}.")
