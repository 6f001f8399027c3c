"""Finding a table's shards, and running one aggregate query on each at the same time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import plpy

from pgclust_engine.backend import spi
from pgclust_engine.backend.failures import sqlstate
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.shards.messages import ShardFailed, require
from pgclust_engine.database.source import Source


class NotOnShards(Exception):
    """The rows must be read as usual. The message says why."""


@dataclass(frozen=True)
class Shard:
    sql: str
    # None for a partition that is stored here.
    server: str | None


def _partitions(source: Source) -> Any:
    relation = source.relation
    if relation is None or relation.kind != "p":
        return []
    return spi.execute(
        """
        SELECT format('%s.%I', c.relnamespace::regnamespace, c.relname) AS sql, srvname::text AS server, isleaf,
               row_security_active(c.oid) AS filtered, has_table_privilege(c.oid, 'SELECT') AS granted
        FROM pg_partition_tree($1::regclass) JOIN pg_class c ON c.oid = relid
        LEFT JOIN pg_foreign_table ON ftrelid = c.oid LEFT JOIN pg_foreign_server s ON s.oid = ftserver
        ORDER BY c.oid""",
        spi.Value("oid", relation.oid),
    )


def has_shards(source: Source) -> bool:
    return any(row["server"] for row in _partitions(source))


def find_shards(reader: Reader) -> list[Shard]:
    """The leaves of a partitioned table that has foreign ones; else none."""
    rows = _partitions(reader.source)
    if not any(row["server"] for row in rows):
        return []
    # The partitions are queried directly, which must show exactly what the table itself would.
    read = ", ".join(field.expression for field in reader.fields()[0])
    reader.source.query(f"SELECT {read} FROM {reader.source.sql} s LIMIT 0")
    if any(row["filtered"] for row in rows):
        raise NotOnShards("Row-level security applies.")
    if denied := [row["sql"] for row in rows if row["isleaf"] and not row["granted"]]:
        raise NotOnShards(f"The role may not select from partition {denied[0]}.")
    return [Shard(row["sql"], row["server"]) for row in rows if row["isleaf"]]


def require_pushdown(reader: Reader, shards: Sequence[Shard], select: str, *values: spi.Value) -> None:
    """`select`, a list of aggregates over `s`, must run on each foreign shard."""
    for shard in shards:
        if shard.server is not None:
            statement = f"EXPLAIN (FORMAT JSON, VERBOSE) SELECT {select} FROM {shard.sql} s"
            with _remote_plans():
                plan = reader.source.caller.read(lambda: spi.scalar(statement, *values), utility=True)  # noqa: B023
            if "pgclust." not in json.loads(plan)[0]["Plan"].get("Remote SQL", ""):
                raise NotOnShards(
                    f"Server \"{shard.server}\" lacks the option extensions 'pgclust', or a column's type cannot "
                    "be sent to it."
                )


def _remote_plans() -> Any:
    """The planner knows little of a foreign table, and could think it cheaper to fetch the rows."""
    return spi.local_setting("cpu_operator_cost", "0")


@contextmanager
def reporting_losses(table: str, shards: Sequence[Shard]) -> Iterator[None]:
    """Says that a shard is lost. postgres_fdw then fails each enclosing statement too, with an error of its own."""
    try:
        yield
    except plpy.SPIError as error:
        code = sqlstate(error) or ""
        servers = ", ".join(dict.fromkeys(f'"{shard.server}"' for shard in shards if shard.server))
        if not (servers and code.startswith(("08", "57P"))):
            raise
        detail = " ".join(f"{error} {error.spidata[1] or ''}".split())
        hint = f"Check servers {servers}, and run the call again."
        raise ShardFailed(code, f"lost a shard of {table}", detail, hint) from None


def watching_shards(source: Source) -> AbstractContextManager[None]:
    """`reporting_losses` for a whole call."""
    return reporting_losses(source.sql, [Shard(row["sql"], row["server"]) for row in _partitions(source)])


class Question(NamedTuple):
    shard: Shard
    # One expression of aggregates over `s`.
    select: str
    where: str = "true"


def on_each(reader: Reader, questions: Sequence[Question], *values: spi.Value) -> list[Any]:
    """The answer to each question. Servers with async_capable work at the same time."""
    union = " UNION ALL ".join(
        f"SELECT {number} AS number, {select} AS answer FROM {shard.sql} s WHERE {where}"
        for number, (shard, select, where) in enumerate(questions)
    )
    with reporting_losses(reader.source.sql, [question.shard for question in questions]), _remote_plans():
        rows = reader.source.caller.query(union, *values)
    answers = {row["number"]: row["answer"] for row in rows}
    require(len(answers) == len(rows) == len(questions))
    return [answers[number] for number in range(len(questions))]
