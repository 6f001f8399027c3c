"""A progress bar for a long call. In the server, it is read from what the backend shows in pg_stat_activity."""

import re
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import count

import psycopg
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pgclust.api import Client
from pgclust.connecting import open_connection
from pgclust.deploy.progress import console

POLL_SECONDS = 0.2
ACTIVITY = re.compile(r"pgclust (?P<phase>.+?: .+?)(?: (?P<percent>\d+)%)?")


def _show(bar: Progress, activity: str) -> None:
    if not (shown := ACTIVITY.fullmatch(activity)):
        return
    if shown["phase"] != bar.tasks[0].description:
        bar.remove_task(bar.task_ids[0])
        bar.add_task(shown["phase"], total=None)
    if shown["percent"]:
        bar.update(bar.task_ids[0], total=100, completed=int(shown["percent"]))


def _follow(bar: Progress, activities: Generator[str, None, None], done: threading.Event) -> None:
    # The call itself matters more than its bar, for which the server may have no connection left.
    with suppress(psycopg.Error), closing(activities):
        while not done.wait(POLL_SECONDS):
            _show(bar, next(activities))


def _from_the_server(dsn: str, backend_pid: int) -> Generator[str, None, None]:
    with open_connection(dsn, connect_timeout=2) as connection:
        while True:
            query = "SELECT application_name FROM pg_stat_activity WHERE pid = %s"
            yield "".join(name for (name,) in connection.execute(query, [backend_pid]))


@contextmanager
def progress_bar(client: Client, dsn: str) -> Iterator[None]:
    """Shown on a terminal only. A call in the server is followed on a second connection, unless it is quick."""
    if not console.is_terminal:
        yield
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    in_server, done = client.server_functions(client.connection), threading.Event()
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        bar.add_task("working", total=None)
        # Only the bar's own thread writes to the terminal, so that a stalled one cannot hold up the call.
        latest = ["working"]
        client.preferences = replace(client.preferences, show_progress=partial(latest.__setitem__, 0))
        activities = (
            _from_the_server(dsn, client.connection.info.backend_pid)
            if in_server
            else (latest[0] for _ in count())
        )
        follower = threading.Thread(target=_follow, args=[bar, activities, done], daemon=True)
        follower.start()
        try:
            yield
        finally:
            done.set()
            follower.join()
