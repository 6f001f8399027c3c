"""The settings pgclust.max_memory and pgclust.threads."""

import re
from typing import NamedTuple

from pgclust_engine.runtime.errors import InvalidParameter

DEFAULT_MEMORY = 2**31

_UNITS = {"bytes": 1, "b": 1, "kb": 2**10, "mb": 2**20, "gb": 2**30, "tb": 2**40, "pb": 2**50}
# A bare number would be bytes in pg_size_bytes() and kilobytes in work_mem, so a unit is needed.
_SIZE = re.compile(r"\+?((?:[0-9]{1,30}\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]{1,2})?)\s*([a-z]+)")


class Limits(NamedTuple):
    """The bytes and the threads that a call may use."""

    max_memory: int
    threads: int


def parse_memory(value: str) -> int:
    """Read a value of pgclust.max_memory, as bytes."""
    found = _SIZE.fullmatch(value.strip().lower())
    size = round(float(found[1]) * _UNITS.get(found[2], 0)) if found else 0
    if not 0 < size < 2**63:
        raise _invalid("max_memory", value, "Give a positive size with a unit, such as '512MB' or '4GB'.")
    return size


def parse_threads(value: str) -> int:
    """Read a value of pgclust.threads."""
    if not (value.isdecimal() and len(value) < 10 and int(value) > 0):
        raise _invalid("threads", value, "Give a whole number of at least 1.")
    return int(value)


def _invalid(name: str, value: str, hint: str) -> InvalidParameter:
    return InvalidParameter(f'invalid value for parameter "pgclust.{name}": "{value}"', hint=hint)
