"""The decorator that declares a benchmark case, and the cases declared so far."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pgclust.bench.results import Rows
from pgclust.bench.session import Bench


@dataclass(frozen=True)
class Case:
    """One benchmark. Its body yields the rows of its table of results."""

    suite: str
    name: str
    title: str
    body: Callable[[Bench], Rows]


declared: dict[Callable[..., Rows], list[Case]] = {}


def case(name: str, title: str, **arguments: object) -> Callable[[Callable[..., Rows]], Callable[..., Rows]]:
    """Declare `body(bench, **arguments)` as a case. Stack it to run one body with several arguments."""

    def declare(body: Callable[..., Rows]) -> Callable[..., Rows]:
        suite = body.__module__.rpartition(".")[2]
        # Decorators apply from the bottom up; cases run in the order in which they are read.
        declared.setdefault(body, []).insert(0, Case(suite, name, title, partial(body, **arguments)))
        return body

    return declare
