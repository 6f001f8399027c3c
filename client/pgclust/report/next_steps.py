"""The calls that continue from a report: in SQL, or in Python where the database lacks the extension."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from psycopg import sql

from pgclust.api.arguments import COLUMN_ARGUMENT

FINER_STEPS = 7


def suggested(
    arguments: Mapping[str, Any], facts: Mapping[str, Any]
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return for each purpose a function, and its arguments beside the source and the features."""
    eps, min_points = facts["chosen"]["eps"], facts["chosen"]["min_points"]
    common = {name: value for name, value in arguments.items() if name not in ("source", "features", "eps")}
    common |= {"min_points": min_points}
    low = min(facts["suggestion"]["eps_low"], eps or math.inf)
    high = max(facts["suggestion"]["eps_high"], eps)
    finer = list(dict.fromkeys(float(f"{value:.3g}") for value in np.geomspace(low, high, FINER_STEPS)))
    least = max(min_points, facts["rows"] // 1000, 2)
    return {
        "Label each row": ("dbscan", {"eps": eps, **common}),
        "Look closer at the sensible range": ("dbscan_sweep", {"eps_values": finer, **common}),
        "Find clusters of differing density": ("hdbscan", {"min_cluster_size": least, **common}),
        "Keep the labels in a new table": (
            "cluster_table",
            {"options": {"eps": eps, **common}, "output_table": "clusters"},
        ),
    }


def in_sql(schema: str | None, given: Mapping[str, Any], function: str, named: Mapping[str, Any]) -> str:
    """Write a call as a statement. `schema` is the extension's, unless that is on the search path."""
    prefix = "" if schema is None else f"{sql.Identifier(schema).as_string()}."
    source = ", ".join(_literal(given[name]) for name in ("source", "features"))
    listed = ", ".join(f"{name} => {_literal(value)}" for name, value in named.items())
    return f"SELECT * FROM {prefix}{function}({source},\n    {listed});"


def _literal(value: object) -> str:
    if isinstance(value, list):
        value = f"{{{', '.join(f'{number:.15g}' for number in value)}}}"
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and float(f"{value:.15g}") == value:
        return f"{value:.15g}"
    return sql.quote(value).strip()


def in_python(given: Mapping[str, Any], function: str, named: Mapping[str, Any]) -> str:
    """Write a call as a method of a client `db`."""
    from pgclust_engine.database.source import is_relation_name

    source = given["source"]
    parts = _names(source)
    table = (
        {"table": parts[0] if len(parts) == 1 else tuple(parts)}
        if is_relation_name(source)
        else {"query": source}
    )
    first, rest = (
        ", ".join(f"{name}={value!r}" for name, value in _as_in_python(arguments).items())
        for arguments in (table | {"features": given["features"]}, named)
    )
    return f"db.{function}({first},\n    {rest})"


def _as_in_python(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With lists in place of SQL's lists of names."""
    converted = dict(arguments)
    for name, value in arguments.items():
        if name == "options":
            converted[name] = _as_in_python(value)
        elif COLUMN_ARGUMENT.fullmatch(name):
            converted[name] = _names(value) or "*"
    return converted


def _names(listed: str) -> list[str]:
    from pgclust_engine.database.names import NAME, unquote

    return list(map(unquote, re.findall(NAME, listed)))
