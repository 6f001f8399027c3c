"""A progress bar for a long call, read from what its backend shows in pg_stat_activity."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pgclust.connecting import open_connection
from pgclust.deploy.progress import console

POLL_SECONDS = 0.2
ACTIVITY = re.compile(r"pgclust (?P<phase>.+?: .+?)(?: (?P<percent>\d+)%)?")


def _follow(bar: Progress, dsn: str, backend_pid: int, done: threading.Event) -> None:
    task, phase = bar.add_task("working", total=None), ""
    if done.wait(POLL_SECONDS):
        return
    # The call itself matters more than its bar, for which the server may have no connection left.
    with suppress(psycopg.Error), open_connection(dsn, connect_timeout=2) as connection:
        while not done.is_set():
            query = "SELECT application_name FROM pg_stat_activity WHERE pid = %s"
            for (name,) in connection.execute(query, [backend_pid]):
                if not (shown := ACTIVITY.fullmatch(name)):
                    continue
                if shown["phase"] != phase:
                    bar.remove_task(task)
                    task, phase = bar.add_task(shown["phase"], total=None), shown["phase"]
                if shown["percent"]:
                    bar.update(task, total=100, completed=int(shown["percent"]))
            done.wait(POLL_SECONDS)


@contextmanager
def progress_bar(dsn: str, backend_pid: int) -> Iterator[None]:
    """Shown on a terminal only, through a second connection that a quick call never opens."""
    if not console.is_terminal:
        yield
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    done = threading.Event()
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        follower = threading.Thread(target=_follow, args=[bar, dsn, backend_pid, done], daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()
