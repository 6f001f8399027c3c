"""Refusing a window whose frame is not its whole partition.

A function is not told the frame. But PostgreSQL finishes an aggregate over the whole partition at the partition's
first row, and never again. So a fit that is finished at a later row has a frame that moves.
"""

from weakref import ref

from pgclust_engine.backend import lifetimes
from pgclust_engine.runtime.errors import BadFrame


class _Row:
    """It lives as long as a window is at one row."""

    __slots__ = ("__weakref__",)


class _Partition:
    """It lives as long as a window is in one partition."""

    __slots__ = ("context",)

    def __init__(self, context: int) -> None:
        self.context = context

    def __del__(self) -> None:
        del _first_rows[self.context]


# By the memory context of each running window's partition.
_first_rows: dict[int, ref[_Row]] = {}


def require_first_row(name: str, row_context: int) -> None:
    """Check, in a window's final function, that its partition has finished no fit at an earlier row."""
    context = lifetimes.window_partition(row_context)
    if context not in _first_rows:
        row = _Row()
        _first_rows[context] = ref(row)
        lifetimes.hold(row, row_context)
        lifetimes.hold(_Partition(context), context)
    elif _first_rows[context]() is None:
        raise moving_frame(name)


def moving_frame(name: str) -> BadFrame:
    """Make the error for a window whose frame differs from row to row."""
    return BadFrame(
        f"{name} needs the whole partition as its frame",
        detail="With this frame, rows would be clustered with different rows, and their numbers could not be compared.",
        hint="Leave ORDER BY and the frame out of its window, or write ROWS BETWEEN UNBOUNDED PRECEDING AND "
        "UNBOUNDED FOLLOWING.",
    )
