"""Statements over libpq's pipeline mode, so that many share one round trip, and some can be sent ahead."""

import selectors
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple

import psycopg
from psycopg import pq
from psycopg.pq.abc import PGresult

from pgclust.local.errors import server_error
from pgclust_engine.runtime.errors import DatabaseError

# On Windows, Ctrl-C does not end a wait.
_WAIT_SECONDS = 0.1
_CANCEL_SECONDS = 0.3
COPY_HEADER, COPY_TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"


class Parameter(NamedTuple):
    """The value of a placeholder, as it is sent."""

    oid: int
    data: bytes | None
    is_binary: bool = False


class Statement(NamedTuple):
    """One statement."""

    sql: str
    parameters: Sequence[Parameter] = ()
    # Whether its result is wanted in binary form.
    is_binary: bool = False
    # Whether it is only parsed.
    is_dry: bool = False


# The results of statements that were sent together. It fills as they arrive.
Results = list[PGresult]


class Link:
    """A connection for the length of a call.

    After a statement has failed, each later one raises the same error until `recover`. So the engine's cleaning up,
    which cannot run in an aborted transaction, hides no error behind its own.
    """

    def __init__(self, connection: psycopg.Connection[Any], selector: selectors.BaseSelector) -> None:
        self.connection, self._pgconn, self._selector = connection, connection.pgconn, selector
        # psycopg calls SQL_ASCII "ascii", although any bytes pass through it.
        self.encoding = "utf-8" if connection.info.encoding == "ascii" else connection.info.encoding
        self.failure: BaseException | None = None
        self.last_used = time.monotonic()
        self._deferred: list[Statement] = []
        self._awaited: deque[Results] = deque()

    def defer(self, *statements: Statement | str) -> None:
        """Run statements before the next ones that are sent, at no round trip of their own."""
        if self.failure is None:
            self._deferred += (Statement(each) if isinstance(each, str) else each for each in statements)

    def run(self, *statements: Statement | str) -> Results:
        """Run statements, and return their results."""
        results = self.wait_for(self.send(*statements))
        return results[len(results) - len(statements) :]

    def send(self, *statements: Statement | str) -> Results:
        """Send statements after those that were deferred, and do not wait for them."""
        self.defer(*statements)
        with self._remembering_failure():
            waiting, self._deferred = self._deferred, []
            for statement in waiting:
                self._send(statement)
            self._pgconn.pipeline_sync()
            self._awaited.append([])
            return self._awaited[-1]

    def wait_for(self, results: Results) -> Results:
        """Wait until these results, and all before them, have arrived."""
        with self._remembering_failure():
            while any(results is awaited for awaited in self._awaited):
                self._receive()
        return results

    def copy_in(self, statement: str, blocks: Iterable[bytes]) -> int:
        """Run a binary COPY FROM STDIN, for which pipeline mode is left, and return its rows."""
        if self._deferred or self._awaited:
            self.run()
        with self._remembering_failure():
            self._pgconn.exit_pipeline_mode()
            self._pgconn.send_query(statement.encode(self.encoding))
            self._raise_if_failed(self._next_result())
            for block in chain([COPY_HEADER], blocks, [COPY_TRAILER]):
                self._pgconn.put_copy_data(block)
                while self._pgconn.flush():
                    self._exchange()
            self._pgconn.put_copy_end()
            result = self._next_result()
            self._raise_if_failed(result)
            self._next_result()
            self._pgconn.enter_pipeline_mode()
        return (result and result.command_tuples) or 0

    def recover(self, savepoint: str) -> None:
        """Go back to a savepoint, unless the failure ends the call: a cancel, Ctrl-C, or a lost connection."""
        if isinstance(self.failure, DatabaseError) and not self.failure.sqlstate.startswith(("08", "57")):
            self.reset()
        self.defer(f"ROLLBACK TO {savepoint}")

    def reset(self, cancel: bool = False) -> None:
        """Forget any failure, and drop what has not been sent or received. With `cancel`, stop what is running."""
        if self._pgconn.pipeline_status:
            self._pgconn.pipeline_sync()
        deadline, gaps = time.monotonic() + _WAIT_SECONDS, 0
        # libpq gives None between two statements, and from the last one on.
        while gaps < 2:
            while self._is_busy():
                if cancel and time.monotonic() > deadline:
                    # Again and again, as the server ignores a cancel between two statements.
                    self.connection.cancel_safe(timeout=5)
                    deadline = time.monotonic() + _CANCEL_SECONDS
                self._exchange()
            result = self._pgconn.get_result()
            if result is not None and result.status == pq.ExecStatus.COPY_IN:
                self._pgconn.put_copy_end(b"the call has failed")
            gaps = gaps + 1 if result is None else 0
        self._pgconn.enter_pipeline_mode()
        self.failure, self._deferred = None, []
        self._awaited.clear()

    @contextmanager
    def _remembering_failure(self) -> Iterator[None]:
        if self.failure is not None:
            raise self.failure
        try:
            yield
        except BaseException as error:
            self.failure = error
            raise
        self.last_used = time.monotonic()

    def _send(self, statement: Statement) -> None:
        sql = statement.sql.encode(self.encoding)
        if statement.is_dry:
            self._pgconn.send_prepare(b"", sql)
            return
        oids, data, formats = (
            zip(*statement.parameters, strict=True) if statement.parameters else ((), (), ())
        )
        self._pgconn.send_query_params(sql, data, oids, formats, statement.is_binary)

    def _receive(self) -> None:
        """Take the oldest results that are awaited, or raise the first error among them."""
        while True:
            if (result := self._next_result()) is None:
                continue
            self._raise_if_failed(result)
            if result.status == pq.ExecStatus.PIPELINE_SYNC:
                self._awaited.popleft()
                return
            self._awaited[0].append(result)

    def _next_result(self) -> PGresult | None:
        while self._is_busy():
            self._exchange()
        return self._pgconn.get_result()

    def _raise_if_failed(self, result: PGresult | None) -> None:
        if result is not None and result.status == pq.ExecStatus.FATAL_ERROR:
            raise server_error(result, self.encoding)

    def _is_busy(self) -> bool:
        if self._pgconn.status == pq.ConnStatus.BAD:
            raise psycopg.OperationalError("the connection is lost")
        return bool(self._pgconn.is_busy())

    def _exchange(self) -> None:
        """Send and receive what the socket will take and has."""
        self._selector.modify(
            self._pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE * self._pgconn.flush()
        )
        self._selector.select(_WAIT_SECONDS)
        self._pgconn.consume_input()


@contextmanager
def linked(connection: psycopg.Connection[Any]) -> Iterator[Link]:
    """Take a connection over. Other threads that use it wait until the block ends."""
    pgconn = connection.pgconn
    if was_in_pipeline := pgconn.pipeline_status:
        # Leaving a nested pipeline waits for the caller's own statements.
        with connection.pipeline():
            pass
    with connection.lock, selectors.DefaultSelector() as selector:
        selector.register(pgconn.socket, selectors.EVENT_READ)
        pgconn.enter_pipeline_mode()
        try:
            yield Link(connection, selector)
        finally:
            if not was_in_pipeline:
                with suppress(psycopg.OperationalError):
                    pgconn.exit_pipeline_mode()
