"""What PostgreSQL's plan tells about a source: the tables that it reads, through any views and subqueries."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pgclust_engine.database.session import Access, Session, Value, text
from pgclust_engine.database.source import Source

Plan = dict[str, Any]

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
