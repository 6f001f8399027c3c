"""What the extension's PL/Python functions call."""

import importlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pgclust_engine.backend import failures, output, process
from pgclust_engine.backend.host import begin
from pgclust_engine.backend.spi import resume
from pgclust_engine.backend.spill import offered_blocks
from pgclust_engine.pipeline import fit as clustering

__all__ = ["label_chunks", "offered_blocks", "record_rows", "resume"]

Row = TypeVar("Row")

# A shorter call cannot have touched much memory.
_SMALL_CALL_SECONDS = 0.1
_TASKS = {path.stem: path for path in (Path(__file__).parents[1] / "tasks").rglob("[!_]*.py")}


def handler(task: str, name: str) -> Any:
    """A task's own function, else that of an algorithm. Only names of shipped modules reach the import."""
    module: Any = clustering
    if task in _TASKS:
        module = importlib.import_module(
            ".".join(_TASKS[task].relative_to(Path(__file__).parents[2]).with_suffix("").parts)
        )
    return getattr(module, name, None) or getattr(clustering, name)


def label_chunks(task: str, arguments: str, search_path: str) -> Iterator[output.Chunk]:
    def run() -> Iterable[output.Chunk]:
        with begin(task, arguments, search_path) as call:
            return handler(task, "labels")(call).chunks()  # type: ignore[no-any-return]

    return _serve(run, lambda failure: output.Chunk(failure=failure))


def record_rows(
    task: str, arguments: str, search_path: str, tree: bytes | None = None
) -> Iterator[tuple[str | None, str | None]]:
    def run() -> Iterable[tuple[str | None, str | None]]:
        with begin(task, arguments, search_path) as call:
            returns_ids = call.arguments.values.get("table") == "tree"
            records = handler(task, "records")(
                replace(call, without_key="refuse" if returns_ids else "no ids", tree=tree)
            )
        return ((json.dumps(output.plain(record), ensure_ascii=False), None) for record in records)

    return _serve(run, lambda failure: (None, failure))


def _serve(run: Callable[[], Iterable[Row]], failed: Callable[[str], Row]) -> Iterator[Row]:
    """An error, also one between two rows, becomes a last row that pgclust.fail() raises."""
    start = time.monotonic()
    try:
        yield from run()
    except Exception as error:
        yield failed(failures.describe(error))
    finally:
        if time.monotonic() - start > _SMALL_CALL_SECONDS:
            process.return_free_memory()
