"""DBSCAN's outcome and red flags at several values of eps, from one reading of the source."""

from dataclasses import replace

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Dataset
from pgclust_engine.common.dbscan import Parameters, default_min_points, parse_min_points
from pgclust_engine.common.diagnostics.flags import Outcome
from pgclust_engine.common.diagnostics.sweep import sweep, telling_values
from pgclust_engine.common.signature import TIME, Signature, common_arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.source import source_of
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.runtime.errors import InvalidParameter, LimitExceeded
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task

_MOST_VALUES = 1000


def dbscan_sweep(call: Call) -> list[Record]:
    """Return a row for each eps, given or chosen."""
    values, min_points = _eps_values(call.arguments), parse_min_points(call.arguments)
    borders = call.arguments.boolean("borders")
    call.arguments.options.reject_unknown()
    data = load(plan_reading(call, source_of(call), without_key="no ids"), takes_shapes=True)[1].data
    if len(data) == 0:
        return []
    min_points = min_points or default_min_points(data)
    values = values or telling_values(data, min_points, call.job)
    return sweep_records(data, values, Parameters(None, min_points, borders=borders), call.job)


def sweep_records(data: Dataset, values: list[float], parameters: Parameters, job: Job) -> list[Record]:
    """Run DBSCAN at each value of eps, and describe what it finds."""
    outcomes = zip(values, sweep(data, values, parameters, job), strict=True)
    return [sweep_record(replace(parameters, eps=eps), outcome) for eps, outcome in outcomes]


def sweep_record(parameters: Parameters, outcome: Outcome) -> Record:
    """Describe what DBSCAN found with some parameters."""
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


_FUNCTION = Signature(
    "dbscan_sweep",
    "what dbscan finds at each of several values of eps, with red flags in words",
    "source text, features text, eps_values float8[] = NULL, min_points integer = NULL, borders boolean = true, "
    f"{TIME}, {common_arguments()}",
    "eps float8, min_points integer, clusters bigint, core_rows bigint, noise_share float8, "
    "largest_share float8, flags text",
)
TASK = Task([_FUNCTION], records=dbscan_sweep)
