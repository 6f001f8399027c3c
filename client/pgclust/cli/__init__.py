"""The command line. A command imports what is slow inside its function, so that the others start quickly."""

import io
import sys
from typing import Annotated

import typer

from pgclust.cli import bench, demo, doctor, install, label, report, server, sql
from pgclust.deploy import SetupError


def build_app() -> typer.Typer:
    """Assemble the commands, in the order in which the help lists them."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    app.command()(bench.bench)
    app.command()(demo.demo)
    app.command()(doctor.doctor)
    app.command()(install.install)
    app.command()(install.upgrade)
    app.command()(install.uninstall)
    app.command()(label.label)
    app.command()(report.report)
    app.command(context_settings=server.PASSED_ON, add_help_option=False)(server.psql)
    app.command()(sql.sql)
    app.add_typer(server.group, name="server")
    return app


def main() -> None:
    """Run the command line, and show an expected failure as a message without a traceback."""
    # On Windows, a pipe's encoding lacks most letters that a name may hold.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # There, too, the features "*" would otherwise turn into the names of files.
        build_app()(prog_name="pgclust", windows_expand_args=False)
    except Exception as error:
        import psycopg

        if not isinstance(error, SetupError | OSError | psycopg.Error):
            raise
        # The server's context names only pgclust's own plumbing.
        message = str(error).partition("\nCONTEXT:")[0]
        sys.exit(f"error: {message.strip()}")


def _show_version(asked: bool) -> None:
    if asked:
        from pgclust.deploy.release import Release

        print(f"pgclust {Release.current().version}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Clustering that runs inside PostgreSQL."""
