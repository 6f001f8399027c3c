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
    versions = {pgclust_engine: installed} | {module: module.__version__ for module in (np, numba, llvmlite)}
    modules = {
        module.__name__: {"version": versions[module], "path": module.__path__[0]} for module in versions
    }
    kernels = all_kernels()
    folder = {
        "path": str(cache.folder),
        "writable": os.access(str(cache.folder), os.W_OK),
        "kernels": len(kernels),
        "missing": sum(not kernel.is_cached() for kernel in kernels),
    }
    python = {"python": platform.python_version(), "executable": sys.executable}
    return [{**python, "modules": modules, "cache": folder}]
