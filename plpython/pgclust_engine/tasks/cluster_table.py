"""Cluster a table and write its labels, with numbers that last from run to run."""

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.common.signature import Signature
from pgclust_engine.database.call import Call
from pgclust_engine.database.params import bound_params
from pgclust_engine.database.reading.filters import filtered
from pgclust_engine.database.reading.plan import ReadPlan, plan_reading
from pgclust_engine.database.reading.unique_ids import require_unique
from pgclust_engine.database.shards.remote import find_shards, reporting_losses
from pgclust_engine.database.source import Source, open_source
from pgclust_engine.database.writing import model_table, tables
from pgclust_engine.database.writing.columns import column_names
from pgclust_engine.database.writing.destination import Destination, left_unread, require_writable
from pgclust_engine.database.writing.in_place import InPlace, lock_source, require_table
from pgclust_engine.database.writing.output_table import OutputTable
from pgclust_engine.database.writing.staging import read_overlaps
from pgclust_engine.database.writing.target import Target
from pgclust_engine.pipeline.fit import Record
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.pipeline.models import format
from pgclust_engine.pipeline.models.format import Entry
from pgclust_engine.pipeline.partitions import Wanted
from pgclust_engine.pipeline.renumbering import lasting_numbers
from pgclust_engine.runtime.errors import DuplicateTable, InvalidParameter
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks import models
from pgclust_engine.tasks.cluster import cluster
from pgclust_engine.tasks.named_algorithm import algorithm_call
from pgclust_engine.tasks.task import Task


def cluster_table(call: Call) -> list[Record]:
    """Lock what will be written, cluster in one snapshot, write, and return a summary. An error undoes all of it."""
    start, session = time.monotonic(), call.session
    require_writable(call)
    named = algorithm_call(call)
    if call.arguments.given("model"):
        models.require_predictor(named)
    with session.savepoint():
        run = _open(call, named)
        with reporting_losses(run.source, find_shards(run.source)):
            labelling, next_number, entries = session.in_snapshot(lambda: _label(call, run))
        call.job.phase("writing")
        changed, mark = run.target.write(next_number)
        if run.model is not None:
            # Only now has a new output table its full name.
            format.read_header(entries).update(labelled=_label_column(run.target), mark=mark.identity)
            model_table.write_entries(call, run.model, entries)
    return [labelling.summary() | {"changed": changed, "seconds": time.monotonic() - start}]


class _LabellingRun(NamedTuple):
    source: Source
    # It reads the rows of the source that meet the filter.
    plan: ReadPlan
    target: Target
    model: Destination | None


def _open(call: Call, named: Call) -> _LabellingRun:
    """Open the source, and lock the tables that will be written. It refuses what must not be overwritten."""
    given, condition = call.arguments.text("source"), call.arguments.optional_text("filter")
    params = bound_params(named.arguments, given, condition or "")
    in_place = not call.arguments.given("output_table")
    if in_place:
        lock_source(call)
    source = open_source(call.session, given, params)
    plan_it = partial(plan_reading, named, source, find_algorithm(named.name).metrics)
    if in_place:
        require_table(source)
    plan = plan_it(without_key="address", label_columns=column_names(call)) if in_place else plan_it()
    read = source if condition is None else filtered(source, plan.key, condition, params)
    target: Target = InPlace(call, plan) if in_place else OutputTable(call, source, plan.key, read)
    model = _claim_model(call, read, target) if call.arguments.given("model") else None
    return _LabellingRun(source, replace(plan, source=read), target, model)


def _label(call: Call, run: _LabellingRun) -> tuple[Labelling, int, dict[str, Entry]]:
    """All that needs the source: the labels, the next unused number, and any model."""
    job, (source, plan, target, model), earlier = call.job, run, run.target.columns.earlier
    with left_unread(call.session, target.destination, model):
        if plan.source is not source:
            # A row outside the filter must not share the id, and so the label, of one inside.
            require_unique(source, plan.key)
        results, fit = cluster(plan.call, Wanted(model=model is not None), plan)
    labelling, fit = Labelling(results, job), fit if model else None
    if labelling.overlapping:
        job.notice(
            "rows that are in several clusters were labelled with the best one",
            hint=f"Select from {plan.call.name}() for every membership.",
        )
    if model is not None:
        models.refuse_empty_replacement(model, labelling)
    has_earlier_labels = target.table is not None and (earlier or target.destination)
    if has_earlier_labels and not call.arguments.boolean("overwrite"):
        labelling.require_rows(
            "the labels of the last run would be lost",
            "Run it again once the rows are there, or add overwrite => true to clear the labels.",
        )

    job.phase("matching clusters")
    next_number = labelling.clusters
    if target.table is not None and earlier is not None:
        overlaps, largest = read_overlaps(target.table, target.key, target.columns.label.sql, labelling, job)
        first_unused = max(earlier.next_number, largest + 1)
        numbers, next_number = lasting_numbers(labelling.clusters, overlaps, first_unused, job)
        labelling.renumber(numbers)
        if fit is not None:
            fit.renumber(numbers)
    target.prepare(labelling)
    return labelling, next_number, models.model_entries(fit, plan) if model else {}


def _claim_model(call: Call, read: Source, target: Target) -> Destination:
    """A rerun replaces the model that an earlier run stored for the same column."""
    model = models.claim_model(call, read)
    if model.sql == target.sql:
        raise InvalidParameter(f'model and output_table are both "{model.name}"')
    overwrite = call.arguments.boolean("overwrite")
    if model.existing and not (overwrite or _belongs_to(model.existing, target, call.job)):
        raise DuplicateTable(
            f'model "{model.name}" exists, and was not stored with these labels',
            hint="Choose another name, or add overwrite => true to replace it.",
        )
    return model


def _belongs_to(model: Source, target: Target, job: Job) -> bool:
    header = models.stored_header(model, job)
    labelled, earlier = header.get("labelled"), target.columns.earlier
    if labelled == _label_column(target):
        return True
    # Either has been renamed since. A mark in a comment has no identity, so there the old name must be gone.
    return (
        earlier is not None
        and isinstance(labelled, str)
        and header.get("mark") == earlier.identity
        and (earlier.identity is not None or not tables.column_exists(model.session, labelled))
    )


def _label_column(target: Target) -> str:
    return f"{target.sql}.{target.columns.label.sql}"


_FUNCTION = Signature(
    "cluster_table",
    "writes cluster labels to a column of the table, or to a table of their own; numbers last from run to run",
    "source text, features text, algorithm text = 'dbscan', options jsonb = '{}', label_column text = 'cluster', "
    "kind_column text = NULL, output_table text = NULL, model text = NULL, filter text = NULL, "
    "params text[] = NULL, overwrite boolean = false",
    "rows bigint, clusters integer, noise bigint, skipped bigint, changed bigint, seconds float8",
)
TASK = Task([_FUNCTION], records=cluster_table, writes=True)
