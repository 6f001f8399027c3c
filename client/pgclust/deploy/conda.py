"""PostgreSQL with PL/Python, PostGIS and pgvector from conda-forge."""

import asyncio
import platform
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.progress import step

# conda-forge builds no PostGIS for Linux on Arm.
HAS_POSTGIS = (platform.system(), platform.machine()) != ("Linux", "aarch64")
PACKAGES = (
    "postgresql=18",
    "postgresql-plpython",
    "pgvector",
    *(["postgis"] if HAS_POSTGIS else []),
    "python=3.13",
    "numpy>=2",
    "numba=0.68",
    "sqlite>=3.46",  # PROJ, for PostGIS, asks for any version, and the solver would pick 3.32
)
MARKER = "pgclust-packages.txt"


def is_installed(prefix: Path, packages: Sequence[str] = PACKAGES) -> bool:
    """Whether the packages were installed there. Further ones do no harm, and are no reason to fetch again."""
    marker = prefix / MARKER
    return marker.is_file() and set(packages) <= set(marker.read_text().splitlines())


def install(prefix: Path, packages: Sequence[str] = PACKAGES) -> None:
    """Fetch the packages into `prefix`, and then write the marker. They record their path, so cannot be staged."""
    with step("Fetching PostgreSQL from conda-forge") as report:
        try:
            asyncio.run(_install(prefix, packages, report))
        except Exception as error:  # rattler's errors share no base class
            raise SetupError(
                f"could not fetch PostgreSQL from conda-forge: {error}\n"
                "Check the network and the free disk space, then run the command again."
            ) from error
        # The server's user may be unable to store bytecode, and would compile it in every connection.
        Account.current().run([prefix / "bin" / "python3", "-c", "import numba; numba.njit(lambda: 0)()"])
    (prefix / MARKER).write_text("\n".join(packages))


async def _install(prefix: Path, packages: Sequence[str], report: Callable[[int, int], None]) -> None:
    import rattler
    from rattler.install import InstallerReporter

    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())

    class Reporter(InstallerReporter):
        done = 0

        def on_transaction_operation_complete(self, operation: int) -> None:
            self.done += 1
            report(self.done, len(records))

    # Only after solving: without a network, what is installed stays.
    (prefix / MARKER).unlink(missing_ok=True)
    shutil.rmtree(prefix, ignore_errors=True)
    reporter = Reporter()  # type: ignore[abstract]  # the inherited methods do nothing
    await rattler.install(records, prefix, show_progress=False, reporter=reporter)
