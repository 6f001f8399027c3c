"""What PostgreSQL's plan tells about a source: its rows, and the tables that it reads through views and subqueries."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.params import bound_params
from pgclust_engine.database.session import Access, Session, Value, text
from pgclust_engine.database.source import Source, unchecked_source

Plan = dict[str, Any]

# The estimate for a chain of joins can pass any integer type.
_MOST_ROWS = 10**12
_TABLES = """
    SELECT scan.alias, c.oid
    FROM json_to_recordset($1::json) scan(alias text, schema text, name text)
    JOIN pg_class c ON relname = scan.name::name AND relnamespace = CASE scan.schema
        WHEN 'pg_temp' THEN pg_my_temp_schema()
        ELSE (SELECT oid FROM pg_namespace WHERE nspname = scan.schema::name) END"""


def explain(
    session: Session, query: str, values: Sequence[Value], access: Access = Access.CALLER_PLAN
) -> Plan:
    """Return the plan of a query."""
    (row,) = session.run(access, f"EXPLAIN (FORMAT JSON, VERBOSE) {query}", values).rows
    plan: Plan = json.loads(row["QUERY PLAN"])[0]["Plan"]
    return plan


def planned_rows(session: Session, arguments: Arguments) -> int:
    """Return the rows that EXPLAIN gives a call's source. It leaves no lock behind, and no changed setting."""
    given = arguments.text("source")
    with session.savepoint() as savepoint:
        savepoint.rolls_back = True
        sql, values = unchecked_source(session, given, bound_params(arguments, given))
        return min(int(explain(session, f"SELECT FROM {sql} s", values)["Plan Rows"]), _MOST_ROWS)


def nodes(plan: Plan) -> Iterator[Plan]:
    """Yield every step of a plan."""
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes(child)


def scanned_tables(session: Session, plan: Plan) -> dict[str, int]:
    """Return the OID of each table that a plan scans, by its alias there."""
    scans = [
        {"alias": node["Alias"], "schema": node["Schema"], "name": node["Relation Name"]}
        for node in nodes(plan)
        if "Relation Name" in node
    ]
    rows = session.query(_TABLES, text(json.dumps(scans, ensure_ascii=False)))
    return {row["alias"]: row["oid"] for row in rows}


def tables_read(source: Source) -> set[int]:
    """Return the OIDs of the tables that a source reads, except for those that only a function in it reads."""
    if source.is_frame:
        return set()
    plan = explain(source.session, f"SELECT {source.readable_columns()} FROM {source.sql} s", source.values)
    return set(scanned_tables(source.session, plan).values())
