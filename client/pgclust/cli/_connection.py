"""How commands choose their server."""

import os
from typing import Annotated, Literal

import typer

# The variables with which libpq chooses a server, a database or a role.
ADDRESS_VARIABLES = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE")

Dsn = Annotated[
    str | None,
    typer.Option(
        help="libpq string or URI, or SQLAlchemy URL. Default: the PG* variables, else the private server."
    ),
]
Engine = Annotated[
    Literal["auto", "server", "client"],
    typer.Option(
        case_sensitive=False, help="Where to cluster. auto: in the server if it has the extension, else here."
    ),
]
MaxMemory = Annotated[
    str | None, typer.Option(help="The working memory, such as 4GB. Default: pgclust.max_memory.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="Default: pgclust.threads.")]


def names_a_server(dsn: str | None) -> bool:
    """Whether `--dsn` or one of libpq's variables chooses a server."""
    return dsn is not None or any(os.environ.get(name) for name in ADDRESS_VARIABLES)


def resolve_dsn(dsn: str | None) -> str:
    """`--dsn`, then libpq's variables, then the private server, which is started if need be."""
    if names_a_server(dsn):
        return dsn or ""
    from pgclust.deploy.private import PrivateServer

    return PrivateServer().start()
