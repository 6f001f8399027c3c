"""Running one of the engine's tasks on a connection."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, NamedTuple, TypeVar

import psycopg

from pgclust.connecting import OLDEST_POSTGRESQL
from pgclust.local.errors import as_psycopg_error
from pgclust.local.host import LocalHost, local_job
from pgclust.local.link import Link, linked
from pgclust.local.preferences import Preferences
from pgclust.local.session import ClientSession
from pgclust.local.snapshots import SnapshotMoved
from pgclust.local.transaction import Transaction, transaction
from pgclust.notices import Notice
from pgclust_engine.common.arguments import Arguments, parse_json
from pgclust_engine.database.call import Call
from pgclust_engine.database.session import Session, text
from pgclust_engine.runtime.errors import Error, NotSupported

R = TypeVar("R")

_KEEP_ALIVE_SECONDS = 2.0
_UNIT_SECONDS = {"ms": 0.001, "s": 1.0}


class Request(NamedTuple):
    """A call of a task."""

    task: str
    # The SQL type and the text of each argument that PostgreSQL is to convert, by its name.
    typed: Mapping[str, tuple[str, str | None]]
    # Arguments that the task gets as they are.
    ready: Mapping[str, Any]
    writes: bool = False


def run_on_connection(
    connection: psycopg.Connection[Any], request: Request, work: Callable[[Call], R], preferences: Preferences
) -> tuple[R, list[Notice]]:
    """Return what `work` makes of the call, and the engine's messages. Errors are psycopg's."""
    try:
        if connection.info.server_version // 10000 < OLDEST_POSTGRESQL:
            version = connection.info.parameter_status("server_version")
            raise NotSupported(f"pgclust needs PostgreSQL {OLDEST_POSTGRESQL} or later, not {version}")
        with linked(connection) as link, transaction(link, request.writes) as begun:
            can_hold = begun.is_read_committed and begun.may_create_temporary_functions
            try:
                return _attempt(link, begun, request, work, preferences, can_hold and request.writes)
            except SnapshotMoved:
                # A call that only reads creates no function unless it turns out to need one.
                if not can_hold or request.writes:
                    raise
            return _attempt(link, begun, request, work, preferences, True)
    except Error as error:
        raise as_psycopg_error(error) from None


def _attempt(
    link: Link,
    begun: Transaction,
    request: Request,
    work: Callable[[Call], R],
    preferences: Preferences,
    holds: bool,
) -> tuple[R, list[Notice]]:
    host = LocalHost(request.task, preferences, _keep_alive(link, begun))
    limits = begun.settings["pgclust.max_memory"], begun.settings["pgclust.threads"]
    with (
        closing(ClientSession(link, begun, holds)) as session,
        session.savepoint(),
        local_job(host, *limits) as job,
    ):
        call = Call(request.task, Arguments({**_converted(session, request), **request.ready}), session, job)
        job.phase("starting")
        result = work(call) if request.writes else session.in_snapshot(lambda: work(call))
        session.snapshots.drop_functions()
    return result, host.notices


def _converted(session: Session, request: Request) -> dict[str, Any]:
    """The arguments as the SQL function would pass them on."""
    if not request.typed:
        return {}
    casts = [f"${number}::{kind}" for number, (kind, _) in enumerate(request.typed.values(), 1)]
    listed = session.value(
        f"SELECT {session.stable_json(casts)}", *(text(value) for _, value in request.typed.values())
    )
    return dict(zip(request.typed, parse_json(listed, "an argument"), strict=True))


def _keep_alive(link: Link, begun: Transaction) -> Callable[[], None]:
    """While the client computes, it sends a statement now and then.

    So the server does not take the transaction for an abandoned one, and a lost connection ends the call early.
    """
    timeout = re.fullmatch(r"(\d+)(ms|s)", begun.settings["idle_in_transaction_session_timeout"])
    interval = (
        min(int(timeout[1]) * _UNIT_SECONDS[timeout[2]] / 4, _KEEP_ALIVE_SECONDS)
        if timeout
        else _KEEP_ALIVE_SECONDS
    )

    def keep_alive() -> None:
        if time.monotonic() - link.last_used > interval:
            link.run("SELECT")

    return keep_alive
