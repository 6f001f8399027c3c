"""Prepares the engine with the Python that the server uses."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pgclust.deploy import SetupError
from pgclust.deploy.account import Account
from pgclust.deploy.files import staged_folder
from pgclust.deploy.progress import step
from pgclust.deploy.release import Release

# Paths go in as arguments: PYTHONPATH cannot hold a colon.
_PRECOMPILE = """
import runpy, sys
sys.path[:0] = sys.argv[2:]
del sys.argv[2:]
runpy.run_module("pgclust_engine.precompile", run_name="__main__", alter_sys=True)
"""


def kernels_are_lazy() -> bool:
    """Whether PGCLUST_LAZY_KERNELS leaves each kernel to be compiled at its first call."""
    return os.environ.get("PGCLUST_LAZY_KERNELS") == "1"


def place_engine(release: Release, folder: Path, python: Path) -> None:
    """Unless it is there intact, copy the engine, with bytecode that the server could not write itself."""
    files = release.engine_files()
    if all(
        (folder / name).is_file() and (folder / name).read_bytes() == text for name, text in files.items()
    ):
        return
    with staged_folder(folder) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(text)
        Account.current().run([python, "-m", "compileall", "-q", staging])


def compile_kernels(python: Path, engine_paths: Sequence[Path], cache: Path, account: Account) -> None:
    """Compile all kernels into the cache as the server's user, and show the progress."""
    other_lines = []
    command: list[str | Path] = [python, "-u", "-c", _PRECOMPILE, cache, *engine_paths]
    with step("Compiling the kernels (once; this takes a few minutes)") as report:
        with account.spawn(command) as process:
            for line in process.stdout or ():
                if count := re.match(r"(\d+)/(\d+) ", line):
                    report(int(count[1]), int(count[2]))
                else:
                    other_lines.append(line)
        if process.returncode:
            raise SetupError(f"could not compile the kernels:\n{''.join(other_lines[-20:]).strip()}")
