"""What the engine finds out about the table."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from psycopg.types.json import Jsonb, set_json_loads

from pgclust.api import Client
from pgclust.api.connections import raw_cursor, recorded_notices
from pgclust.api.in_server import within_limits
from pgclust.report import next_steps


@dataclass(frozen=True)
class Findings:
    """All that a report shows."""

    arguments: Mapping[str, Any]
    # The record of the engine's task "report".
    facts: Mapping[str, Any]
    notices: list[str]
    # Calls to run next, by their purpose.
    next_steps: dict[str, str]


def examine(client: Client, arguments: Mapping[str, Any]) -> Findings:
    """Run the report's analysis, in one call on a client's psycopg connection."""
    # As in SQL, every argument is passed, with null for one that was left out.
    passed = {"metric": None, "time_eps": None, "standardize": False, **arguments}
    connection = client.connection
    write: Callable[..., str]
    if functions := client.server_functions(connection):
        schema, cursor = functions["dbscan"][0].schema, raw_cursor(connection)
        set_json_loads(partial(json.loads, parse_int=_whole_number), cursor)
        with within_limits(connection, client.preferences), recorded_notices(connection) as received:
            statement = (
                "SELECT pgclust.records('report', $1), $2::name = ANY (pg_catalog.current_schemas(false))"
            )
            ((facts, on_path),) = cursor.execute(statement, [Jsonb(passed), schema], prepare=False)
        write = partial(next_steps.in_sql, None if on_path else schema)
    else:
        from pgclust.api.in_client import report_facts

        facts, received = report_facts(connection, passed, client.preferences)
        write = next_steps.in_python
    notices = [f"{notice.message}. {notice.hint or ''}".strip() for notice in received]
    steps = {
        purpose: write(arguments, *step) for purpose, step in next_steps.suggested(arguments, facts).items()
    }
    return Findings(arguments, facts, notices, steps)


def _whole_number(digits: str) -> float:
    """jsonb writes out every digit of a huge float."""
    return int(digits) if abs(int(digits)) <= 2**63 else float(digits)
