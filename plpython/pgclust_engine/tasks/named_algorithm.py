"""An algorithm given by name, with its arguments as JSON. Its SQL function supplies names, types and defaults."""

import json
import re
from dataclasses import replace
from typing import Any

import plpy

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.backend import spi
from pgclust_engine.backend.failures import sqlstate
from pgclust_engine.backend.host import Call
from pgclust_engine.common.arguments import Arguments, parse_options
from pgclust_engine.pipeline import fit as clustering
from pgclust_engine.runtime.errors import InvalidParameter

_DECLARED = """
    SELECT a.name, format_type(a.type, NULL) AS type, pg_get_function_arg_default(p.oid, a.place::integer) AS default
    FROM (SELECT p.* FROM pg_extension e
          JOIN pg_proc p ON p.pronamespace = e.extnamespace AND p.proname = $1::name
          JOIN pg_depend d ON (d.classid, d.objid, d.refobjid, d.deptype) = (p.tableoid, p.oid, e.oid, 'e')
          WHERE e.extname = 'pgclust' ORDER BY p.pronargs DESC LIMIT 1) p,
         unnest(p.proargnames, p.proargtypes::oid[]) WITH ORDINALITY a(name, type, place)
    WHERE a.type IS NOT NULL AND a.name NOT IN ('source', 'features', 'options')
    ORDER BY a.place"""


def algorithm_call(call: Call) -> Call:
    """The call that the algorithm's own function would have made, with its arguments checked."""
    arguments = call.arguments
    name = arguments.text("algorithm").strip().lower()
    algorithm = find_algorithm(name)
    text = arguments.optional_text("options") or "null"
    given, exact = _flatten(text, float), _flatten(text, str)
    if arguments.given("params"):
        if given.get("params") is not None:
            raise InvalidParameter("params is given both as an argument and in options")
        exact["params"] = arguments.values["params"]

    values = {argument: arguments.text(argument) for argument in ("source", "features")}
    declared = spi.execute(_DECLARED, spi.text(name))
    defaults = ", ".join(f"'{row['name']}', ({row['default'] or 'NULL'})::{row['type']}" for row in declared)
    typed = json.loads(spi.scalar(f"SELECT pgclust.arguments({defaults})"))
    for row in declared:
        value = given.pop(row["name"], None)
        if row["type"] == "interval" and isinstance(value, int | float):
            raise InvalidParameter(f'option "{row["name"]}" needs a unit', hint='For example, "7 days".')
        if exact.get(row["name"]) is not None:
            typed[row["name"]] = _coerce(row["name"], exact[row["name"]], row["type"])
    resolved = Arguments(typed | values | {"options": given})
    # So that the hint for an unknown key lists these too.
    for row in declared:
        resolved.options.given(row["name"])
    named = replace(call, task=name, arguments=resolved)
    clustering.parse(algorithm, named)
    return named


def _flatten(text: str, decimal: type) -> dict[str, Any]:
    """Keys in lower case. Those of a nested "options" count as if they stood beside it."""
    try:
        options = json.loads(text, parse_float=decimal)
    except (ValueError, RecursionError):
        raise InvalidParameter("options holds too long a number or too deep a nesting") from None
    outer = dict(parse_options(options).values)
    inner = dict(parse_options(outer.pop("options", None)).values)
    if repeated := outer.keys() & inner.keys():
        raise InvalidParameter(f'option "{min(repeated)}" is given twice')
    return outer | inner


def _coerce(name: str, value: Any, declared: str) -> Any:
    if declared in ("smallint", "integer", "bigint") and isinstance(value, str):
        value = re.sub(r"\.0*\s*$", "", value)
    if (
        name.endswith(("_by", "_column"))
        and isinstance(value, list)
        and all(isinstance(v, str) for v in value)
    ):
        value = ", ".join(value)
    try:
        statement = (
            f"SELECT pgclust.arguments('value', value) FROM json_to_record($1::json) r(value {declared})"
        )
        coerced = spi.scalar(statement, spi.text(json.dumps({"value": value}, ensure_ascii=False)))
    except plpy.SPIError as error:
        if not str(sqlstate(error)).startswith("22"):
            raise
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        raise InvalidParameter(f'option "{name}" must be of type {declared}, not "{shown}"') from None
    return json.loads(coerced)["value"]
