"""What one version of pgclust ships, and the extension files assembled from it."""

import hashlib
import importlib.metadata
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pgclust.deploy import SetupError

CONTROL_FILE = "pgclust.control"
# A pseudo-version: updating to it and back reloads the functions without a change of version.
RELOAD = "reload"
# Other roles may create functions in the extension's schema, and on the path a closer match there would win over
# pg_catalog's. So the scripts leave it off the path, and write @extschema@ before each public name.
SCRIPT_HEADER = """\\echo Use "CREATE EXTENSION pgclust" or "ALTER EXTENSION pgclust UPDATE". \\quit
SET LOCAL search_path = pg_catalog, pg_temp;
"""
_CALL = re.compile(r"@call (?P<module>[\w.]+)\.(?P<function>\w+)\((?P<arguments>.*)\)@")


@dataclass(frozen=True)
class Release:
    """A version, and the folders of its engine and its SQL."""

    version: str
    engine: Path
    sql: Path
    migrations: Path

    @classmethod
    def from_checkout(cls, root: Path) -> Self:
        """Describe the release in a checkout."""
        version = tomllib.loads(_read(root / "pyproject.toml"))["project"]["version"]
        return cls(version, root / "plpython" / "pgclust_engine", root / "sql", root / "migrations")

    @classmethod
    def current(cls) -> Self:
        """The release that this code belongs to, in a wheel or in a checkout."""
        here = Path(__file__).resolve().parent
        if not (here / "sql").is_dir():
            return cls.from_checkout(here.parents[2])
        version = importlib.metadata.version("pgclust")
        return cls(version, here.parents[1] / "pgclust_engine", here / "sql", here / "migrations")

    @cached_property
    def name(self) -> str:
        """The version and a hash of the contents, so that two different builds never share a folder."""
        digest = hashlib.sha256()
        for folder in self.engine, self.sql, self.migrations:
            for path in sorted(folder.rglob("*")):
                if path.suffix in (".py", ".sql", ".control", ".in", ".j2"):
                    digest.update(f"{path.relative_to(folder)}\0".encode() + path.read_bytes() + b"\0")
        return f"{self.version}-{digest.hexdigest()[:12]}"

    def engine_files(self) -> dict[Path, bytes]:
        """Contents by path, which starts with the package's name."""
        return {path.relative_to(self.engine.parent): path.read_bytes() for path in self.engine.rglob("*.py")}

    def wrappers(self) -> str:
        """The SQL of the public functions that are written from signatures."""
        # They import the engine, which takes a second.
        from pgclust.deploy.aggregates import write_aggregates
        from pgclust.deploy.wrappers import write_wrappers

        functions = write_wrappers(_read(self.sql / "wrapper.sql.j2"))
        return f"{functions}\n{write_aggregates(_read(self.sql / 'fit.sql.j2'))}"

    def _written_out(self, text: str) -> str:
        text = _CALL.sub(lambda call: "\n" + _read(self.sql / "call.in").format_map(call.groupdict()), text)
        return re.sub("@wrappers@", lambda _: self.wrappers(), text)

    def extension_files(self, engine_paths: Sequence[Path], kernel_cache: Path) -> dict[str, str]:
        """Texts by file name. The control file is last, as it puts the others to use."""
        loader = _read(self.sql / "loader.sql")
        values = {"engine_paths": python_list(engine_paths), "kernel_cache": _python_literal(kernel_cache)}
        loader = re.sub("@(engine_paths|kernel_cache)@", lambda match: values[match[1]], loader)
        topics = sorted(self.sql.glob("functions/*.sql"))
        functions = [loader, *(self._written_out(_read(topic)) for topic in topics)]
        versions = sorted((path.stem for path in self.migrations.glob("*.sql")), key=version_key)
        if versions[-1:] != [self.version]:
            raise SetupError(f"the last file in {self.migrations} must be {self.version}.sql")
        migrations = [_read(self.migrations / f"{version}.sql") for version in versions]

        files = {f"pgclust--{self.version}.sql": _script(*migrations, *functions)}
        for index, earlier in enumerate(versions[:-1], start=1):
            files[f"pgclust--{earlier}--{self.version}.sql"] = _script(*migrations[index:], *functions)
        files[f"pgclust--{self.version}--{self.version}-{RELOAD}.sql"] = _script()
        files[f"pgclust--{self.version}-{RELOAD}--{self.version}.sql"] = _script(*functions)
        files[CONTROL_FILE] = _read(self.sql / CONTROL_FILE).replace("@version@", self.version)
        return files


def version_key(version: str) -> tuple[int, ...]:
    """Return what sorts versions by their numbers."""
    return tuple(map(int, re.findall(r"\d+", version)))


def python_list(paths: Sequence[Path]) -> str:
    """Write paths as a Python list, for the loader."""
    return f"[{', '.join(map(_python_literal, paths))}]"


def _python_literal(path: Path) -> str:
    """Escape all but plain characters, so that no path ends the SQL quoting or looks like a placeholder."""
    escaped = re.sub(r"[^A-Za-z0-9_ ./+-]", lambda match: f"\\U{ord(match[0]):08x}", str(path))
    return f"'{escaped}'"


def _script(*parts: str) -> str:
    return "\n".join([SCRIPT_HEADER, *parts])


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
