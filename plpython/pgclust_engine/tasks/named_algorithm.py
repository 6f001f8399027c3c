"""An algorithm given by name, with its arguments as JSON. Its signature supplies names, types and defaults."""

import json
import re
from dataclasses import replace
from typing import Any

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common.arguments import Arguments, parse_json, parse_options
from pgclust_engine.common.contract import Algorithm
from pgclust_engine.common.signature import Argument
from pgclust_engine.database.call import Call
from pgclust_engine.database.session import Session, text
from pgclust_engine.runtime.errors import DatabaseError, InvalidParameter
from pgclust_engine.tasks.cluster import parse

# As PostgreSQL's messages write them.
_TYPE_NAMES = {"float8": "double precision"}


def algorithm_call(call: Call) -> Call:
    """Return the call that the algorithm's own function would have made, with its arguments checked."""
    algorithm = find_algorithm(call.arguments.text("algorithm").strip().lower())
    resolved = arguments_for(algorithm, declared_values(algorithm, call))
    parse(algorithm, resolved)
    return replace(call, name=algorithm.name, arguments=resolved)


def declared_values(algorithm: Algorithm[Any], call: Call) -> dict[str, Any]:
    """Take the arguments of an algorithm's own function out of a call's options. The other keys stay options."""
    arguments = call.arguments
    options = arguments.optional_text("options") or "null"
    given, exact = _flatten(options, float), _flatten(options, str)
    if arguments.given("params"):
        if given.get("params") is not None:
            raise InvalidParameter("params is given both as an argument and in options")
        exact["params"] = arguments.values["params"]

    values: dict[str, Any] = {
        "source": arguments.values.get("source"),
        "features": arguments.text("features"),
    }
    for name, kind, default in _declared(algorithm):
        if isinstance(given.pop(name, None), int | float) and kind == "interval":
            raise InvalidParameter(f'option "{name}" needs a unit', hint='For example, "7 days".')
        values[name] = default if exact.get(name) is None else _coerce(call.session, name, exact[name], kind)
    return values | {"options": given}


def arguments_for(algorithm: Algorithm[Any], values: dict[str, Any]) -> Arguments:
    """Make arguments of `declared_values`, such that the hint for an unknown key lists the declared ones too."""
    arguments = Arguments(values)
    for argument in _declared(algorithm):
        arguments.options.given(argument.name)
    return arguments


def _declared(algorithm: Algorithm[Any]) -> list[Argument]:
    return [
        own for own in algorithm.signatures[0].arguments if own.name not in ("source", "features", "options")
    ]


def _flatten(options: str, decimal: type) -> dict[str, Any]:
    """Keys in lower case. Those of a nested "options" count as if they stood beside it."""
    outer = dict(parse_options(parse_json(options, "options", decimal)).values)
    inner = dict(parse_options(outer.pop("options", None)).values)
    if repeated := outer.keys() & inner.keys():
        raise InvalidParameter(f'option "{min(repeated)}" is given twice')
    return outer | inner


def _coerce(session: Session, name: str, value: Any, kind: str) -> Any:
    """The value as it would arrive through an argument of that type."""
    if kind == "integer" and isinstance(value, str):
        value = re.sub(r"\.0*\s*$", "", value)
    names_columns = name.endswith(("_by", "_column"))
    if names_columns and isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    statement = f"SELECT {session.stable_json(['value'])}::text FROM json_to_record($1::json) r(value {kind})"
    try:
        return json.loads(session.value(statement, text(json.dumps({"value": value}, ensure_ascii=False))))[0]
    except DatabaseError as error:
        if not error.sqlstate.startswith("22"):
            raise
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        raise InvalidParameter(
            f'option "{name}" must be of type {_TYPE_NAMES.get(kind, kind)}, not "{shown}"'
        ) from None
