"""pgclust.max_memory and pgclust.threads, under the ceilings of the extension's owner."""

import os
from typing import NamedTuple

from pgclust_engine.database.session import Session, text
from pgclust_engine.runtime.budget import pretty_size
from pgclust_engine.runtime.errors import DatabaseError, InvalidParameter
from pgclust_engine.runtime.job import Host

_DEFAULT_MEMORY = 2**31
_DEFAULT_THREADS = 4


class Limits(NamedTuple):
    """The bytes and the threads that a call may use."""

    max_memory: int
    threads: int


def current_limits(session: Session, host: Host) -> Limits:
    """Read the settings, and warn of one that passes its ceiling."""
    row = session.query("""
        SELECT trim(current_setting('pgclust.max_memory', true)) AS memory,
               trim(current_setting('pgclust.threads', true)) AS threads,
               (SELECT max_memory FROM pgclust.ceilings) AS memory_ceiling,
               (SELECT threads FROM pgclust.ceilings) AS thread_ceiling""")[0]
    cores = os.cpu_count() or 1
    memory_ceiling = row["memory_ceiling"] or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    thread_ceiling = row["thread_ceiling"] or cores
    memory = _parse_memory(session, row["memory"]) if row["memory"] else min(_DEFAULT_MEMORY, memory_ceiling)
    default_threads = min(_DEFAULT_THREADS, cores, thread_ceiling)
    threads = _parse_threads(row["threads"]) if row["threads"] else default_threads
    if memory > memory_ceiling:
        _warn_of_ceiling(host, "pgclust.max_memory", pretty_size(memory_ceiling))
    if threads > thread_ceiling:
        _warn_of_ceiling(host, "pgclust.threads", str(thread_ceiling))
    return Limits(min(memory, memory_ceiling), min(threads, thread_ceiling))


def _warn_of_ceiling(host: Host, name: str, ceiling: str) -> None:
    hint = "The extension's owner can change it with pgclust.set_ceilings()."
    host.warn(f"{name} is limited to its ceiling of {ceiling}", None, hint)


def _invalid(name: str, value: str, hint: str) -> InvalidParameter:
    return InvalidParameter(f'invalid value for parameter "{name}": "{value}"', hint=hint)


def _parse_memory(session: Session, value: str) -> int:
    size = 0
    # A bare number would be bytes here and kilobytes in work_mem.
    if value[-1].isalpha():
        try:
            size = session.value("SELECT pg_size_bytes($1)", text(value))
        except DatabaseError as error:
            if not error.sqlstate.startswith("22"):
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
