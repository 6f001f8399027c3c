"""What the extension's PL/Python functions call."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from pgclust_engine.backend import failures, process
from pgclust_engine.backend.host import begin
from pgclust_engine.backend.output import PackedLabels, pack_labels
from pgclust_engine.backend.session import BackendSession, offered_labels
from pgclust_engine.backend.spi import resume
from pgclust_engine.backend.spill import offered_blocks
from pgclust_engine.database.call import Call
from pgclust_engine.database.session import Session
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.records import record_json
from pgclust_engine.runtime.errors import WrongState
from pgclust_engine.tasks.registry import find_task

# SQL finds these two through GD, as they only serve a call that is running.
__all__ = ["offered_blocks", "resume"]

Row = TypeVar("Row")
# A record as JSON, or the error that ends the result.
RecordRow = tuple[str | None, str | None]

# A shorter call cannot have touched much memory.
_SMALL_CALL_SECONDS = 0.1


def label_batches(name: str, arguments: str, search_path: str) -> Iterator[PackedLabels]:
    """Run a task that labels rows."""

    def run(session: Session) -> Iterable[PackedLabels]:
        if name == "computed_labels":
            if not offered_labels:
                raise WrongState("no cluster_table is running")
            return pack_labels(offered_labels[-1])
        with begin(name, arguments, session) as call:
            task = find_task(name)
            return pack_labels(task.labels(call), task.signature_of(call))

    return serve(run, search_path, lambda failure: PackedLabels(failure=failure))


def record_rows(name: str, arguments: str, search_path: str) -> Iterator[RecordRow]:
    """Run a task that returns a table of its own."""
    return serve_records(name, arguments, search_path, lambda call: find_task(name).records(call))


def serve_records(
    name: str, arguments: str, search_path: str, records: Callable[[Call], Iterable[Record]]
) -> Iterator[RecordRow]:
    """Run `records` as a call. The functions that only the server has come here directly."""

    def run(session: Session) -> Iterable[RecordRow]:
        with begin(name, arguments, session) as call:
            return ((record_json(record), None) for record in records(call))

    return serve(run, search_path, lambda failure: (None, failure))


def serve(
    run: Callable[[Session], Iterable[Row]], search_path: str, failed: Callable[[str], Row]
) -> Iterator[Row]:
    """Yield the rows of `run`. An error, also one between two rows, becomes a last row that pgclust.fail() raises."""
    start = time.monotonic()
    try:
        with closing(BackendSession(search_path or "")) as session:
            yield from run(session)
    except Exception as error:
        yield failed(failures.describe(error))
    finally:
        if time.monotonic() - start > _SMALL_CALL_SECONDS:
            process.return_free_memory()
