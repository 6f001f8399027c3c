"""What a case works with: data, scratch tables, and timed queries and functions."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
from numpy.typing import NDArray
from psycopg import sql
from psycopg.conninfo import make_conninfo
from psycopg.types.json import Jsonb

from pgclust.api.catalog import read_functions
from pgclust.bench.agreement import ClusterLabels
from pgclust.bench.database import memory, wire
from pgclust.bench.database.scratch import KEPT_SCHEMA, Layout, ScratchSchema, Table
from pgclust.bench.datasets import Datasets, PointSet, PolygonSet
from pgclust.bench.errors import Skip
from pgclust.bench.results import Timing
from pgclust.connecting import Connection, open_connection
from pgclust.deploy import SetupError

REPEATS = 3
REPEAT_SECONDS = 4
WARM_UP_ROWS = 1000

Settings = Mapping[str, str]


@dataclass(frozen=True)
class SweepOptions:
    """The command line's choices for the sweep over eps and rows."""

    table: str | None = None
    features: str | None = None
    eps: Sequence[float] = ()
    rows: Sequence[int] = ()
    min_points: int | None = None
    dimensions: int | None = None


def call(function: str, table: Table, **arguments: object) -> str:
    """The SQL text of `function(source, features, name => value, ...)`. A dict becomes jsonb."""
    named = [
        sql.SQL("{} => {}").format(sql.Identifier(name), Jsonb(value) if isinstance(value, dict) else value)
        for name, value in {"source": table.name, "features": table.features, **arguments}.items()
    ]
    return sql.SQL("{}({})").format(sql.Identifier(function), sql.SQL(", ").join(named)).as_string()


def head(table: Table) -> Table:
    """A query of a table's first rows, on which a connection warms up."""
    return replace(table, name=f"SELECT * FROM {table} LIMIT {WARM_UP_ROWS}")


def whole_query(source: str) -> str:
    """The query that is timed: it consumes every row of a FROM item, but sends none to the client."""
    return f"SELECT count(id), count(cluster) FROM {source}"


def repeat(
    work: Callable[[], object],
    once: bool,
    before: Callable[[], object] | None = None,
    patience: float = REPEAT_SECONDS,
) -> Timing:
    """Time `work` up to `REPEATS` times, until the runs add up to `patience` seconds. `before` is not timed."""
    runs: list[float] = []
    value = None
    while len(runs) < (1 if once else REPEATS) and sum(runs) < patience:
        if before:
            before()
        start = time.perf_counter()
        value = work()
        runs.append(time.perf_counter() - start)
    return Timing("", tuple(runs), value=value)


def connect(dsn: str, settings: Settings | None = None) -> Connection:
    """A new connection in autocommit that sees the extensions, whichever schemas they are in."""
    connection = open_connection(dsn)
    # A pooler makes up its own process id.
    if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
        connection.close()
        raise SetupError(
            "the benchmarks change settings, so they cannot run through a connection pooler\n"
            "Connect to the server itself."
        )
    connection.execute(
        """SELECT set_config('search_path', string_agg(schema, ', '), false) FROM (
               SELECT quote_ident(pg_catalog.unnest(current_schemas(false)))
               UNION ALL
               SELECT extnamespace::regnamespace::text FROM pg_extension
               WHERE extname IN ('pgclust', 'cube', 'postgis', 'vector')
           ) AS path (schema)"""
    )
    for setting in (settings or {}).items():
        connection.execute("SELECT set_config(%s, %s, false)", setting)
    return connection


class Bench:
    """Gives cases their data, tables and timings. On exit it drops its scratch schema, unless `keep` is set."""

    def __init__(
        self,
        dsn: str,
        data: Datasets,
        *,
        keep: bool = False,
        sweep: SweepOptions | None = None,
        out: Path = Path(),
    ) -> None:
        self.out = out
        self.dsn = dsn
        self.data = data
        self.sweep = sweep or SweepOptions()
        self.connection = connect(dsn)
        self.scratch = ScratchSchema(self.connection, keep)
        self._timed: dict[str, Timing] = {}

    def __enter__(self) -> "Bench":
        try:
            read_functions(self.connection)  # fails with advice where the extension is missing
            self.scratch.create()
        except BaseException:
            self.connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self.connection:
            self.scratch.close()

    @contextmanager
    def without_extension(self) -> Iterator["Bench"]:
        """Yield a bench on a new database of the same server, which has no extension, and drop it afterwards."""
        name = f"{KEPT_SCHEMA}_{secrets.token_hex(4)}"
        try:
            self.connection.execute(f"CREATE DATABASE {name} TEMPLATE template0")
        except psycopg.errors.InsufficientPrivilege:
            raise Skip("needs the right to create a database") from None
        try:
            plain = Bench(
                make_conninfo(self.connection.info.dsn, password=self.connection.info.password, dbname=name),
                self.data,
            )
            with plain.connection:
                plain.scratch.create()
                yield plain
        finally:
            self.connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def table(
        self,
        data: PointSet | PolygonSet,
        layout: Layout = "columns",
        *,
        index: bool = False,
        labels: bool = False,
    ) -> Table:
        """The data as a table with the primary key `id`, loaded once. `index` adds a GiST index."""
        if isinstance(data, PolygonSet):
            return self.scratch.shapes(data, index)
        return self.scratch.points(data, layout, index, labels)

    def algorithm(
        self,
        function: str,
        table: Table,
        *,
        label: str = "",
        settings: Settings | None = None,
        once: bool = False,
        patience: float = REPEAT_SECONDS,
        **arguments: object,
    ) -> Timing:
        """Time the whole query of an algorithm. Cases that ask for the same call share one timing."""
        query = whole_query(call(function, table, **arguments))
        key = repr((query, settings))
        if key not in self._timed:
            warm_up = whole_query(call(function, head(table), **arguments))
            self._timed[key] = self.sql(
                "", query, warm_up=warm_up, settings=settings, once=once, patience=patience
            )
        return replace(self._timed[key], label=label or function)

    def at_size(self, rows: int, function: str, **arguments: Any) -> Timing:
        """Time an algorithm on this many rows of Blobs, at the same density for every size."""
        table = self.table(self.data.blobs(rows, same_density=True))
        return self.algorithm(function, table, label=f"{function}, {table.rows:,} rows", **arguments)

    def sql(
        self,
        label: str,
        query: str,
        *,
        warm_up: str | None = None,
        before: str | None = None,
        settings: Settings | None = None,
        once: bool = False,
        patience: float = REPEAT_SECONDS,
    ) -> Timing:
        """Time a statement in a connection of its own, so that the peak memory is its own too.

        `warm_up` runs once, and is reported as the first call. `before` runs untimed ahead of every run.
        Repeating stops once the runs add up to `patience` seconds.
        """
        with connect(self.dsn, settings) as connection:

            def run() -> object:
                cursor = connection.execute(query)
                return cursor.fetchone() if cursor.description else None

            first_call = repeat(lambda: connection.execute(warm_up), once=True).seconds if warm_up else None
            with memory.watch(connection) as samples:
                timing = repeat(run, once, (lambda: connection.execute(before)) if before else None, patience)
        return replace(timing, label=label, peak_bytes=max(samples, default=None), first_call=first_call)

    def brief(
        self, label: str, query: str, values: Sequence[Sequence[object] | None], prepare: bool = False
    ) -> Timing:
        """Time a statement of milliseconds: a run is its mean time over all `values`, in one warm connection.

        The timing's `value` lists each statement's row. Without `prepare`, each is parsed and planned anew.
        """
        with connect(self.dsn) as connection:
            connection.prepare_threshold = 0 if prepare else None

            def run() -> object:
                return [connection.execute(query, each).fetchone() for each in values]

            connection.execute(query, values[0])
            timing = repeat(run, once=False)
        return replace(timing, label=label, runs=tuple(seconds / len(values) for seconds in timing.runs))

    def cold(self, label: str, query: str) -> Timing:
        """Time a statement as the first of a new connection, several times over."""
        timings = [self.sql(label, query, once=True) for _ in range(REPEATS)]
        return replace(timings[0], runs=tuple(timing.seconds for timing in timings))

    def python(self, label: str, work: Callable[[], object], *, once: bool = False) -> Timing:
        """Time a function in this process; the timing's `value` is its result."""
        return replace(repeat(work, once), label=label)

    def by_id(self, source: str, **columns: type[np.generic]) -> list[NDArray[Any]]:
        """Fetch columns of a FROM item as arrays, in the order of its `id`. They must hold no NULL."""
        ids, *arrays = wire.export(self.connection, source, {"id": np.int64, **columns})
        order = np.argsort(ids, kind="stable")
        return [array[order] for array in arrays]

    def clustering(self, function: str, table: Table, **arguments: object) -> ClusterLabels:
        """An algorithm's labels, untimed, in the order of the data set's rows."""
        source = f"""(SELECT id, coalesce(cluster, -1) AS cluster, kind = 'core' AS core
                      FROM {call(function, table, **arguments)}) AS labelled"""
        return ClusterLabels(*self.by_id(source, cluster=np.int32, core=np.bool_))
