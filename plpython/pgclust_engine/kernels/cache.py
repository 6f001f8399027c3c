"""Compiled kernels on disk.

numba's own cache misses edits to helpers in other files and fails on a damaged or unwritable folder. This one
names each folder after a hash of the module and of all that it imports, and checks each file before loading it.
"""

import hashlib
import os
import pickle
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

_ROOT = Path(__file__).parents[2]
_ENGINE_IMPORT = re.compile(rb"^from (pgclust_engine[\w.]*) import \(?\s*(\w+)", re.MULTILINE)
_DIGEST_BYTES = 32
_NEVER_COMPILED = {
    f"pgclust_engine.{name}"
    for name in ("runtime.errors", "runtime.job", "kernels.cache", "common.arguments")
}

folder: Path | None = None


def use_folder(path: str | Path) -> None:
    global folder
    folder = Path(path)


def _module_file(module: str) -> Path:
    return _ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _module_digest(module: str) -> str:
    source = _module_file(module).read_bytes()
    digest = hashlib.sha256(source)
    for package, name in _ENGINE_IMPORT.findall(source):
        for imported in (package.decode(), f"{package.decode()}.{name.decode()}"):
            if imported not in _NEVER_COMPILED and _module_file(imported).is_file():
                digest.update(_module_digest(imported).encode())
    return digest.hexdigest()[:16]


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One kernel's file, behind the interface that a numba dispatcher expects."""

    def __init__(self, module: str, name: str) -> None:
        self._module = module
        self._name = name

    def _path(self, root: Path, context: Any) -> Path:
        build = (
            sys.implementation.cache_tag,
            numba.__version__,
            np.__version__,
            numba.config.BOUNDSCHECK,
            context.codegen().magic_tuple(),
        )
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
        payload = self.read(context)
        if payload is None:
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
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
