"""Progress of slow steps, on standard error so that standard output stays usable in scripts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def step(description: str) -> Iterator[Callable[[int, int], None]]:
    """Announce a step and yield a function that takes (done, total)."""
    console.print(f"{description} ...")
    columns = TextColumn(" "), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
