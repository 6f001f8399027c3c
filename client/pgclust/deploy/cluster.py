"""One PostgreSQL data folder and its server process."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.files import staged_folder

SUPERUSER = "postgres"
_PATIENCE_SECONDS = 600
_REJECTING = 1  # an exit code of pg_isready


@dataclass(frozen=True)
class Cluster:
    """Creates, starts and stops the server of one data folder."""

    bin: Path
    data: Path
    sockets: Path
    account: Account
    port: int = 5432

    @property
    def log(self) -> Path:
        """The server's log file."""
        return self.data / "server.log"

    def url(self, database: str = "postgres", user: str = SUPERUSER) -> str:
        """The libpq URI of a database, through the server's socket."""
        user, database, host = quote(user, safe=""), quote(database, safe=""), quote(str(self.sockets))
        return f"postgresql://{user}@/{database}?host={host}&port={self.port}"

    def create(self) -> None:
        """Whoever can enter the socket folder is trusted; TCP needs a password."""
        with staged_folder(self.data) as staging:
            self.account.own(staging)
            options = ["--auth-local=trust", "--auth-host=scram-sha-256", "--locale=C.UTF-8", "-E", "UTF8"]
            self.account.run([self.bin / "initdb", "-D", staging, "-U", SUPERUSER, "--no-sync", *options])
            with open(staging / "postgresql.conf", "a") as settings:
                settings.write("\ninclude_if_exists 'pgclust.conf'\n# Your own settings go below.\n")

    def flush(self) -> None:
        """Make a new data folder durable, which a throwaway one need not be."""
        self.account.run([self.bin / "initdb", "-D", self.data, "--sync-only"])

    def is_running(self) -> bool:
        """Waits for a server that is starting, recovering or stopping."""
        needed = self.data / "postmaster.pid", self.bin / "pg_isready", self.sockets
        if not all(path.exists() for path in needed):
            return False
        self._check_socket_folder()
        # After a crash or a reboot the recorded process id may be another program's: ask the socket.
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            with self.account.spawn([self.bin / "pg_isready", "--dbname", self.url()]) as process:
                answer = process.wait()
            if answer != _REJECTING or time.monotonic() > deadline:
                return answer in (0, _REJECTING)
            time.sleep(0.1)

    def start(self, settings: Mapping[str, str]) -> None:
        """Write the settings, start the server, and wait until it accepts connections."""
        self.sockets.mkdir(mode=0o700, exist_ok=True)
        self._check_socket_folder()
        self.account.own(self.sockets)
        folder = str(self.sockets).replace('"', '""')
        address = {"listen_addresses": "", "port": str(self.port), "unix_socket_directories": f'"{folder}"'}
        lines = [f"{name} = {_quoted(value)}\n" for name, value in {**address, **settings}.items()]
        # Written as the server's user, who owns the folder and so could have put a link there.
        write = 'printf %s "$1" > "$0"'
        self.account.run(["/bin/sh", "-c", write, self.data / "pgclust.conf", "".join(lines)])
        try:
            self._control("start", "--log", str(self.log))
        except SetupError:
            last = self.log.read_text(errors="replace").splitlines()[-5:] if self.log.exists() else []
            raise SetupError("\n".join([f"the server did not start; {self.log} ends with:", *last])) from None

    def stop(self, mode: str = "fast") -> None:
        """Stop the server, in one of pg_ctl's shutdown modes."""
        self._control("stop", "--mode", mode)

    def _control(self, *arguments: str) -> None:
        timeout = f"--timeout={_PATIENCE_SECONDS}"
        self.account.run([self.bin / "pg_ctl", timeout, *arguments], {"PGDATA": str(self.data)})

    def _check_socket_folder(self) -> None:
        if self.sockets.is_symlink() or self.sockets.stat().st_uid not in (self.account.uid, os.geteuid()):
            raise SetupError(f"the socket folder {self.sockets} belongs to another user; remove it")


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
