"""Compiled kernels on disk.

numba's own cache misses edits to helpers in other files and fails on a damaged or unwritable folder. This one
names each folder after a hash of the module and of all that it imports, and checks each file before loading it.
"""

import ast
import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

_ROOT = Path(__file__).parents[2]
_ENGINE = "pgclust_engine"
_DIGEST_BYTES = 32
_NEVER_COMPILED = {
    f"{_ENGINE}.{name}" for name in ("runtime.errors", "runtime.job", "kernels.cache", "common.arguments")
}

folder: Path | None = None


def use_folder(path: str | Path) -> None:
    """Keep compiled kernels in this folder from now on."""
    global folder
    folder = Path(path)


@cache
def _source(module: str) -> str | None:
    """Find the file of a module or package of the engine."""
    stem = os.path.join(_ROOT, *module.split("."))
    files = (f"{stem}/__init__.py", f"{stem}.py") if module.partition(".")[0] == _ENGINE else ()
    return next(filter(os.path.isfile, files), None)


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Yield the full name of all that a source imports, anywhere and in any form."""
    # Parsing all of it would slow each backend's first call, so stop at the blank line after the last "import".
    end = source.find(b"\n\n", max(source.rfind(b"import"), 0))
    try:
        tree = ast.parse(source if end < 0 else source[:end])
    except SyntaxError:
        tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield base
            if (_source(base) or "").endswith("__init__.py"):
                yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            # `import a.b.c` gives access to a and a.b too.
            for alias in node.names:
                yield from (alias.name.rsplit(".", depth)[0] for depth in range(alias.name.count(".") + 1))


@cache
def _inspect(module: str) -> tuple[bytes, set[str]]:
    """Hash a module's source, and list the engine's modules that it imports."""
    path = Path(_source(module) or module)
    source, package = path.read_bytes(), module if path.stem == "__init__" else module.rpartition(".")[0]
    return hashlib.sha256(source).digest(), set(filter(_source, _imports(source, package))) - _NEVER_COMPILED


@cache
def _module_digest(module: str) -> str:
    """Hash a module and all that it imports, directly or not."""
    found, waiting = {module}, [module]
    while waiting:
        new = _inspect(waiting.pop())[1] - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(_inspect(name)[0] for name in sorted(found))).hexdigest()[:16]


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One kernel's file, behind the interface that a numba dispatcher expects."""

    def __init__(self, module: str, name: str) -> None:
        self._module = module
        self._name = name

    def _path(self, root: Path, context: Any) -> Path:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        build = (*versions, numba.config.BOUNDSCHECK, context.codegen().magic_tuple())
        build_digest = hashlib.sha256(repr(build).encode()).hexdigest()[:12]
        return root / f"{self._module}-{_module_digest(self._module)}" / f"{self._name}-{build_digest}.bin"

    def read(self, context: Any) -> bytes | None:
        """The stored kernel, unless it is missing or damaged."""
        if folder is None:
            return None
        try:
            stored = self._path(folder, context).read_bytes()
        except OSError:
            return None
        digest, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return payload if hashlib.sha256(payload).digest() == digest else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Rebuild the stored kernel, or return None."""
        payload = self.read(context)
        if payload is None:
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store a compiled kernel, unless the folder cannot be written."""
        if folder is None:
            return
        if compiled.library.has_dynamic_globals:
            raise TypeError(f"kernel {self._name} holds addresses that another process cannot use")
        path = self._path(folder, compiled.target_context)
        payload = serialize.dumps(compiled._reduce())
        staged = path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged.write_bytes(hashlib.sha256(payload).digest() + payload)
                staged.replace(path)
            finally:
                staged.unlink(missing_ok=True)
