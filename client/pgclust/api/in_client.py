"""Calling a function with the engine of this process."""

import json
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import psycopg

from pgclust.api.catalog import Function
from pgclust.api.connections import recorded_notices
from pgclust.api.keys import with_typed_keys
from pgclust.api.result import Answer
from pgclust.api.values import as_text
from pgclust.local.calls import Request, run_on_connection
from pgclust.local.output import result_columns
from pgclust.local.preferences import Preferences
from pgclust.notices import Notice
from pgclust_engine.common.signature import Signature
from pgclust_engine.database.call import Call
from pgclust_engine.pipeline.records import record_json
from pgclust_engine.tasks.key_columns import key_columns
from pgclust_engine.tasks.registry import all_tasks, find_task


class LocalFunction(NamedTuple):
    """One of the engine's functions."""

    task: str
    signature: Signature
    writes: bool
    # As the catalog would describe it.
    function: Function

    @property
    def takes_frames(self) -> bool:
        """Whether its source may be a frame. The others run SQL on their source."""
        return self.task not in ("cluster_table", "dbscan_join")

    def request(self, arguments: Mapping[str, Any], ready: Mapping[str, Any]) -> Request:
        """Fill in the defaults, as the SQL function does. `ready` takes the place of arguments."""
        typed = {
            name: (kind, as_text(arguments.get(name, default)))
            for name, kind, default in self.signature.arguments
        }
        if self.writes:
            # Here the options hold an algorithm's arguments, and stay text so that a number keeps every digit.
            typed["options"] = "jsonb::text", typed["options"][1]
        return Request(
            self.task,
            {name: each for name, each in typed.items() if name not in ready},
            {**ready, **self.signature.fixed},
            self.writes,
        )


@cache
def local_functions() -> dict[str, LocalFunction]:
    """Return all functions by name. The SQL aggregates, and what reads their trees, are not among them."""
    functions = {}
    for task_name, task in all_tasks().items():
        for own in task.signatures:
            names, types, _ = zip(*own.arguments, strict=True)
            described = Function(own.name, "", names, types, own.required, own.declared, own.comment)
            functions[own.name] = LocalFunction(task_name, own, task.writes, described)
    return dict(sorted(functions.items()))


def frame_functions() -> dict[str, LocalFunction]:
    """Return the functions that need no database."""
    functions = local_functions().items()
    return {
        name: local
        for name, local in functions
        if local.takes_frames and "model" not in local.function.parameters
    }


def run_function(
    connection: psycopg.Connection[Any],
    local: LocalFunction,
    arguments: Mapping[str, Any],
    preferences: Preferences,
    ready: Mapping[str, Any] | None = None,
) -> Answer:
    """Do what the SQL function does. `ready` is that of `LocalFunction.request`."""
    work = partial(result_columns, function=local.signature, zone=connection.info.timezone)
    # The caller's own triggers and functions may have something to say.
    with recorded_notices(connection) as notices:
        columns, own = run_on_connection(connection, local.request(arguments, ready or {}), work, preferences)
    return Answer(columns, notices + own)


def with_key_columns(
    connection: psycopg.Connection[Any], answer: Answer, arguments: Mapping[str, Any]
) -> Answer:
    """Add the key's own columns to what either engine has answered to these arguments."""
    request = Request("key_columns", {}, arguments)
    types, _ = run_on_connection(connection, request, key_columns, Preferences())
    return answer._replace(columns=with_typed_keys(answer.columns, types))


def report_facts(
    connection: psycopg.Connection[Any], arguments: Mapping[str, Any], preferences: Preferences
) -> tuple[Any, list[Notice]]:
    """Run the task "report", and return its record as JSON holds it."""

    def work(call: Call) -> Any:
        (record,) = find_task(call.name).records(call)
        return json.loads(record_json(record))

    return run_on_connection(connection, Request("report", {}, arguments), work, preferences)
