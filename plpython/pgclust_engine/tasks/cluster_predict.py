"""Label rows with a stored model."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace

from pgclust_engine.common.signature import LABELS, Signature
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.new_rows import reading_arguments
from pgclust_engine.database.reading.partition_match import in_model_partitions
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.reading.unique_ids import with_unique_ids
from pgclust_engine.database.source import source_of
from pgclust_engine.database.writing import model_table
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.models.opened import KEPT_SHARE, OpenModel
from pgclust_engine.pipeline.models.prediction import Prediction
from pgclust_engine.pipeline.results import Result, Spool
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.tasks.cluster import no_model_of_shapes
from pgclust_engine.tasks.models import load_model
from pgclust_engine.tasks.task import Task


def cluster_predict(call: Call) -> Iterable[Result]:
    """Open the model, read the source as the fit read its own, and label it. The labels wait in a file."""
    call.job.phase("loading the model")
    try:
        opened = load_model(model_table.open_model(call), call.job)
        with opened.used_by(call.job):
            return _predict(call, opened)
    finally:
        if call.session.models:
            call.session.models.trim(KEPT_SHARE * call.job.budget.limit)


def _predict(call: Call, opened: OpenModel) -> Iterable[Result]:
    job, model, with_measures = call.job, opened.stored, call.arguments.boolean("measures")
    source = source_of(call)
    arguments = reading_arguments(call.arguments, model, source, job)
    fitted = replace(call, name=model.algorithm.name, arguments=arguments)
    plan = plan_reading(fitted, source, model.algorithm.metrics, fitted=model.columns)
    reader = Reader(plan.for_algorithm(model.algorithm, opened.parameters))

    job.phase("predicting")
    file = call.session.temporary_file(sizes.reserve_for_result(job))
    with closing(reader.batches()) as batches:
        checked = with_unique_ids(_only_points(batches, reader), plan)
        rows = in_model_partitions(checked, reader, model.partitions)
        results = Prediction(opened, reader, job).results(rows)
        return Spool(results if with_measures else (replace(result, measures={}) for result in results), file)


def _only_points(batches: Iterable[Rows], reader: Reader) -> Iterator[Rows]:
    yield from batches
    if reader.met_shapes:
        raise no_model_of_shapes()


_FUNCTION = Signature(
    "cluster_predict",
    "labels rows with the clusters of a stored model",
    "model text, source text, features text = NULL, id_column text = NULL, params text[] = NULL, "
    "options jsonb = '{}'",
    LABELS,
    fixed={"measures": False},
)
_WITH_MEASURES = Signature(
    "cluster_predict_measures",
    "cluster_predict with the algorithm's own columns, such as a distance or a probability, as a JSON object",
    _FUNCTION.declared,
    f"{LABELS}, measures jsonb",
    fixed={"measures": True},
)
TASK = Task([_FUNCTION, _WITH_MEASURES], labels=cluster_predict)
