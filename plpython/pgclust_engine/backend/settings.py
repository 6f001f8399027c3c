"""pgclust.max_memory and pgclust.threads, under the ceilings of the extension's owner."""

import os

from pgclust_engine.database.session import Session
from pgclust_engine.runtime.budget import pretty_size
from pgclust_engine.runtime.job import Host
from pgclust_engine.runtime.limits import DEFAULT_MEMORY, Limits, parse_memory, parse_threads

_DEFAULT_THREADS = 4
_CORES = os.cpu_count() or 1


def current_limits(session: Session, host: Host) -> Limits:
    """Read the settings, and warn of one that passes its ceiling."""
    row = session.query("""
        SELECT trim(current_setting('pgclust.max_memory', true)) AS memory,
               trim(current_setting('pgclust.threads', true)) AS threads,
               min(max_memory) AS memory_ceiling, min(threads) AS thread_ceiling FROM pgclust.ceilings""")[0]
    memory_ceiling = row["memory_ceiling"] or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    thread_ceiling = row["thread_ceiling"] or _CORES
    memory = parse_memory(row["memory"]) if row["memory"] else min(DEFAULT_MEMORY, memory_ceiling)
    default_threads = min(_DEFAULT_THREADS, _CORES, thread_ceiling)
    threads = parse_threads(row["threads"]) if row["threads"] else default_threads
    if memory > memory_ceiling:
        _warn_of_ceiling(host, "pgclust.max_memory", pretty_size(memory_ceiling))
    if threads > thread_ceiling:
        _warn_of_ceiling(host, "pgclust.threads", str(thread_ceiling))
    return Limits(min(memory, memory_ceiling), min(threads, thread_ceiling))


def _warn_of_ceiling(host: Host, name: str, ceiling: str) -> None:
    hint = "The extension's owner can change it with pgclust.set_ceilings()."
    host.warn(f"{name} is limited to its ceiling of {ceiling}", None, hint)
