"""The engine's NumPy and numba, in a folder apart from the system's Python packages."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.files import staged_folder
from pgclust.deploy.installation import Python
from pgclust.deploy.progress import step

NUMBA_SERIES = "0.68"
REQUIREMENTS = ("numpy>=2", f"numba=={NUMBA_SERIES}.*")
# The downloads, pip's unpacked copy and ours.
BYTES_NEEDED = 900 * 2**20

# Run without site-packages, so that the system's copies cannot stand in for missing ones.
_IMPORT_ALL = "import sys; sys.path.insert(0, sys.argv[1]); import numpy, numba"


def folder_name(python: Python) -> str:
    """The name of the packages' folder, which versions of pgclust with the same requirements share."""
    return f"packages-{python.abi}-{hashlib.sha256(repr(REQUIREMENTS).encode()).hexdigest()[:8]}"


def are_usable(folder: Path, python: Python, account: Account) -> bool:
    """Whether the server's user can import the packages from the folder."""
    try:
        _import_all(folder, python, account)
    except SetupError:
        return False
    return True


def install(folder: Path, python: Python, account: Account) -> None:
    """Fetch the packages with pip, under the caller's environment, so its index, proxy and certificates apply."""
    with step(f"Fetching NumPy and numba for Python {python.version}"), staged_folder(folder) as staging:
        pip = [sys.executable, "-m", "pip", "--python", str(python.executable), "--no-input", "--quiet"]
        options = ["--target", str(staging), "--no-user", "--only-binary=:all:", "--root-user-action=ignore"]
        env = {**os.environ, "PIP_REQUIRE_VIRTUALENV": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        command = [*pip, "install", *options, *REQUIREMENTS]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode:
            raise SetupError(f"pip could not install {', '.join(REQUIREMENTS)}:\n{done.stderr.strip()}")
        _import_all(staging, python, account)


def _import_all(folder: Path, python: Python, account: Account) -> None:
    account.run([python.executable, "-S", "-B", "-c", _IMPORT_ALL, folder])
