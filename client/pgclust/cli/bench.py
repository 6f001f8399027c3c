"""`pgclust bench`."""

import math
import signal
from pathlib import Path
from typing import Annotated, Any

import typer

from pgclust.cli._connection import Dsn, resolve_dsn
from pgclust.deploy import SetupError

PIPE_WIDTH = 160


def _sweep_option(text: str, least: int | None = None) -> Any:
    return typer.Option(help=text, min=least, rich_help_panel="The sweep over rows and eps")


def bench(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Suites, cases or patterns such as 'household-*'. Default: all."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(help="Leave out a suite, case or pattern. Repeatable.")
    ] = None,
    list_only: Annotated[bool, typer.Option("--list", help="Show the cases and run none.")] = False,
    scale: Annotated[float, typer.Option(help="Multiply the rows by this. Targets are meant for 1.")] = 1,
    data: Annotated[
        Path | None,
        typer.Option(
            envvar="PGCLUST_DATA", exists=True, file_okay=False, help="The folder of public data sets."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(file_okay=False, help="Where table, JSON and plot go.")] = Path(
        "pgclust-bench"
    ),
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep and reuse the tables, in the schema pgclust_bench.")
    ] = False,
    table: Annotated[str | None, _sweep_option("Your own table, which is only read.")] = None,
    features: Annotated[str | None, _sweep_option("Its columns, as in 'x, y'.")] = None,
    eps: Annotated[list[float] | None, _sweep_option("Repeatable.")] = None,
    rows: Annotated[list[int] | None, _sweep_option("Repeatable.", least=1)] = None,
    min_points: Annotated[int | None, _sweep_option("Default: 10.", least=1)] = None,
    dimensions: Annotated[int | None, _sweep_option("Of generated data. Default: 2.", least=1)] = None,
    dsn: Dsn = None,
) -> None:
    """Time pgclust's methods and their peers side by side, and check that their results agree.

    With an option of the sweep and no name, only the sweep runs.

    The exit code is 1 if a case fails or results disagree; a missed target is only reported.
    """
    for option, value in [("--scale", scale), *(("--eps", each) for each in eps or ())]:
        if not 0 < value < math.inf:
            raise typer.BadParameter(f"{value:g} is not positive and finite", param_hint=option)
    if (table or features) and not (table and features and eps):
        raise typer.BadParameter("your own data needs all of --table, --features and --eps")
    try:
        from pgclust.bench import cases, output, runner
        from pgclust.bench.datasets import Datasets
        from pgclust.bench.session import Bench, SweepOptions
    except ModuleNotFoundError as missing:
        raise SetupError(f"benchmarks need {missing.name}: install pgclust[bench]") from missing
    from rich.console import Console

    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    sweep_asked = any([table, eps, rows, min_points, dimensions])
    sweep = SweepOptions(table, features, eps or (), rows or (), min_points, dimensions)
    selected = cases.select(names or (["sweep"] if sweep_asked else []), skip or [])
    if list_only:
        for case in selected:
            print(f"{case.suite:12} {case.name:24} {case.title}")
        return

    out.mkdir(parents=True, exist_ok=True)
    # As an interrupt, termination too cancels the query and drops the scratch schema.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcomes = []
    with Bench(resolve_dsn(dsn), Datasets(data, scale), keep=keep, sweep=sweep, out=out) as session:
        environment = runner.environment(session)
        console.print(output.describe(environment))
        try:
            for case in selected:
                console.print(output.heading(case))
                outcomes.append(runner.run(session, case))
                console.print(output.terminal_table(outcomes[-1]))
        finally:
            written = output.write(out, environment, outcomes)
    caveat = "" if scale == 1 else f" at scale {scale:g}; targets are meant for 1"
    console.print(f"\n{output.summary(outcomes)}{caveat}\nWrote {', '.join(map(str, written))}")
    if any(outcome.failed for outcome in outcomes):
        raise typer.Exit(1)
