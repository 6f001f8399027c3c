"""Finding a table's shards, and running one aggregate query on each at the same time."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from pgclust_engine.database.plans import explain
from pgclust_engine.database.session import Field, Session, Value
from pgclust_engine.database.shards.messages import require
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.errors import DatabaseError

_PARTITIONS = """
    SELECT format('%s.%I', c.relnamespace::regnamespace, c.relname) AS sql, srvname::text AS server, isleaf,
           bool_or(row_security_active(c.oid)) OVER () AS hides_rows, has_table_privilege(c.oid, 'SELECT') AS is_granted
    FROM pg_partition_tree($1::regclass) JOIN pg_class c ON c.oid = relid
    LEFT JOIN pg_foreign_table ON ftrelid = c.oid LEFT JOIN pg_foreign_server s ON s.oid = ftserver
    ORDER BY c.oid"""


class Shard(NamedTuple):
    """A partition that holds rows."""

    sql: str
    # None for one that is stored here.
    server: str | None
    # Whether row-level security applies to any part of its table, and whether the caller may select from it.
    hides_rows: bool
    is_granted: bool


def find_shards(source: Source) -> list[Shard]:
    """Return the leaves of a partitioned table that has foreign ones; else none."""
    if source.relation is None or source.relation.kind != "p":
        return []
    rows = source.session.query(_PARTITIONS, Value("oid", source.relation.oid))
    shards = [Shard(**row) for row in rows if row.pop("isleaf")]
    return shards if any(shard.server for shard in shards) else []


def obstacle_to_reading(source: Source, fields: Sequence[Field], shards: Sequence[Shard]) -> str | None:
    """Say why querying the shards directly might not show exactly what the table itself would, if it might not."""
    # This raises if the caller may not read the table.
    source.query(f"SELECT {', '.join(field.expression for field in fields)} FROM {source.sql} s LIMIT 0")
    if any(shard.hides_rows for shard in shards):
        return "Row-level security applies."
    refused = [shard.sql for shard in shards if not shard.is_granted]
    return f"The role may not select from partition {refused[0]}." if refused else None


def obstacle_to_pushdown(
    session: Session, shards: Sequence[Shard], select: str, *values: Value
) -> str | None:
    """Say why `select`, an expression of aggregates over `s`, would not run on each foreign shard, if it would not."""
    for shard in (shard for shard in shards if shard.server):
        with _remote_plans(session):
            plan = explain(session, f"SELECT {select} FROM {shard.sql} s", values)
        if "pgclust." not in plan.get("Remote SQL", ""):
            return (
                f"Server \"{shard.server}\" lacks the option extensions 'pgclust', or a column's type cannot "
                "be sent to it."
            )
    return None


def _remote_plans(session: Session) -> AbstractContextManager[None]:
    """The planner knows little of a foreign table, and could think it cheaper to fetch the rows."""
    return session.local_setting("cpu_operator_cost", "0")


@contextmanager
def reporting_losses(source: Source, shards: Sequence[Shard]) -> Iterator[None]:
    """Say so if a shard is lost. postgres_fdw then fails each enclosing statement too, with an error of its own."""
    try:
        yield
    except DatabaseError as error:
        servers = ", ".join(dict.fromkeys(f'"{shard.server}"' for shard in shards if shard.server))
        message = f"lost a shard of {source.sql}"
        if not (servers and error.sqlstate.startswith(("08", "57P"))) or error.message == message:
            raise
        detail = " ".join(f"{error.message} {error.detail or ''}".split())
        raise DatabaseError(
            error.sqlstate, message, detail, f"Check servers {servers}, and run the call again."
        ) from None


class Question(NamedTuple):
    """One expression of aggregates over some rows `s` of a shard."""

    shard: Shard
    select: str
    where: str = "true"


def ask(source: Source, questions: Sequence[Question], *values: Value) -> list[Any]:
    """Return the answer to each question. Servers with async_capable work at the same time."""
    union = " UNION ALL ".join(
        f"SELECT {number} AS number, {select} AS answer FROM {shard.sql} s WHERE {where}"
        for number, (shard, select, where) in enumerate(questions)
    )
    with reporting_losses(source, [question.shard for question in questions]), _remote_plans(source.session):
        rows = source.session.query_as_caller(union, *values)
    answers = {row["number"]: row["answer"] for row in rows}
    require(len(answers) == len(rows) == len(questions))
    return [answers[number] for number in range(len(questions))]
