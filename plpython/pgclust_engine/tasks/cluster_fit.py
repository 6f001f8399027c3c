"""Cluster a source, and store the model."""

import time
from contextlib import suppress

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common.signature import Signature
from pgclust_engine.database.call import Call
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.shards.remote import find_shards, reporting_losses
from pgclust_engine.database.source import Source, source_of
from pgclust_engine.database.writing import model_table
from pgclust_engine.database.writing.destination import left_unread, require_writable
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.runtime.errors import DuplicateTable, UserError
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks import models
from pgclust_engine.tasks.cluster import cluster
from pgclust_engine.tasks.named_algorithm import algorithm_call
from pgclust_engine.tasks.task import Task


def cluster_fit(call: Call) -> list[Record]:
    """Fit and store the model, and return a summary. An error undoes all of it."""
    start, session = time.monotonic(), call.session
    require_writable(call)
    may_replace = call.arguments.boolean("replace")
    named = algorithm_call(call)
    models.require_predictor(named)
    with session.savepoint():
        source = source_of(named)
        model = models.claim_model(call, source)
        if model.existing is not None and not may_replace:
            raise DuplicateTable(
                f'model "{model.name}" already exists', hint=_way_out(model.existing, call.job)
            )
        plan = plan_reading(named, source, find_algorithm(named.name).metrics, without_key="no ids")
        with reporting_losses(source, find_shards(source)), left_unread(session, model):
            clusters = session.in_snapshot(lambda: cluster(named, Wanted(model=True), plan))
        labelling = Labelling(clusters.results, call.job)
        models.refuse_empty_replacement(model, labelling)
        model_table.write_entries(call, model, models.model_entries(clusters.fit, plan))
    return [labelling.summary() | {"seconds": time.monotonic() - start}]


def _way_out(model: Source, job: Job) -> str:
    """A new fit numbers its clusters from 0, so it is no stand-in for a model whose numbers are those of a column."""
    with suppress(UserError):
        if labelled := models.stored_header(model, job).get("labelled"):
            advice = "Refit it with cluster_table, or choose another name."
            return f"It predicts the numbers in {labelled}. {advice}"
    return "Add replace => true."


_FUNCTION = Signature(
    "cluster_fit",
    "clusters the source and stores the model in a table; options holds the algorithm's arguments",
    "model text, source text, features text, algorithm text = 'dbscan', options jsonb = '{}', "
    "replace boolean = false, params text[] = NULL",
    "rows bigint, clusters integer, noise bigint, skipped bigint, seconds float8",
)
TASK = Task([_FUNCTION], records=cluster_fit, writes=True)
