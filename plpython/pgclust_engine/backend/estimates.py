"""Answering the planner, which asks how many rows a source has while it plans the caller's query."""

from collections.abc import Iterator

from pgclust_engine.backend.entry import serve
from pgclust_engine.common.arguments import Arguments, parse_json
from pgclust_engine.database.plans import planned_rows
from pgclust_engine.database.session import Session
from pgclust_engine.runtime.errors import DatabaseError, UserError

# Planning a source that calls pgclust asks again, and for a view that clusters itself without end.
_MAX_DEPTH = 4
# A cancel or a timeout, a lock that was not granted in time, and a deadlock or a conflict with recovery.
_INTERRUPTIONS = ("57", "55P03", "40")

_depth = 0


def plan_source(arguments: str, search_path: str) -> Iterator[tuple[int | None, str | None]]:
    """Yield the estimate, or an interruption. Whatever is wrong with the source is left for the call to report."""
    return serve(
        lambda session: [(_estimate(session, arguments), None)], search_path, lambda failure: (None, failure)
    )


def _estimate(session: Session, arguments: str) -> int | None:
    global _depth
    if _depth >= _MAX_DEPTH:
        return None
    _depth += 1
    try:
        return planned_rows(session, Arguments(parse_json(arguments, "an argument")))
    except (UserError, DatabaseError) as error:
        if error.sqlstate.startswith(_INTERRUPTIONS):
            raise
        return None
    finally:
        _depth -= 1
