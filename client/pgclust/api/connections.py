"""The psycopg connection behind whatever the caller gave, borrowed for one call at a time."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format, TransactionStatus
from psycopg.rows import tuple_row

from pgclust.notices import Notice

# SQLAlchemy's schema_translate_map: where the tables of each declared schema really are.
SchemaMap = Mapping[str | None, str | None]


@contextmanager
def borrow(target: Any) -> Iterator[psycopg.Connection[Any]]:
    """Yield the target's psycopg connection. An engine has no transaction to join, so it gets one for the block."""
    if isinstance(target, psycopg.Connection):
        yield target
        return

    import sqlalchemy as sa
    from sqlalchemy import orm

    if isinstance(target, sa.Engine):
        with target.begin() as connection, borrow(connection) as driver:
            yield driver
        return
    if isinstance(target, orm.Session | orm.scoped_session):
        if target.autoflush:
            target.flush()
        target = target.connection()
    if not isinstance(target, sa.Connection):
        raise TypeError(f"expected a SQLAlchemy Engine, Connection or Session, not {type(target).__name__}")
    driver_connection = target.connection.driver_connection
    if not isinstance(driver_connection, psycopg.Connection):
        raise TypeError(f"pgclust needs the postgresql+psycopg driver, not {target.engine.url.drivername}")
    # SQLAlchemy's commit() does nothing unless it knows that a transaction has begun.
    if not target.in_transaction():
        target.begin()
    yield driver_connection


@contextmanager
def beginning_no_transaction(connection: psycopg.Connection[Any]) -> Iterator[None]:
    """Keep a look at the catalog from beginning a transaction, whose isolation level could then not be chosen."""
    is_idle = (
        connection.info.transaction_status == TransactionStatus.IDLE and not connection.pgconn.pipeline_status
    )
    if connection.autocommit or not is_idle:
        yield
        return
    connection.autocommit = True
    try:
        yield
    finally:
        if not connection.closed:
            connection.autocommit = False


class _Utf8Loader(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8", "replace")


class _BinaryUtf8Loader(_Utf8Loader):
    format = Format.BINARY


def raw_cursor(connection: psycopg.Connection[Any]) -> psycopg.RawCursor[tuple[Any, ...]]:
    """A cursor that takes $1 and returns tuples, with text as `str` even in a SQL_ASCII database."""
    cursor = psycopg.RawCursor(connection, row_factory=tuple_row)
    if connection.info.encoding == "ascii":
        for loader in _Utf8Loader, _BinaryUtf8Loader:
            cursor.adapters.register_loader("text", loader)
    return cursor


@contextmanager
def recorded_notices(connection: psycopg.Connection[Any]) -> Iterator[list[Notice]]:
    """Collect the messages that the server sends during the block."""
    notices: list[Notice] = []

    def record(sent: psycopg.errors.Diagnostic) -> None:
        texts = sent.message_primary, sent.message_detail, sent.message_hint
        notices.append(Notice(sent.severity_nonlocalized, *texts))

    connection.add_notice_handler(record)
    try:
        yield notices
    finally:
        connection.remove_notice_handler(record)


def schema_map(target: Any) -> SchemaMap:
    """The target's schema_translate_map, which is empty for a psycopg connection."""
    if isinstance(target, psycopg.Connection):
        return {}

    from sqlalchemy import orm

    if isinstance(target, orm.Session | orm.scoped_session):
        target = target.connection()
    return target.get_execution_options().get("schema_translate_map") or {}
