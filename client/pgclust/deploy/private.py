"""The private server: a PostgreSQL of the user's own, in one folder, for trying pgclust."""

import hashlib
import os
import shutil
from pathlib import Path

import psycopg

from pgclust.deploy import SetupError, conda, databases, require_unix
from pgclust.deploy.account import Account
from pgclust.deploy.cluster import Cluster
from pgclust.deploy.engine import compile_kernels, kernels_are_lazy, place_engine
from pgclust.deploy.files import LOCK_FILE, exclusive, holds, replace_files
from pgclust.deploy.progress import console, step
from pgclust.deploy.release import Release

# A socket's path is limited to 103 bytes on macOS and 107 on Linux, with its file name of 14.
_LONGEST_SOCKET_FOLDER = 88


def default_home() -> Path:
    """The private server's folder: PGCLUST_HOME, else the usual place for this user's data."""
    if chosen := os.environ.get("PGCLUST_HOME"):
        return Path(chosen).expanduser()
    if os.geteuid() == 0:  # the server's user cannot enter root's home
        return Path("/var/lib/pgclust")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "pgclust"


def extension_search_path(share: Path) -> dict[str, str]:
    """The setting that makes a server look for extensions in `share` first."""
    return {"extension_control_path": f"{share}:$system"}


class PrivateServer:
    """Sets up, starts, updates and stops the server in one folder."""

    def __init__(self, home: Path | None = None) -> None:
        require_unix(
            "the private server",
            "Name a server of your own: with --dsn or the PG* variables, or as in pgclust.connect(URL).",
        )
        self.home = (home or default_home()).resolve()
        self.release = Release.current()
        self.programs = self.home / "postgresql"
        self.python = self.programs / "bin" / "python3"
        self.kernels = self.home / "kernels"
        account = Account.unprivileged()
        self.cluster = Cluster(self.programs / "bin", self.home / "data", self._sockets(), account)
        self.url = self.cluster.url()
        # Explicit blanks keep the caller's PGHOSTADDR and PGOPTIONS out of it.
        self.server = databases.Server(f"{self.url}&hostaddr=&options=")

    def start(self, recheck: bool = False) -> str:
        """Do whatever is left to do of setting up, starting and updating, and return the URL."""
        self.fetch_programs()
        with exclusive(self.home):
            engine = self.home / "engines" / self.release.name
            place_engine(self.release, engine, self.python)
            if not kernels_are_lazy() and (recheck or not holds(self.home / "compiled", engine.name)):
                compile_kernels(self.python, [engine], self.kernels, self.cluster.account)
                (self.home / "compiled").write_text(engine.name)
            if not self.cluster.data.exists():
                (self.home / "loaded").unlink(missing_ok=True)
                with step(f"Creating the private server in {self.home}"):
                    self.cluster.create()
                    self.cluster.flush()
            was_running = self.cluster.is_running()
            if not was_running:
                self.cluster.start({**_memory_settings(), **extension_search_path(self.home / "share")})
            if recheck or not holds(self.home / "loaded", str(engine)):
                self._load_extension(engine)
            # Open sessions may still import from an earlier engine.
            if not was_running and holds(self.home / "loaded", str(engine)):
                for unused in set(engine.parent.iterdir()) - {engine}:
                    shutil.rmtree(unused)
        return self.url

    def stop(self) -> bool:
        """Stop the server, and tell whether it was running."""
        running = self.cluster.is_running()
        if running:
            self.cluster.stop()
        return running

    def fetch_programs(self) -> None:
        """Install PostgreSQL and make the kernel cache; the data folder is not touched."""
        self._check_home()
        with exclusive(self.home):
            account = self.cluster.account
            if not account.can_enter(self.home):
                raise SetupError(
                    f'the server runs as the user "{account.name}", who cannot enter {self.home}\n'
                    "Set PGCLUST_HOME to a folder that other users can reach, or leave it unset."
                )
            if not conda.is_installed(self.programs):
                self.stop()
                (self.home / "compiled").unlink(missing_ok=True)
                conda.install(self.programs)
            account.own(self.kernels.resolve(), 0o755)

    def _check_home(self) -> None:
        if unusable := set(str(self.home)) & set(":'\"$`\\\n"):
            raise SetupError(
                f"the private server cannot run from {self.home}, as the path contains {min(unusable)!r}\n"
                "Set PGCLUST_HOME to another folder."
            )
        if self.home.exists() and not (self.home / LOCK_FILE).exists():
            ours = {"postgresql", "data", "engines", "share", "sockets", "loaded", "compiled"}
            if taken := ours & {path.name for path in self.home.iterdir()}:
                raise SetupError(
                    f"{self.home / min(taken)} exists and was not made by pgclust\n"
                    "Set PGCLUST_HOME to a new or empty folder."
                )

    def _sockets(self) -> Path:
        folder = self.home / "sockets"
        # libpq reads a comma as a separator between hosts.
        if len(bytes(folder)) <= _LONGEST_SOCKET_FOLDER and "," not in str(folder):
            return folder
        return Path("/tmp") / f"pgclust-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}"

    def _load_extension(self, engine: Path) -> None:
        (self.home / "loaded").unlink(missing_ok=True)
        files = self.release.extension_files([engine], self.kernels)
        shutil.rmtree(self.home / "share", ignore_errors=True)
        replace_files(self.home / "share" / "extension", files)
        with step(f"Loading pgclust {self.release.version}"):
            updated = [self._update(name, engine) for name in self.server.databases()]
        if all(updated):
            (self.home / "loaded").write_text(str(engine))

    def _update(self, database: str, engine: Path) -> bool:
        """A database that cannot be updated keeps its engine, and must not lock the user out."""
        try:
            with self.server.connect(database) as connection:
                if database == "postgres":
                    for name in "pgclust", "vector", *(["postgis"] if conda.HAS_POSTGIS else []):
                        databases.create_extension(connection, name)
                is_installed = databases.installed_version(connection)
                if is_installed and not databases.loads_engine_from(connection, [engine]):
                    databases.update_extension(connection, self.release.version)
        except (psycopg.Error, SetupError) as error:
            console.print(f'warning: database "{database}" was not brought up to date: {error}')
            return False
        return True


def _memory_settings() -> dict[str, str]:
    """For one person's large queries, in proportion to the machine."""
    megabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") >> 20
    return {
        "shared_buffers": f"{min(megabytes // 8, 2048)}MB",
        "work_mem": f"{min(megabytes // 64, 256)}MB",
        "maintenance_work_mem": f"{min(megabytes // 16, 1024)}MB",
        "effective_cache_size": f"{megabytes // 2}MB",
        "max_wal_size": "4GB",
        "random_page_cost": "1.1",
    }
