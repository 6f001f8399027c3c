"""pgclust.max_memory and pgclust.threads, under the ceilings of the extension's owner."""

import os
from typing import NamedTuple

import plpy

from pgclust_engine.backend import spi
from pgclust_engine.backend.failures import sqlstate
from pgclust_engine.runtime.budget import pretty_size
from pgclust_engine.runtime.errors import InvalidParameter

_DEFAULT_MEMORY = 2**31
_DEFAULT_THREADS = 4


class Limits(NamedTuple):
    max_memory: int
    threads: int


def current_limits() -> Limits:
    row = spi.execute("""
        SELECT trim(current_setting('pgclust.max_memory', true)) AS memory,
               trim(current_setting('pgclust.threads', true)) AS threads,
               (SELECT max_memory FROM pgclust.ceilings) AS memory_ceiling,
               (SELECT threads FROM pgclust.ceilings) AS thread_ceiling""")[0]
    cores = os.cpu_count() or 1
    memory_ceiling = row["memory_ceiling"] or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    thread_ceiling = row["thread_ceiling"] or cores
    memory = _parse_memory(row["memory"]) if row["memory"] else min(_DEFAULT_MEMORY, memory_ceiling)
    threads = (
        _parse_threads(row["threads"]) if row["threads"] else min(_DEFAULT_THREADS, cores, thread_ceiling)
    )
    if memory > memory_ceiling:
        _warn_of_ceiling("pgclust.max_memory", pretty_size(memory_ceiling))
    if threads > thread_ceiling:
        _warn_of_ceiling("pgclust.threads", str(thread_ceiling))
    return Limits(min(memory, memory_ceiling), min(threads, thread_ceiling))


def _warn_of_ceiling(name: str, ceiling: str) -> None:
    hint = "The extension's owner can change it with pgclust.set_ceilings()."
    plpy.warning(f"{name} is limited to its ceiling of {ceiling}", hint=hint)


def _invalid(name: str, value: str, hint: str) -> InvalidParameter:
    return InvalidParameter(f'invalid value for parameter "{name}": "{value}"', hint=hint)


def _parse_memory(value: str) -> int:
    size = 0
    # A bare number would be bytes here and kilobytes in work_mem.
    if value[-1].isalpha():
        try:
            size = spi.scalar("SELECT pg_size_bytes($1)", spi.text(value))
        except plpy.SPIError as error:
            if not str(sqlstate(error)).startswith("22"):
                raise
    if size <= 0:
        raise _invalid(
            "pgclust.max_memory", value, "Give a positive size with a unit, such as '512MB' or '4GB'."
        )
    return size


def _parse_threads(value: str) -> int:
    if not (value.isdecimal() and len(value) < 10 and int(value) > 0):
        raise _invalid("pgclust.threads", value, "Give a whole number of at least 1.")
    return int(value)
