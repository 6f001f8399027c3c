"""The operating-system user that a server runs as."""

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pgclust.deploy import SetupError

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Account:
    """A user of this machine, as whom programs can be run."""

    name: str
    uid: int
    gid: int

    @classmethod
    def named(cls, name: str) -> Self:
        """Look a user up by name."""
        import pwd  # Windows has none

        try:
            entry = pwd.getpwnam(name)
        except KeyError:
            raise SetupError(f'this machine has no user "{name}"') from None
        return cls(name, entry.pw_uid, entry.pw_gid)

    @classmethod
    def current(cls) -> Self:
        """The user that this process acts as."""
        import pwd

        try:
            name = pwd.getpwuid(os.geteuid()).pw_name
        except KeyError:
            raise SetupError(f"user id {os.geteuid()} has no name, and PostgreSQL needs one") from None
        return cls(name, os.geteuid(), os.getegid())

    @classmethod
    def unprivileged(cls) -> Self:
        """The caller, unless that is root, which PostgreSQL refuses."""
        return cls.named("nobody") if os.geteuid() == 0 else cls.current()

    def own(self, folder: Path, mode: int = 0o700) -> None:
        """Create a folder that belongs to this user."""
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(mode)
        if folder.stat().st_uid != self.uid:
            os.chown(folder, self.uid, self.gid)

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Let root appear as this user."""
        os.seteuid(self.uid)
        try:
            yield
        finally:
            os.seteuid(0)

    def spawn(self, command: Command, env: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
        """Start a program as this user, with none of the caller's environment."""
        switch = self.uid != os.geteuid()
        # Python finds its libraries through PATH, so the program's own folder goes first.
        path = f"{Path(command[0]).parent}:/usr/local/bin:/usr/bin:/bin"
        return subprocess.Popen(
            command,
            cwd="/",
            env={"PATH": path, "LC_ALL": "C.UTF-8", "PYTHONNOUSERSITE": "1", **(env or {})},
            user=self.uid if switch else None,
            group=self.gid if switch else None,
            extra_groups=os.getgrouplist(self.name, self.gid) if switch else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )

    def run(self, command: Command, env: Mapping[str, str] | None = None, stdin: str = "") -> str:
        """Run a program as this user and return its output. A failure raises `SetupError`."""
        with self.spawn(command, env) as process:
            output = process.communicate(stdin)[0]
        if process.returncode:
            raise SetupError(f"{Path(command[0]).name} failed:\n{output.strip()}")
        return output

    def can_enter(self, folder: Path) -> bool:
        """Whether this user may enter the folder."""
        with self.spawn(["/bin/sh", "-c", 'test -x "$0"', folder]) as process:
            return process.wait() == 0
