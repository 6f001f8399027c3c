"""Holding other writers off while labels are written.

A writer that met our row locks halfway through its own work could be chosen as a deadlock's victim, so writers wait
for the whole table instead. Readers go on, and so do the checks of foreign keys that point to the table.
"""

from collections.abc import Callable

import plpy

from pgclust_engine.backend import spi


class _RowsAreLocked(Exception):
    """Rolls back the weaker lock."""


def hold_writers_off(caller: spi.Caller, table: str, adds_column: bool, find_rows: Callable[[], str]) -> None:
    """Take the weakest lock under which the write waits for nobody.

    `find_rows` runs under the lock, and returns what follows FROM in a query of the rows `t` that will be written.
    """
    if not adds_column and _try_weak_lock(caller, table, find_rows):
        return
    # In one step, as a second upgrade could deadlock with a transaction that reads and then writes.
    caller.write(f"LOCK TABLE {table} IN {'ACCESS ' * adds_column}EXCLUSIVE MODE")
    find_rows()


def _try_weak_lock(caller: spi.Caller, table: str, find_rows: Callable[[], str]) -> bool:
    """It fails if a transaction has selected one of the rows FOR UPDATE, since that one may write next."""
    try:
        with plpy.subtransaction():
            caller.write(f"LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE")
            locking = f"SELECT FROM {find_rows()} FOR NO KEY UPDATE OF t NOWAIT"
            try:
                caller.count_rows(f"({locking}) locked")
            except plpy.spiexceptions.LockNotAvailable:
                raise _RowsAreLocked from None
    except _RowsAreLocked:
        return False
    return True
