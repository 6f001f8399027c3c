"""Finding the cases of all suites, and selecting among them."""

import importlib
import pkgutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import chain

from pgclust.bench import suites
from pgclust.bench.declaration import Case, declared
from pgclust.bench.errors import BenchError


def discover() -> list[Case]:
    """Import every suite, and return all cases in the order of their suites."""
    for module in pkgutil.iter_modules(suites.__path__):
        importlib.import_module(f"{suites.__name__}.{module.name}")
    return sorted(chain(*declared.values()), key=lambda found: found.suite)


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
