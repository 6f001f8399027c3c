"""A call's working memory. Overcommit lets a huge allocation succeed, so the check comes first."""

from pgclust_engine.runtime.errors import MemoryLimit


def pretty_size(size: float) -> str:
    """Write a number of bytes with a unit, rounded up."""
    for unit, unit_size in (("GB", 2**30), ("MB", 2**20)):
        if size >= 10 * unit_size:
            return f"{-(-int(size) // unit_size)} {unit}"
    return f"{-(-int(size) // 1024)} kB"


class Budget:
    """The bytes that a call may hold, and those that it does."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.held = 0

    @property
    def free(self) -> int:
        return self.limit - self.held

    def require(self, size: float, purpose: str) -> None:
        """Refuse unless `size` more bytes would fit."""
        if size > self.free:
            raise self.refusal(self.held + size, purpose)

    def refusal(self, need: float, purpose: str) -> MemoryLimit:
        """Make the error for a call that needs so many bytes in all."""
        return MemoryLimit(
            f"call needs at least {pretty_size(need)} of memory, but pgclust.max_memory is {pretty_size(self.limit)}",
            detail=f"The memory is for {purpose}.",
            hint="Raise pgclust.max_memory, or cluster fewer rows.",
        )


class Reservation:
    """Bytes counted against the budget: until the end of the `with` block if there is one, else of the call."""

    def __init__(self, budget: Budget, size: float, purpose: str) -> None:
        self._budget = budget
        self._purpose = purpose
        self._size = 0
        self.grow(size)

    def grow(self, size: float) -> None:
        """Count more bytes, unless they do not fit."""
        self._budget.require(size, self._purpose)
        self._budget.held += int(size)
        self._size += int(size)

    def release(self) -> None:
        """Give all its bytes back."""
        self._budget.held -= self._size
        self._size = 0

    def __enter__(self) -> "Reservation":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
