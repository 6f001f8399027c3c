"""`python -m pgclust_engine.precompile CACHE_DIR` compiles every kernel, so that no query has to."""

import importlib
import os
import sys
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from pgclust_engine.kernels import cache
from pgclust_engine.kernels.jit import KERNELS, Kernel

_MAX_PROCESSES = 8


def all_kernels() -> list[Kernel[..., Any]]:
    """Import every module that can hold a kernel, and list the kernels."""
    root = Path(__file__).parent
    for layer in ("kernels", "neighbors", "common", "algorithms", "pipeline/tiles"):
        for path in sorted((root / layer).rglob("[!_]*.py")):
            importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
    importlib.import_module("pgclust_engine.pipeline.scaling")
    return KERNELS


def _compile(number: int) -> str:
    KERNELS[number].load()
    return KERNELS[number].name


def main(folder: str) -> None:
    cache.use_folder(folder)
    missing = [number for number, kernel in enumerate(all_kernels()) if not kernel.is_cached()]
    if not missing:
        return
    with get_context("fork").Pool(min(os.cpu_count() or 1, _MAX_PROCESSES)) as pool:
        for done, name in enumerate(pool.imap_unordered(_compile, missing), 1):
            print(f"{done}/{len(missing)} {name}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
