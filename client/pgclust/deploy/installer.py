"""Adds pgclust's files to a PostgreSQL installation, and removes them.

Each build of the engine has a folder of its own that later installs leave alone, and a database names its
folder in its functions. So a database keeps working until it is updated, whatever is installed meanwhile.
"""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from pgclust.deploy import SetupError, packages
from pgclust.deploy.account import Account
from pgclust.deploy.engine import compile_kernels, kernels_are_lazy, place_engine
from pgclust.deploy.files import LOCK_FILE, exclusive, remove, replace_files
from pgclust.deploy.installation import Installation
from pgclust.deploy.release import CONTROL_FILE, SCRIPT_HEADER, Release, version_key

_BYTES_FOR_ENGINE_AND_KERNELS = 100 * 2**20


class Plan:
    """What installing a release into an installation would do."""

    def __init__(self, installation: Installation, release: Release, account: Account) -> None:
        """Check all that can be checked, and change nothing."""
        installation.check()
        _check_writable(installation)
        if os.geteuid() not in (0, account.uid):
            raise SetupError(f'the server runs as "{account.name}"; run this as that user or as root')
        if account.uid == 0:
            raise SetupError("PostgreSQL never runs as root; name the server's user with --user")
        installed = installation.installed_version()
        if installed and version_key(installed) > version_key(release.version):
            raise SetupError(f"pgclust {installed} is installed, which is newer than this {release.version}")

        self.installation = installation
        self.account = account
        self.release = release
        self.python = installation.python(account)
        self.engine = installation.folder / f"engine-{release.name}"
        self.packages = installation.folder / packages.folder_name(self.python)
        self.engine_paths = [self.engine, self.packages]
        self.fetches_packages = not packages.are_usable(self.packages, self.python, account)
        needed = _BYTES_FOR_ENGINE_AND_KERNELS + self.fetches_packages * packages.BYTES_NEEDED
        _check_space(_nearest_folder(installation), needed)
        self.files = release.extension_files(self.engine_paths, installation.kernels)

    def describe(self) -> str:
        """The plan as a table for the terminal."""
        rows = {
            "pgclust": self.release.version,
            "server": f"PostgreSQL {self.installation.major} in {self.installation.bin}",
            "server's user": self.account.name,
            "PL/Python": f"Python {self.python.version}, {self.python.executable}",
            "engine": self.engine,
            "packages": f"{self.packages} ({'to fetch' if self.fetches_packages else 'present'})",
            "kernels": self.installation.kernels,
            "extension": f"{self.installation.extensions} ({', '.join(self.files)})",
        }
        return "\n".join(f"{name:<15}{value}" for name, value in rows.items())

    def apply(self) -> None:
        """Nothing that a database uses changes before the last step, which is a few renames."""
        installation = self.installation
        with exclusive(installation.folder):
            with ExitStack() as undo:
                for folder in *self.engine_paths, installation.kernels:
                    if not folder.exists():
                        undo.callback(remove, folder)
                if self.fetches_packages:
                    packages.install(self.packages, self.python, self.account)
                place_engine(self.release, self.engine, self.python.executable)
                self.account.own(installation.kernels.resolve(), 0o755)
                if not kernels_are_lazy():
                    compile_kernels(
                        self.python.executable, self.engine_paths, installation.kernels, self.account
                    )
                # Once the first script is renamed, a database may come to use the new folders.
                replace_files(installation.extensions, self.files, when_staged=undo.pop_all)
            for script in _scripts(installation):
                if script.name not in self.files:
                    script.unlink()


def installed_paths(installation: Installation) -> list[Path]:
    """What `Plan.apply` made, starting with the file that offers the extension."""
    folder = installation.folder
    if not (folder / LOCK_FILE).exists():
        return []
    patterns = ("engine-*", "packages-*", ".*.staged")
    made = [path for pattern in patterns for path in sorted(folder.glob(pattern))]
    paths = [installation.extensions / CONTROL_FILE, *_scripts(installation), *made, installation.kernels]
    return [path for path in paths if os.path.lexists(path)] + [folder / LOCK_FILE]


def uninstall(installation: Installation) -> None:
    """Remove pgclust's files from the installation."""
    _check_writable(installation)
    with exclusive(installation.folder):
        for path in installed_paths(installation):
            remove(path)
    with suppress(OSError):  # it holds files that are not ours
        installation.folder.rmdir()


def _scripts(installation: Installation) -> list[Path]:
    scripts = sorted(installation.extensions.glob("pgclust--*.sql"))
    return [path for path in scripts if path.read_bytes().startswith(SCRIPT_HEADER.encode())]


def _nearest_folder(installation: Installation) -> Path:
    return installation.folder if installation.folder.exists() else installation.libraries


def _check_writable(installation: Installation) -> None:
    for folder in installation.extensions, _nearest_folder(installation):
        if not os.access(folder, os.W_OK):
            raise SetupError(f"cannot write to {folder}\nRun this as the folder's owner, or with sudo.")


def _check_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise SetupError(f"{folder} has {free >> 20} MB free, and the install needs {needed >> 20} MB")
