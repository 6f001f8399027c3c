"""Writes the public SQL functions from the signatures that the engine declares."""

import jinja2
from psycopg import sql

from pgclust_engine.common.signature import Signature
from pgclust_engine.tasks.registry import all_tasks

# The columns in which pgclust.labels() returns measures.
_MEASURES = ("first", "second", "third")


def write_wrappers(template: str) -> str:
    """Fill the template in for every signature."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["literal"] = sql.quote
    wrapper = environment.from_string(template)
    return "\n".join(
        wrapper.render(
            task=name,
            writes=task.writes,
            function=function,
            values=_values(function, task.writes),
            label_columns=_label_columns(function),
        )
        for name, task in all_tasks().items()
        for function in task.signatures
    )


def _values(function: Signature, writes: bool) -> dict[str, str]:
    """SQL for all that the function passes to the engine."""
    values = {
        name: f"pgclust.checked_list({name}, '{name}')" if kind.endswith("[]") else name
        for name, kind, _ in function.arguments
    }
    if writes:
        # Here the options hold an algorithm's arguments. They travel as text, so that a number keeps every digit.
        values["options"] = "pgclust.checked_options(options)::text"
    return values | {name: sql.quote(value) for name, value in function.fixed.items()}


def _label_columns(function: Signature) -> list[str]:
    """SQL for each result column, from a row `r` of pgclust.labels(). A text column of its own is the note."""
    if not function.returns_labels:
        return []
    columns = {name: name for name in ("id", "cluster", "kind", "key")}
    columns |= {name: _MEASURES[at] for at, name in enumerate(function.measures)}
    return [f"r.{columns.get(name, 'note')}::{kind}" for name, kind in function.columns.items()]
