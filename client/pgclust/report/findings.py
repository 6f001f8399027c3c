"""What the server finds out about the table, and the SQL that continues from there."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.types.json import Jsonb, set_json_loads

from pgclust.api.catalog import read_functions
from pgclust.api.connections import raw_cursor, recorded_notices

FINER_STEPS = 7


@dataclass(frozen=True)
class Findings:
    """All that a report shows."""

    arguments: Mapping[str, Any]
    # The record of the engine's task "report".
    facts: Mapping[str, Any]
    notices: list[str]
    # Statements to run next, by their purpose.
    next_steps: dict[str, str]


def examine(connection: psycopg.Connection[Any], arguments: Mapping[str, Any]) -> Findings:
    """Run the report's analysis on the server, in one call."""
    schema = read_functions(connection)["dbscan"][0].schema
    # As in SQL, every argument is passed, with null for one that was left out.
    passed = {"metric": None, "time_eps": None, "standardize": False, **arguments}
    cursor = raw_cursor(connection)
    set_json_loads(partial(json.loads, parse_int=_whole_number), cursor)
    with recorded_notices(connection) as received:
        statement = "SELECT pgclust.records('report', $1), $2::name = ANY (pg_catalog.current_schemas(false))"
        ((facts, on_path),) = cursor.execute(statement, [Jsonb(passed), schema], prepare=False)
    notices = [f"{notice.message}. {notice.hint or ''}".strip() for notice in received]
    return Findings(arguments, facts, notices, _next_steps(arguments, facts, None if on_path else schema))


def _whole_number(digits: str) -> float:
    """jsonb writes out every digit of a huge float."""
    return int(digits) if abs(int(digits)) <= 2**63 else float(digits)


def _next_steps(arguments: Mapping[str, Any], facts: Mapping[str, Any], schema: str | None) -> dict[str, str]:
    eps, min_points = facts["chosen"]["eps"], facts["chosen"]["min_points"]
    common = {name: value for name, value in arguments.items() if name not in ("source", "features", "eps")}
    common |= {"min_points": min_points}

    def select(function: str, **named: object) -> str:
        prefix = "" if schema is None else f"{sql.Identifier(schema).as_string()}."
        source = ", ".join(_literal(arguments[name]) for name in ("source", "features"))
        listed = ", ".join(f"{name} => {_literal(value)}" for name, value in named.items())
        return f"SELECT * FROM {prefix}{function}({source},\n    {listed});"

    low = min(facts["suggestion"]["eps_low"], eps or math.inf)
    high = max(facts["suggestion"]["eps_high"], eps)
    rounded = [float(f"{value:.3g}") for value in np.geomspace(low, high, FINER_STEPS)]
    finer = ", ".join(f"{value:.15g}" for value in dict.fromkeys(rounded))
    options = json.dumps({"eps": eps, **common}, ensure_ascii=False)
    return {
        "Label each row": select("dbscan", eps=eps, **common),
        "Look closer at the sensible range": select("dbscan_sweep", eps_values=f"{{{finer}}}", **common),
        "Find clusters of differing density": select(
            "hdbscan", min_cluster_size=max(min_points, facts["rows"] // 1000, 2), **common
        ),
        "Keep the labels in a new table": select("cluster_table", options=options, output_table="clusters"),
    }


def _literal(value: object) -> str:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and float(f"{value:.15g}") == value:
        return f"{value:.15g}"
    return sql.quote(value).strip()
