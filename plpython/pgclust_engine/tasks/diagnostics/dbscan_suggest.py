"""The parameters that dbscan() takes when it is given no eps."""

from pgclust_engine.common.dbscan import parse_min_points
from pgclust_engine.common.diagnostics.suggestion import suggest
from pgclust_engine.common.signature import TIME, Signature, common_arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.source import source_of
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task


def dbscan_suggest(call: Call) -> list[Record]:
    """Return the suggestion as one row, or none without rows."""
    min_points = parse_min_points(call.arguments)
    call.arguments.options.reject_unknown()
    data = load(plan_reading(call, source_of(call), without_key="no ids"), takes_shapes=True)[1].data
    return [suggest(data, min_points, call.job)._asdict()] if len(data) else []


_FUNCTION = Signature(
    "dbscan_suggest",
    "min_points, eps and a sensible range of eps, with the reason; dbscan without eps uses them",
    f"source text, features text, min_points integer = NULL, {TIME}, {common_arguments()}",
    "min_points integer, eps float8, eps_low float8, eps_high float8, reason text",
)
TASK = Task([_FUNCTION], records=dbscan_suggest)
