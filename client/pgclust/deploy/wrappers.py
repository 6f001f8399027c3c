"""Writes the public SQL functions from the signatures that the engine declares."""

import jinja2
from psycopg import sql

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from pgclust_engine.common.signature import Argument, Signature

# The columns in which pgclust.labels() returns measures.
_MEASURES = ("first", "second", "third")


def write_wrappers(template: str) -> str:
    """Fill the template in for every signature."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["literal"] = sql.quote
    wrapper = environment.from_string(template)
    return "\n".join(
        wrapper.render(
            task=task, function=function, values=_values(function), label_columns=_label_columns(function)
        )
        for task in algorithm_names()
        for function in find_algorithm(task).signatures
    )


def _values(function: Signature) -> dict[str, str]:
    """SQL for all that the function passes to the engine."""
    fixed = {**function.fixed, "table": function.table} if function.table else function.fixed
    passed = {argument.name: _checked(argument) for argument in function.arguments}
    return passed | {name: sql.quote(value) for name, value in fixed.items()}


def _checked(argument: Argument) -> str:
    if argument.type.endswith("[]"):
        return f"pgclust.checked_list({argument.name}, '{argument.name}')"
    return argument.name


def _label_columns(function: Signature) -> list[str]:
    """SQL for each result column, from a row `r` of pgclust.labels(). A text column of its own is the note."""
    if not function.returns_labels:
        return []
    columns = {name: name for name in ("id", "cluster", "kind", "key")}
    columns |= {name: _MEASURES[at] for at, name in enumerate(function.measures)}
    return [f"r.{columns.get(name, 'note')}::{kind}" for name, kind in function.columns.items()]
