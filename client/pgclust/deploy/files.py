"""File operations that leave either the old state or the new one when interrupted."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

LOCK_FILE = "pgclust.lock"


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create the folder and wait for sole use of it. New files are readable by the server's user."""
    import fcntl  # Windows has none

    umask = os.umask(0o022)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / LOCK_FILE, "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
    finally:
        os.umask(umask)


@contextmanager
def staged_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `target` if the block succeeds."""
    staging = target.with_name(f".{target.name}.staged")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        yield staging
        remove(target)
        staging.rename(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def replace_files(
    folder: Path, texts: Mapping[str, str], when_staged: Callable[[], object] = lambda: None
) -> None:
    """Write every file aside, and only then rename them into place, in order."""
    folder.mkdir(parents=True, exist_ok=True)
    staged = {name: folder / f".{name}.staged" for name in texts}
    try:
        for name, path in staged.items():
            with open(path, "w", encoding="utf-8") as file:
                file.write(texts[name])
                file.flush()
                os.fsync(file.fileno())
        when_staged()
        for name, path in staged.items():
            path.replace(folder / name)
    finally:
        for path in staged.values():
            path.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Remove a file, a folder or a link, but never what a link points to."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def holds(marker: Path, text: str) -> bool:
    """Whether the file exists and has exactly this text."""
    return marker.is_file() and marker.read_text() == text
