"""A PostgreSQL installation on this machine: its folders, and the Python that its PL/Python loads."""

import json
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pgclust.connecting import OLDEST_POSTGRESQL
from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.cluster import Cluster
from pgclust.deploy.release import CONTROL_FILE

OLDEST_PYTHON = (3, 11)

# Single-user mode ends a statement at a semicolon followed by an empty line.
_ASK_PLPYTHON = """CREATE EXTENSION plpython3u;

DO LANGUAGE plpython3u $$
import json, sys, sysconfig
version = sys.version_info[:2]
executable = "%s/bin/python%d.%d" % (sys.base_prefix, *version)
plpy.warning("answer=" + json.dumps([executable, version, sysconfig.get_config_var("SOABI")]))
$$;

"""


@dataclass(frozen=True)
class Python:
    """The interpreter that PL/Python loads."""

    executable: Path
    version: str
    abi: str


@dataclass(frozen=True)
class Installation:
    """The major version and folders of one PostgreSQL installation."""

    major: int
    bin: Path
    libraries: Path
    extensions: Path

    @classmethod
    def find(cls, pg_config: Path | None) -> Self:
        """Ask a pg_config, by default the one on PATH, for its installation."""
        program = shutil.which(pg_config.expanduser() if pg_config else "pg_config")
        if program is None:
            raise SetupError(
                f"{pg_config or 'pg_config'} is not a program on this machine\n"
                "Name the server's own with --pg-config, such as /usr/lib/postgresql/17/bin/pg_config."
            )
        questions = ["--version", "--bindir", "--pkglibdir", "--sharedir"]
        answers = Account.current().run([Path(program).absolute(), *questions]).splitlines()
        version = re.match(r"PostgreSQL (\d+)", answers[0]) if len(answers) == len(questions) else None
        if version is None:
            raise SetupError(f"{program} does not answer like PostgreSQL's pg_config")
        return cls(int(version[1]), Path(answers[1]), Path(answers[2]), Path(answers[3]) / "extension")

    @property
    def folder(self) -> Path:
        """Where pgclust keeps its engines, their Python packages and the kernel cache."""
        return self.libraries / "pgclust"

    @property
    def kernels(self) -> Path:
        """The folder of compiled kernels."""
        return self.folder / "kernels"

    def installed_version(self) -> str | None:
        """The version of pgclust that the control file offers, or None."""
        control = self.extensions / CONTROL_FILE
        found = re.search(r"default_version\s*=\s*'(.*)'", control.read_text()) if control.exists() else None
        return found[1] if found else None

    def running_data_folders(self) -> set[Path]:
        """Those of the servers that run from here, as far as Linux shows them to the caller."""
        program, folders = str((self.bin / "postgres").resolve()), set()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                # A minor upgrade replaces the file under a running server.
                if str((process / "exe").readlink()).removesuffix(" (deleted)") == program:
                    folders.add((process / "cwd").readlink())
        return folders

    def check(self) -> None:
        """Refuse an installation that is too old, or lacks the server, PL/Python or cube."""
        if self.major < OLDEST_POSTGRESQL:
            raise SetupError(
                f"pgclust needs PostgreSQL {OLDEST_POSTGRESQL} or later, and this is {self.major}"
            )
        if not (self.bin / "postgres").exists():
            raise SetupError(
                f"there is no server in {self.bin}\nName the server's pg_config with --pg-config."
            )
        for extension in "plpython3u", "cube":
            if not (self.extensions / f"{extension}.control").exists():
                raise SetupError(
                    f"PostgreSQL {self.major} has no {extension} in {self.extensions}\n"
                    + how_to_get(extension, self.major)
                )

    def python(self, account: Account) -> Python:
        """Ask PL/Python itself, in a scratch cluster that accepts no connections."""
        with tempfile.TemporaryDirectory(prefix="pgclust-", dir="/tmp") as name:
            scratch = Path(name)
            scratch.chmod(0o755)
            cluster = Cluster(self.bin, scratch / "data", scratch, account)
            cluster.create()
            single: list[str | Path] = [self.bin / "postgres", "--single", "-F", "-j", "-D", cluster.data]
            output = account.run([*single, "postgres"], stdin=_ASK_PLPYTHON)
        answer = re.search(r"answer=(\[.*\])", output)
        if answer is None:
            raise SetupError(f"PL/Python does not work in this installation:\n{output.strip()}")
        executable, (major, minor), abi = json.loads(answer[1])
        if (major, minor) < OLDEST_PYTHON:
            needed = ".".join(map(str, OLDEST_PYTHON))
            raise SetupError(f"PL/Python uses Python {major}.{minor}, and pgclust needs {needed} or later")
        if not Path(executable).exists():
            raise SetupError(
                f"PL/Python uses Python {major}.{minor}, whose program {executable} is missing\n"
                f"Install the system's package python{major}.{minor}."
            )
        return Python(Path(executable), f"{major}.{minor}", abi)


def how_to_get(extension: str, major: int) -> str:
    """Tell which system package provides an extension."""
    debian, red_hat = {
        "plpython3u": (f"postgresql-plpython3-{major}", f"postgresql{major}-plpython3"),
        "cube": (f"postgresql-{major}", f"postgresql{major}-contrib"),
    }[extension]
    return f"Install the package {debian} (Debian, Ubuntu) or {red_hat} (Red Hat) on the database host."
