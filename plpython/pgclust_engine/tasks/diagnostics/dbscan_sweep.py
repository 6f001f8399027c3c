"""DBSCAN's outcome and red flags at several values of eps, from one reading of the source."""

from dataclasses import replace
from typing import Any

from pgclust_engine.backend.host import Call
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.dbscan import Parameters, default_min_points, parse_min_points
from pgclust_engine.common.diagnostics.flags import Outcome
from pgclust_engine.common.diagnostics.sweep import sweep, telling_values
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.pipeline.preparation import load
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded
from pgclust_engine.runtime.job import Job

_MOST_VALUES = 1000


def records(call: Call) -> list[dict[str, Any]]:
    values, min_points = _eps_values(call.arguments), parse_min_points(call.arguments)
    borders = call.arguments.boolean("borders")
    call.arguments.options.reject_unknown()
    data = load(Reader(call), takes_shapes=True).data
    if len(data) == 0:
        return []
    min_points = min_points or default_min_points(data)
    values = values or telling_values(data, min_points, call.job)
    return sweep_records(data, values, Parameters(None, min_points, borders=borders), call.job)


def sweep_records(
    data: Dataset, values: list[float], parameters: Parameters, job: Job
) -> list[dict[str, Any]]:
    outcomes = zip(values, sweep(data, values, parameters, job), strict=True)
    return [sweep_record(replace(parameters, eps=eps), outcome) for eps, outcome in outcomes]


def sweep_record(parameters: Parameters, outcome: Outcome) -> dict[str, Any]:
    flags = "; ".join(outcome.flags()) or None
    return {"eps": parameters.eps, "min_points": parameters.min_points, "flags": flags} | outcome._asdict()


def _eps_values(arguments: Arguments) -> list[float]:
    """Ascending, each once."""
    if not arguments.given("eps_values"):
        return []
    listed = arguments.values["eps_values"]
    if not isinstance(listed, list) or not listed or isinstance(listed[0], list):
        raise InvalidParameter(
            "eps_values must be a flat array of at least one number",
            hint="Leave it out to have the values chosen.",
        )
    if len(listed) > _MOST_VALUES:
        raise LimitExceeded(f"eps_values may hold {_MOST_VALUES} values, not {len(listed)}")
    name = "each of eps_values"
    return sorted({Arguments({name: value}).number(name, 0) for value in listed})
