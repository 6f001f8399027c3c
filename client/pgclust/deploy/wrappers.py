"""Writes the public SQL functions from the signatures that the engine declares."""

import jinja2
from psycopg import sql

from pgclust_engine.common.signature import LABELS, Signature
from pgclust_engine.tasks.registry import all_tasks

# The columns in which pgclust.label_batches() returns measures.
_MEASURES = ("first", "second", "third")
# Without a source, the planner takes its rows to be many.
_COMPUTED_LABELS = Signature(
    "computed_labels",
    "the labels that the running cluster_table has computed",
    "source text = NULL, params text[] = NULL, options jsonb = '{}'",
    LABELS,
)


def write_wrappers(template: str) -> str:
    """Fill the template in for every signature."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["literal"] = sql.quote
    wrapper = environment.from_string(template)

    def written(schema: str, task: str, function: Signature, writes: bool = False) -> str:
        measures = dict(zip(function.measures, _MEASURES, strict=False))
        further = (name for name in function.columns if name not in ("id", "cluster", "kind", "key"))
        # The columns as they come out of the packed arrays.
        unpacked = {"id": "bigint", "code": "bigint", "key": "text"}
        unpacked |= {name: "float8" if name in measures else "text" for name in further}
        columns = {"measures": measures, "unpacked": unpacked, "values": _values(function, writes)}
        return wrapper.render(schema=schema, task=task, function=function, writes=writes, **columns)

    public = [
        written("@extschema@", name, function, task.writes)
        for name, task in all_tasks().items()
        for function in task.signatures
    ]
    return "\n".join([*public, written("pgclust", _COMPUTED_LABELS.name, _COMPUTED_LABELS)])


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
