"""The command line. Every module here without a leading underscore adds commands in `register(app)`.

Such a module imports what is slow inside its commands, so that the others start quickly.
"""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from pgclust.deploy import SetupError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Clustering that runs inside PostgreSQL.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").register(app)
    return app


def main() -> None:
    try:
        build_app()(prog_name="pgclust")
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
