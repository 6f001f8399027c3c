"""dbscan() past the memory limit, past one server, and against the cost of merely returning rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from psycopg import sql

from pgclust.api.connections import recorded_notices
from pgclust.bench import Bench, Rows, Skip, agree, at_most, beside, call, case, figure
from pgclust.bench.database.scratch import Table
from pgclust.bench.session import whole_query

SHARDS = 3
ARGUMENTS: dict[str, Any] = {"eps": 50, "min_points": 10}


@case("row-number", "Blobs, 1 M rows, eps 50, against numbering the rows", eps=50)
@case("row-number-eps200", "Blobs, 1 M rows, eps 200, against numbering the rows", eps=200)
def row_number(bench: Bench, eps: float) -> Rows:
    table = bench.table(bench.data.blobs(1_000_000))
    query = f"SELECT count(id), count(n) FROM (SELECT id, row_number() OVER () AS n FROM {table}) AS numbered"
    ours = bench.algorithm("dbscan", table, eps=eps, min_points=10)
    yield at_most(ours, bench.sql("row_number()", query), 2)


@case("fifty-million", "Blobs, 50 M rows at the density of 1 M, eps 50, min_points 10, max_memory 512MB")
def fifty_million(bench: Bench) -> Rows:
    large = bench.table(bench.data.blobs(50_000_000, same_density=True))
    small = bench.table(bench.data.blobs(1_000_000, same_density=True))
    limited = {"pgclust.max_memory": "512MB"}
    tiled = bench.algorithm("dbscan", large, label="in tiles", settings=limited, once=True, **ARGUMENTS)
    in_memory = bench.algorithm("dbscan", small, label=f"{small.rows:,} rows in memory", **ARGUMENTS)
    yield beside(tiled, in_memory)
    per_row = tiled.seconds / large.rows / (in_memory.seconds / small.rows)
    yield figure("time per row, against in memory", per_row, at_most=4, unit="x")
    yield figure("private memory", tiled.peak_bytes and tiled.peak_bytes / 2**20, at_most=1024, unit=" MB")


@case("shards", "Blobs, 3 M rows on 3 range shards, eps 50, min_points 10")
def shards(bench: Bench) -> Rows:
    if bench.connection.info.parameter_status("is_superuser") != "on":
        raise Skip("needs a superuser, to define foreign servers")
    table = bench.table(bench.data.blobs(SHARDS * 1_000_000, same_density=True))
    expected = bench.clustering("dbscan", table, **ARGUMENTS)
    with _sharded(bench, table) as sharded:
        bench.connection.execute("SET LOCAL client_min_messages = debug1")
        with recorded_notices(bench.connection) as notices:
            found = bench.clustering("dbscan", sharded, **ARGUMENTS)
        timings = [
            bench.python(label, partial(_whole_query, bench, source), once=True)
            for label, source in (("on the shards", sharded), ("on one server", table))
        ]
    yield beside(*timings)
    yield agree("the same labels as on one server", np.array_equal(np.array(found), np.array(expected)))
    messages = "\n".join(each.message or "" for each in notices)
    report = re.search(r"(\d+) of (\d+) rows left their shard", messages)
    share = 100 * int(report[1]) / int(report[2]) if report else 100
    yield figure("rows whose features left their shard", share, at_most=5, unit="%")


def _whole_query(bench: Bench, table: Table) -> object:
    return bench.connection.execute(whole_query(call("dbscan", table, **ARGUMENTS))).fetchone()


@contextmanager
def _sharded(bench: Bench, table: Table) -> Iterator[Table]:
    """A copy of the table in shards, which connect back to this database. A rollback removes the servers."""
    connection, info = bench.connection, bench.connection.info
    x = table.features.split(",")[0]
    shares = [shard / SHARDS for shard in range(1, SHARDS)]
    quantiles = f"SELECT percentile_disc(%s::float8[]) WITHIN GROUP (ORDER BY {x}) FROM {table}"
    ((cuts,),) = connection.execute(quantiles, [shares])
    ranges = list(pairwise(["-Infinity", *map(repr, cuts), "Infinity"]))
    for shard, (low, high) in enumerate(ranges):
        connection.execute(
            f"""DROP TABLE IF EXISTS {bench.scratch.name(f"shard{shard}")};
                CREATE UNLOGGED TABLE {bench.scratch.name(f"shard{shard}")} AS
                SELECT * FROM {table} WHERE {x} >= '{low}' AND {x} < '{high}'"""
        )
    parent = bench.scratch.name("sharded")
    login = {name: str(getattr(info, name) or "") for name in ("host", "port", "dbname", "user", "password")}
    with connection.transaction(force_rollback=True):
        connection.execute("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
        connection.execute(f"CREATE TABLE {parent} (LIKE {table}) PARTITION BY RANGE ({x})")
        for shard, (low, high) in enumerate(ranges):
            definition = """
                CREATE SERVER {server} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                    host {host}, port {port}, dbname {dbname}, extensions 'pgclust', async_capable 'true');
                CREATE USER MAPPING FOR CURRENT_USER SERVER {server} OPTIONS (user {user}, password {password});
                CREATE FOREIGN TABLE {foreign} PARTITION OF {parent} FOR VALUES FROM ({low}) TO ({high})
                    SERVER {server} OPTIONS (table_name {stored})"""
            connection.execute(
                sql.SQL(definition).format(
                    server=sql.Identifier(f"{bench.scratch.schema}_{shard}"),
                    foreign=sql.SQL(bench.scratch.name(f"foreign{shard}")),
                    parent=sql.SQL(parent),
                    stored=f"shard{shard}",
                    low=low,
                    high=high,
                    **login,
                )
            )
        yield replace(table, name=parent)
