"""`pgclust server ...` and `pgclust psql`."""

import os
import signal
from typing import TYPE_CHECKING

import typer

from pgclust.cli._connection import ADDRESS_VARIABLES

if TYPE_CHECKING:
    from pgclust.deploy.private import PrivateServer

# What pg_ctl and init scripts answer for a stopped server.
NOT_RUNNING = 3
PASSED_ON = {"allow_extra_args": True, "ignore_unknown_options": True, "allow_interspersed_args": False}

group = typer.Typer(help="Control the private server. PGCLUST_HOME moves its folder.", no_args_is_help=True)


@group.command()
def start() -> None:
    """Set the server up if need be, start it and bring its extension up to date."""
    print(f"running at {_server().start()}")


@group.command()
def stop() -> None:
    """Stop the server. Its tables are kept."""
    print("stopped" if _server().stop() else "not running")


@group.command()
def status() -> None:
    """Tell whether the server runs. The exit code is 3 if it does not."""
    server = _server()
    if not server.cluster.is_running():
        print(f"stopped; its folder is {server.home}" if server.cluster.data.exists() else "not set up yet")
        raise typer.Exit(NOT_RUNNING)
    print(f"running at {server.url}\nfolder: {server.home}\nlog: {server.cluster.log}")


@group.command()
def url() -> None:
    """Print only the server's libpq URI, starting the server if need be."""
    print(_server().start())


def psql(context: typer.Context) -> None:
    """Run psql on the private server, starting it if need be. All arguments go to psql."""
    from pgclust.deploy.cluster import SUPERUSER

    server = _server()
    server.start()
    env = {name: value for name, value in os.environ.items() if name not in ADDRESS_VARIABLES}
    env.update(
        PGHOST=str(server.cluster.sockets),
        PGPORT=str(server.cluster.port),
        PGUSER=SUPERUSER,
        PGDATABASE="postgres",
    )
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and psql would inherit that
    program = server.cluster.bin / "psql"
    os.execve(program, [str(program), *context.args], env)


def _server() -> "PrivateServer":
    from pgclust.deploy.private import PrivateServer

    return PrivateServer()
