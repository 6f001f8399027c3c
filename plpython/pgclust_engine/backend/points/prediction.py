"""The cluster that a model gives one point."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pgclust_engine.backend import statement
from pgclust_engine.backend.points.plain import PlainPoints
from pgclust_engine.backend.points.stored import COLUMN, PointReader, is_null, source_of_points
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import Column
from pgclust_engine.database.reading.new_rows import reading_arguments
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.pipeline.models.one_row import RowPrediction
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.pipeline.models.prediction import Prediction
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks.cluster import no_model_of_shapes

# What the result is for noise. SQL turns it into NULL.
NO_CLUSTER = -2


class _Shortcut(NamedTuple):
    column: Column
    points: PlainPoints
    prediction: RowPrediction


def cluster_in(model: OpenModel, point: bytes, point_type: int) -> int:
    """Label a point as cluster_predict would, or return `NO_CLUSTER`."""
    shortcut: _Shortcut | None = model.shortcuts.get(point_type)
    if shortcut is not None and (features := shortcut.points.one(point)) is not None:
        number = shortcut.prediction.cluster(features, model, _new_job)
    elif not point or (shortcut is not None and is_null(len(point), shortcut.column) and _skips(model)):
        number = -1
    else:
        given = Arguments({"features": COLUMN})
        number = statement.current().run(
            "cluster_of", given, partial(_read_and_label, model, point, point_type)
        )
    return NO_CLUSTER if number < 0 else number


def _new_job() -> Job:
    return statement.current().new_job()


def _skips(model: OpenModel) -> bool:
    return model.stored.arguments.get("missing") == "skip"


def _read_and_label(opened: OpenModel, point: bytes, point_type: int, call: Call) -> int:
    model, job = opened.stored, call.job
    for argument, what in (("partition_by", "partitions"), ("time_eps", "times")):
        if model.arguments.get(argument) is not None or (what == "partitions" and any(model.partitions)):
            raise NotSupported(
                f"a point alone cannot be labelled by a model with {what}",
                hint="Use cluster_predict, which reads the row's other columns too.",
            )
    source = source_of_points(call, point_type)
    values = reading_arguments(call.arguments, model, source, job).values
    arguments = Arguments({**values, "id_column": None, "weight_column": None, "time_column": None})
    fitted = replace(call, name=model.algorithm.name, arguments=arguments)
    plan = plan_reading(fitted, source, model.algorithm.metrics, without_key="no ids", fitted=model.columns)
    reader = PointReader(
        plan.for_algorithm(model.algorithm, opened.parameters), {len(point): bytearray(point)}
    )
    with opened.used_by(job), closing(reader.batches()) as batches:
        rows = list(batches)
        if reader.met_shapes:
            raise no_model_of_shapes()
        (result,) = Prediction(opened, reader, job).results(rows)
        if model.fitted and (points := PlainPoints.like(point, reader)):
            opened.shortcuts[point_type] = _Shortcut(
                reader.column, points, RowPrediction(opened, points.metric)
            )
    return int(result.clusters[0])
