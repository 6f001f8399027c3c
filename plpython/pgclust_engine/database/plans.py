"""What PostgreSQL's plan tells about a source: the tables that it reads, through any views and subqueries."""

import json
from collections.abc import Iterator
from typing import Any

from pgclust_engine.backend import spi
from pgclust_engine.database.source import Source

Plan = dict[str, Any]

_TABLES = """
    SELECT scan.alias, c.oid
    FROM json_to_recordset($1::json) scan(alias text, schema text, name text)
    JOIN pg_class c ON relname = scan.name::name AND relnamespace = CASE scan.schema
        WHEN 'pg_temp' THEN pg_my_temp_schema()
        ELSE (SELECT oid FROM pg_namespace WHERE nspname = scan.schema::name) END"""


def explain(source: Source, statement: str) -> Plan:
    """The plan of a statement that holds the source."""
    explaining = f"EXPLAIN (FORMAT JSON, VERBOSE) {statement}"
    text = source.caller.read(lambda: spi.scalar(explaining, *source.values), utility=True)
    plan: Plan = json.loads(text)[0]["Plan"]
    return plan


def nodes(plan: Plan) -> Iterator[Plan]:
    """Every step of a plan."""
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes(child)


def scanned_tables(plan: Plan) -> dict[str, int]:
    """The OID of each table that a plan scans, by its alias there."""
    scans = [
        {"alias": node["Alias"], "schema": node["Schema"], "name": node["Relation Name"]}
        for node in nodes(plan)
        if "Relation Name" in node
    ]
    rows = spi.execute(_TABLES, spi.text(json.dumps(scans, ensure_ascii=False)))
    return {row["alias"]: row["oid"] for row in rows}


def tables_read(source: Source) -> set[int]:
    """The OIDs of the tables that a source reads, except for those that only a function in it reads."""
    plan = explain(source, f"SELECT {source.readable_columns()} FROM {source.sql} s")
    return set(scanned_tables(plan).values())
