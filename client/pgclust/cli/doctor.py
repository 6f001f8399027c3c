"""`pgclust doctor`."""

from typing import Annotated

import typer

from pgclust.cli._connection import Dsn, names_a_server, resolve_dsn
from pgclust.deploy import SetupError


def doctor(
    dsn: Dsn = None,
    user: Annotated[str, typer.Option(help="The system user to connect as if root is refused.")] = "postgres",
) -> None:
    """Check the server, PL/Python, the engine and one real call. The exit code is 1 if a check fails."""
    from pgclust.deploy.databases import Server
    from pgclust.deploy.private import PrivateServer
    from pgclust.deploy.release import Release
    from pgclust.doctor import examine

    if not names_a_server(dsn) and not PrivateServer().cluster.data.exists():
        raise SetupError(
            'there is no server to check\nName one with --dsn, or set one up with "pgclust demo".'
        )
    failed = False
    for finding in examine(Server(resolve_dsn(dsn), user), Release.current()):
        print(f"{finding.state:<9}{finding.subject:<16}{finding.fact}", flush=True)
        if finding.fix:
            print(f"{'':<9}{'fix':<16}{finding.fix}")
        failed |= finding.state == "FAILED"
    raise typer.Exit(int(failed))
