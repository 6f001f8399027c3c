"""Declaring, finding and selecting benchmark cases."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from pgclust.bench import suites
from pgclust.bench.results import Rows
from pgclust.deploy import SetupError

if TYPE_CHECKING:
    from pgclust.bench.session import Bench

Body = Callable[["Bench"], Rows]


class Skip(Exception):
    """The case cannot run here; the message says what it needs."""


class BenchError(SetupError):
    """The run was asked for in a way that cannot work."""


@dataclass(frozen=True)
class Case:
    suite: str
    name: str
    title: str
    body: Body


_declared: dict[Callable[..., Rows], list[Case]] = {}


def case(name: str, title: str, **arguments: object) -> Callable[[Callable[..., Rows]], Callable[..., Rows]]:
    """Declare `body(bench, **arguments)` as a case. Stack it to run one body with several arguments."""

    def declare(body: Callable[..., Rows]) -> Callable[..., Rows]:
        suite = body.__module__.rpartition(".")[2]
        # Decorators apply from the bottom up; cases run in the order in which they are read.
        _declared.setdefault(body, []).insert(0, Case(suite, name, title, partial(body, **arguments)))
        return body

    return declare


def discover() -> list[Case]:
    for module in pkgutil.iter_modules(suites.__path__):
        importlib.import_module(f"{suites.__name__}.{module.name}")
    return sorted(chain(*_declared.values()), key=lambda found: found.suite)


def select(patterns: Sequence[str] = (), excluded: Sequence[str] = ()) -> list[Case]:
    """The cases whose name or suite matches a shell pattern; all of them without a pattern."""
    cases = discover()

    def matching(wanted: Sequence[str]) -> set[Case]:
        matched = set()
        for pattern in wanted:
            folded = pattern.strip().lower()
            found = {each for each in cases if fnmatchcase(each.name, folded) or each.suite == folded}
            if not found:
                raise BenchError(f'no suite or case matches "{pattern}"; `pgclust bench --list` shows them')
            matched |= found
        return matched

    chosen = matching(patterns or ["*"]) - matching(excluded)
    return [each for each in cases if each in chosen]
