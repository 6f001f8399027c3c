"""Running statements through PL/Python.

The engine is entered through a STABLE function with a pinned search_path, so a plain statement shares the calling
query's snapshot and cannot be redirected. For any other kind, the engine calls itself through pgclust.resume() or
pgclust.resume_volatile(), whose attributes then hold for the statements that it runs.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, TypeVar

import plpy

from pgclust_engine.backend import encoding, process
from pgclust_engine.database.session import Value, explained
from pgclust_engine.runtime.errors import DatabaseError

R = TypeVar("R")

# The types of the values that a kept plan may have. Those of an extension could be dropped under it.
_LASTING_TYPES = {"pg_catalog.text", "text[]", "oid", "oid[]", "int4"}
_KEPT_PLANS = 64

_pending: list[Callable[[], None]] = []


class _Guard:
    """It stands around every statement, where a generator would cost more than the simplest of them."""

    def __enter__(self) -> None:
        process.refuse_parallel_mode()
        self._strict = encoding.allow_raw_bytes()

    def __exit__(self, kind: object, error: BaseException | None, frames: object) -> None:
        encoding.restore(self._strict)
        if not isinstance(error, plpy.SPIError) or "spidata" not in vars(error):
            return
        code, detail, hint = error.spidata[:3]
        # PostgreSQL packs the five characters of an SQLSTATE into six bits each.
        sqlstate = "".join(chr((code >> 6 * at & 0x3F) + ord("0")) for at in range(5))
        texts = (text and encoding.from_server(text) for text in (str(error), detail, hint))
        raise explained(DatabaseError(sqlstate, *texts)) from None


def calling_postgresql() -> AbstractContextManager[None]:
    """Guard a call of plpy, and turn its errors into `DatabaseError`."""
    return _Guard()


def prepare(statement: str, values: Sequence[Value] = ()) -> Any:
    """Parse and analyse a statement, and return plpy's plan."""
    with calling_postgresql():
        types = [encoding.for_server(value.type) for value in values]
        return plpy.prepare(encoding.for_server(statement), types)


def execute(statement: str, values: Sequence[Value] = ()) -> Any:
    """Run a statement, and return plpy's result."""
    plan = prepare(statement, values)
    with calling_postgresql():
        return plan.execute([value.value for value in values])


def execute_kept(statement: str, values: Sequence[Value] = (), role: str = "") -> Any:
    """Run a statement, and keep its plan: a query of the catalog takes several times as long to plan as to run.

    PostgreSQL plans it anew when search_path or an object that it uses changes, and checks rights at each run. Only
    the right to use a schema is checked just once, so a statement that names the user's schemas is kept for a `role`.
    """
    types = tuple([value.type for value in values])
    if not _LASTING_TYPES.issuperset(types):
        return execute(statement, values)
    with calling_postgresql():
        return _kept_plan(statement, types, role).execute([value.value for value in values])


def execute_again(statement: str, *texts: str | None) -> Any:
    """Run a fixed statement, whose plan is kept, with values of type text."""
    with calling_postgresql():
        return _kept_plan(statement, ("pg_catalog.text",) * len(texts), "").execute(texts)


@lru_cache(_KEPT_PLANS)
def _kept_plan(statement: str, types: tuple[str, ...], role: str) -> Any:
    return plpy.prepare(encoding.for_server(statement), types)


def let_cancel_through() -> None:
    """Make PostgreSQL act on a pending cancel, which it does at any statement."""
    execute_again("SELECT 1")


def close_cursor(name: str) -> None:
    """Close a cursor by its name."""
    execute_again("SELECT pgclust.close_cursor($1)", name)


def reenter(statement: str, action: Callable[[], R]) -> R:
    """Run `action` inside a statement that calls pgclust.resume() or pgclust.resume_volatile()."""
    results: list[R] = []
    errors: list[Exception] = []

    def step() -> None:
        # An exception that crossed PL/Python would lose its class and gain a traceback.
        try:
            results.append(action())
        except Exception as error:
            errors.append(error)

    _pending.append(step)
    try:
        execute_again(statement)
    finally:
        _pending.clear()
    if errors:
        raise errors.pop()
    return results.pop()


def resume() -> None:
    """Run the action that `reenter` was given. Called by anyone else, it does nothing."""
    if _pending:
        _pending.pop()()


def volatile(action: Callable[[], R]) -> R:
    """Run `action` where statements may write, and each sees a new snapshot."""
    return reenter("SELECT pgclust.resume_volatile()", action)
