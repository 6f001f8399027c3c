"""Holding other writers off while labels are written.

A writer that met our row locks halfway through its own work could be chosen as a deadlock's victim, so writers wait
for the whole table instead. Readers go on, and so do the checks of foreign keys that point to the table.
"""

from collections.abc import Callable

from pgclust_engine.database.session import Session
from pgclust_engine.database.writing.tables import count_rows


def hold_writers_off(session: Session, table: str, adds_column: bool, find_rows: Callable[[], str]) -> None:
    """Take the weakest lock under which the write waits for nobody.

    `find_rows` runs under the lock, and returns what follows FROM in a query of the rows `t` that will be written.
    """
    if not adds_column and _try_weak_lock(session, table, find_rows):
        return
    # In one step, as a second upgrade could deadlock with a transaction that reads and then writes.
    session.execute_as_caller(f"LOCK TABLE {table} IN {'ACCESS ' * adds_column}EXCLUSIVE MODE")
    find_rows()


def _try_weak_lock(session: Session, table: str, find_rows: Callable[[], str]) -> bool:
    """It gives up if a transaction has selected one of the rows FOR UPDATE, since that one may write next."""
    with session.savepoint() as savepoint:
        session.execute_as_caller(f"LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE")
        locking = f"(SELECT FROM {find_rows()} FOR NO KEY UPDATE OF t NOWAIT) locked"
        savepoint.rolls_back = bool(session.failure_of(lambda: count_rows(session, locking), "55P03"))
    return not savepoint.rolls_back
