"""What the backend really runs, for `pgclust doctor`."""

import importlib
import os
import platform
import sys
from pathlib import Path
from typing import Any

from pgclust_engine.backend import spi
from pgclust_engine.backend.host import Call
from pgclust_engine.kernels import cache
from pgclust_engine.precompile import all_kernels


def records(call: Call) -> list[dict[str, Any]]:
    # Paths on the server are no business of ordinary roles.
    spi.execute("SELECT current_setting('data_directory')")
    installed = spi.scalar("SELECT extversion FROM pg_extension WHERE extname = 'pgclust'")
    modules = {}
    for name in ("pgclust_engine", "numpy", "numba", "llvmlite"):
        module = importlib.import_module(name)
        modules[name] = {
            "version": getattr(module, "__version__", installed),
            "path": str(Path(module.__path__[0])),
        }
    kernels = all_kernels()
    folder = {
        "path": str(cache.folder),
        "writable": os.access(str(cache.folder), os.W_OK),
        "kernels": len(kernels),
        "missing": sum(not kernel.is_cached() for kernel in kernels),
    }
    return [
        {
            "python": platform.python_version(),
            "executable": sys.executable,
            "modules": modules,
            "cache": folder,
        }
    ]
