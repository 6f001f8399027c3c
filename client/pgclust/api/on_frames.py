"""Calling a function whose source is a data frame or a matrix."""

import json
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC
from typing import Any

import psycopg

from pgclust.api.connections import SchemaMap
from pgclust.api.errors import FrameError
from pgclust.api.frames import with_plain_frame
from pgclust.api.in_client import LocalFunction, run_function
from pgclust.api.keys import has_keys, with_typed_keys
from pgclust.api.result import Answer
from pgclust.api.values import as_text, plain
from pgclust.local.errors import as_psycopg_error, full_text
from pgclust.local.frames.source import Frame
from pgclust.local.host import LocalHost, local_job
from pgclust.local.output import result_columns
from pgclust.local.preferences import Preferences
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.call import Call
from pgclust_engine.runtime.errors import Error


def call_on_frame(
    connection: psycopg.Connection[Any] | None,
    local: LocalFunction,
    given: Mapping[str, Any],
    schemas: SchemaMap,
    preferences: Preferences,
) -> Answer:
    """Call a function with the arguments that the user has `given`. Only a model needs a connection."""
    if not local.takes_frames:
        raise TypeError(f"{local.signature.name}() needs a table in a database, not a data frame")
    if given.get("params") is not None:
        raise TypeError("params go with a query, not with a data frame")
    given = {"source": None} | {"source" if name == "table" else name: value for name, value in given.items()}
    needs_features = local.task not in ("cluster_predict", "cluster_score")
    arguments = local.function.bind((), with_plain_frame(given, needs_features), schemas)
    # cluster_fit takes the algorithm's arguments in its options.
    own = arguments.setdefault("options", {}) if local.writes else arguments
    try:
        frame = Frame(arguments.pop("source"), own.get("id_column"))
        own["id_column"] = frame.id_column
        arguments |= {"features": frame.features} if frame.features else {}
        with closing(frame.session):
            if connection is None:
                answer = _without_a_database(local, arguments, frame, preferences)
            else:
                answer = run_function(connection, local, arguments, preferences, {"source": frame.source})
    except Error as error:
        if connection is None:
            raise FrameError(full_text(error), error.sqlstate, error.hint) from None
        raise as_psycopg_error(error) from None
    columns, index = frame.in_row_order(answer.columns)
    if has_keys(columns):
        columns = with_typed_keys(columns, {each.name: each.described.declared for each in frame.key.columns})
    return Answer(columns, answer.notices, index)


def _without_a_database(
    local: LocalFunction, arguments: Mapping[str, Any], frame: Frame, preferences: Preferences
) -> Answer:
    values = {
        name: _converted(arguments.get(name, default), kind)
        for name, kind, default in local.signature.arguments
    }
    values |= {**local.signature.fixed, "source": frame.source}
    host = LocalHost(local.task, preferences)
    with local_job(host) as job:
        columns = result_columns(
            Call(local.task, Arguments(values), frame.session, job), local.signature, UTC
        )
    return Answer(columns, host.notices)


def _converted(value: Any, kind: str) -> Any:
    """An argument as SQL would pass one of its type. Numbers may stay as they are, since the engine checks them."""
    if kind == "jsonb":
        return json.loads(as_text(value) or "null")
    return as_text(value) if kind in ("text", "interval") else plain(value)
