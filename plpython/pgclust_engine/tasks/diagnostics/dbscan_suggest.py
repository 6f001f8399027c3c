"""The parameters that dbscan() takes when it is given no eps."""

from typing import Any

from pgclust_engine.backend.host import Call
from pgclust_engine.common.dbscan import parse_min_points
from pgclust_engine.common.diagnostics.suggestion import suggest
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.pipeline.preparation import load


def records(call: Call) -> list[dict[str, Any]]:
    min_points = parse_min_points(call.arguments)
    call.arguments.options.reject_unknown()
    data = load(Reader(call), takes_shapes=True).data
    return [suggest(data, min_points, call.job)._asdict()] if len(data) else []
