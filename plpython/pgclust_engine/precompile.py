"""`python -m pgclust_engine.precompile CACHE_DIR` compiles every kernel, so that no query has to."""

import importlib
import os
import pkgutil
import sys
from multiprocessing import get_context
from typing import Any

from pgclust_engine import algorithms, common, kernels, neighbors, pipeline
from pgclust_engine.kernels import cache
from pgclust_engine.kernels.jit import KERNELS, Kernel

_MAX_PROCESSES = 8


def all_kernels() -> list[Kernel[..., Any]]:
    """Import every module that can hold a kernel, and list the kernels."""
    for layer in (kernels, neighbors, common, algorithms, pipeline):
        for module in pkgutil.walk_packages(layer.__path__, f"{layer.__name__}."):
            importlib.import_module(module.name)
    return KERNELS


def _compile(number: int) -> str:
    KERNELS[number].load()
    return KERNELS[number].name


def main(folder: str) -> None:
    """Compile the kernels that the cache lacks, and print a line for each."""
    cache.use_folder(folder)
    missing = [number for number, kernel in enumerate(all_kernels()) if not kernel.is_cached()]
    if not missing:
        return
    with get_context("fork").Pool(min(os.cpu_count() or 1, _MAX_PROCESSES)) as pool:
        for done, name in enumerate(pool.imap_unordered(_compile, missing), 1):
            print(f"{done}/{len(missing)} {name}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
