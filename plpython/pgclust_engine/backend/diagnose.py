"""What the backend really runs, for `pgclust doctor`."""

import os
import platform
import sys
from collections.abc import Iterator

import llvmlite
import numba
import numpy as np

import pgclust_engine
from pgclust_engine.backend.entry import RecordRow, serve_records
from pgclust_engine.database.call import Call
from pgclust_engine.kernels import cache
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.precompile import all_kernels


def diagnose() -> Iterator[RecordRow]:
    """Describe the Python, the libraries and the kernel cache."""
    return serve_records("diagnose", "{}", "", _describe)


def _describe(call: Call) -> list[Record]:
    # Paths on the server are no business of ordinary roles.
    call.session.query("SELECT current_setting('data_directory')")
    installed = call.session.value("SELECT extversion FROM pg_extension WHERE extname = 'pgclust'")
    versions = {
        pgclust_engine: installed,
        np: np.__version__,
        numba: numba.__version__,
        llvmlite: llvmlite.__version__,
    }
    modules = {
        module.__name__: {"version": version, "path": module.__path__[0]}
        for module, version in versions.items()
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
