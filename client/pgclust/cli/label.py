"""`pgclust label`: cluster_table for cron."""

import json
import signal
import sys
import warnings
from dataclasses import asdict
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgclust.cli._connection import Dsn, Engine, MaxMemory, Threads, resolve_dsn
from pgclust.deploy import SetupError

if TYPE_CHECKING:
    import psycopg

# A serialization failure, a deadlock, a lock that was not free, a cancel or statement_timeout.
PASSING_SQLSTATES = {"40001", "40P01", "55P03", "57014"}


class Status(IntEnum):
    """The command's exit codes."""

    DONE = 0
    REFUSED = 1
    NO_CONNECTION = 3
    TRY_AGAIN = 4
    INTERRUPTED = 130


def label(
    table: Annotated[str, typer.Argument(help="The table, named as in SQL.")],
    features: Annotated[str, typer.Argument(help="Its columns, as in 'x, y'.")],
    algorithm: Annotated[str, typer.Option(help="Any of the algorithms.")] = "dbscan",
    eps: Annotated[float | None, typer.Option(help="The distance within which rows are neighbours.")] = None,
    min_points: Annotated[int | None, typer.Option(help="The neighbours that make a row core.")] = None,
    k: Annotated[int | None, typer.Option("--k", "-k", help="The number of clusters.")] = None,
    metric: Annotated[str | None, typer.Option(help="Such as euclidean, cosine or geodesic.")] = None,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", help="NAME=VALUE: any other argument. Repeatable.")
    ] = None,
    label_column: Annotated[str | None, typer.Option(help="Default: cluster.")] = None,
    kind_column: Annotated[str | None, typer.Option(help="Also write each row's kind.")] = None,
    output_table: Annotated[str | None, typer.Option(help="Write to this table instead.")] = None,
    model: Annotated[str | None, typer.Option(help="Also store the model in this table.")] = None,
    condition: Annotated[
        str | None, typer.Option("--filter", help="A SQL condition; other rows get NULL.")
    ] = None,
    param: Annotated[list[str] | None, typer.Option(help="The filter's $1, $2, ... Repeatable.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Even what pgclust did not write.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as one JSON object.")] = False,
    dsn: Dsn = None,
    engine: Engine = "auto",
    max_memory: MaxMemory = None,
    threads: Threads = None,
) -> None:
    """Cluster a table and write the labels to it, all or nothing. Clusters keep their numbers on a rerun.

    Exit codes: 0 done, 1 refused, 2 bad usage, 3 no connection, 4 worth trying again, 130 interrupted.
    """
    from pgclust.api.arguments import SqlNames, holds_names

    chosen = {
        "eps": eps,
        "min_points": min_points,
        "k": k,
        "metric": metric,
        "label_column": label_column,
        "kind_column": kind_column,
        "output_table": output_table,
        "model": model,
        "filter": condition,
        "params": param,
        "overwrite": overwrite or None,
    }
    arguments: dict[str, Any] = {
        "table": SqlNames(table),
        "features": SqlNames(features),
        "algorithm": algorithm,
    }
    for name, value in [*chosen.items(), *map(_parse_option, option or ())]:
        if value is None:
            continue
        if name in arguments:
            raise typer.BadParameter(f"{name} is given twice", param_hint="--option")
        arguments[name] = SqlNames(str(value)) if holds_names(name) else value

    # Supervisors stop a job with SIGTERM, which would otherwise leave the query running on the server.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        status, outcome = _run(
            dsn, {"engine": engine, "max_memory": max_memory, "threads": threads}, arguments
        )
    outcome["warnings"] = [str(warning.message) for warning in warned]
    for warning in outcome["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    for part in "error", "detail", "hint":
        if outcome.get(part):
            print(f"{part}: {outcome[part]}", file=sys.stderr)
    if as_json:
        print(json.dumps(outcome))
    elif status is Status.DONE:
        print(
            "{rows:,} rows: {clusters:,} clusters, {noise:,} noise, {skipped:,} skipped; "
            "{changed:,} changed in {seconds:.1f} s".format_map(outcome)
        )
    raise typer.Exit(status)


def _parse_option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise typer.BadParameter(f'"{text}" is not NAME=VALUE', param_hint="--option")
    name = name.strip().lower().replace("-", "_")
    from pgclust.api.arguments import holds_names

    try:
        return name, value if holds_names(name) else json.loads(value)
    except ValueError:
        return name, value.strip()


def _run(dsn: str | None, how: dict[str, Any], arguments: dict[str, Any]) -> tuple[Status, dict[str, Any]]:
    import psycopg

    from pgclust.api import connect
    from pgclust.cli._progress import progress_bar

    try:
        address = resolve_dsn(dsn)
        with connect(address, **how) as client:
            # In a transaction, so that an interrupt too late to cancel the statement still rolls it back.
            # It ends inside the bar, so that a stalled terminal cannot keep the table locked.
            with progress_bar(client, address), client.connection.transaction():
                summary = client.label(**arguments)
                for stop in signal.SIGINT, signal.SIGTERM:
                    signal.signal(stop, signal.SIG_IGN)
            return Status.DONE, asdict(summary)
    except KeyboardInterrupt:
        return Status.INTERRUPTED, {"error": "interrupted; nothing was written"}
    except psycopg.Error as error:
        return _status(error), {
            "error": error.diag.message_primary or str(error).strip(),
            "detail": error.diag.message_detail,
            "hint": error.diag.message_hint,
            "sqlstate": error.sqlstate,
        }
    except (SetupError, TypeError, ValueError) as error:
        return Status.REFUSED, {"error": str(error)}


def _status(error: "psycopg.Error") -> Status:
    import psycopg

    if error.sqlstate in PASSING_SQLSTATES:
        return Status.TRY_AGAIN
    lost = isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))
    return Status.NO_CONNECTION if lost else Status.REFUSED
