"""`pgclust report`."""

import math
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from pgclust.cli._connection import Dsn, Engine, MaxMemory, Threads, resolve_dsn


def _as_in_sql(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="As for dbscan()")


def report(
    table: Annotated[str, typer.Argument(help="A table or view, written as in SQL, or one SELECT.")],
    features: Annotated[str, typer.Argument(help="Its columns, as in 'x, y'.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The page to write.")] = Path(
        "pgclust-report.html"
    ),
    eps: Annotated[float | None, _as_in_sql("Default: suggested.")] = None,
    min_points: Annotated[int | None, _as_in_sql("The rows that make a neighbourhood dense.")] = None,
    metric: Annotated[str | None, _as_in_sql("Such as geodesic for metres, or cosine.")] = None,
    standardize: Annotated[bool, _as_in_sql("Weigh the features equally.")] = False,
    id_column: Annotated[str | None, _as_in_sql("Default: the primary key, else id.")] = None,
    missing: Annotated[str | None, _as_in_sql("skip, error or mean.")] = None,
    partition_by: Annotated[str | None, _as_in_sql("Cluster each group on its own.")] = None,
    weight_column: Annotated[str | None, _as_in_sql("A row counts as this many rows.")] = None,
    time_column: Annotated[str | None, _as_in_sql("Goes with --time-eps.")] = None,
    time_eps: Annotated[str | None, _as_in_sql("An interval, such as '7 days'.")] = None,
    z: Annotated[bool | None, _as_in_sql("For points that differ in Z: whether it counts.")] = None,
    dsn: Dsn = None,
    engine: Engine = "auto",
    max_memory: MaxMemory = None,
    threads: Threads = None,
) -> None:
    """Write one HTML page with a table's clusters, and advice on eps. The table is only read."""
    if eps is not None and not 0 <= eps < math.inf:
        raise typer.BadParameter(f"{eps:g} is negative or not finite", param_hint="--eps")
    if not out.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {out.parent}", param_hint="--out")
    from pgclust.api import connect
    from pgclust.cli._progress import progress_bar
    from pgclust.report import write_report

    arguments = {
        "source": table,
        "features": features,
        "eps": eps,
        "min_points": min_points,
        "metric": metric,
        "standardize": standardize or None,
        "id_column": id_column,
        "missing": missing,
        "partition_by": partition_by,
        "weight_column": weight_column,
        "time_column": time_column,
        "time_eps": time_eps,
        "options": None if z is None else {"z": z},
    }
    given = {name: value for name, value in arguments.items() if value is not None}
    dsn = resolve_dsn(dsn)
    with (
        warnings.catch_warnings(record=True) as warned,
        connect(dsn, engine=engine, max_memory=max_memory, threads=threads) as client,
        progress_bar(client, dsn),
    ):
        findings = write_report(client, given, out)
    for notice in (*(warning.message for warning in warned), *findings.notices):
        print(f"note: {notice}", file=sys.stderr)
    chosen = findings.facts["chosen"]
    print(
        f"eps {chosen['eps']:g}, min_points {chosen['min_points']}: {chosen['clusters']:,} "
        f"cluster{'s' * (chosen['clusters'] != 1)}, {chosen['noise_share']:.1%} noise\nWrote {out}"
    )
