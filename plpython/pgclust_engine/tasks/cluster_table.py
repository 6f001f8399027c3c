"""Cluster a table and write its labels, with numbers that last from run to run."""

import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import plpy

from pgclust_engine.algorithms import find_algorithm
from pgclust_engine.backend import spi
from pgclust_engine.backend.entry import handler
from pgclust_engine.backend.host import Call
from pgclust_engine.backend.spool import Spool
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import quoted_names
from pgclust_engine.database.reading.filters import filtered_query
from pgclust_engine.database.reading.keys import choose_key
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.reading.unique_ids import require_unique
from pgclust_engine.database.shards.remote import watching_shards
from pgclust_engine.database.source import Source, bound_params, open_source
from pgclust_engine.database.writing import model_table as storage
from pgclust_engine.database.writing import staging as joins
from pgclust_engine.database.writing import tables
from pgclust_engine.database.writing.destination import Destination, left_unread, require_writable
from pgclust_engine.database.writing.in_place import InPlace
from pgclust_engine.database.writing.output_table import OutputTable
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.labelling import Outcome
from pgclust_engine.pipeline.models import format
from pgclust_engine.pipeline.renumbering import lasting_numbers
from pgclust_engine.runtime.errors import DuplicateTable, InvalidParameter
from pgclust_engine.tasks.models import (
    claim_model,
    fit_model,
    refuse_empty_replacement,
    require_predictor,
)
from pgclust_engine.tasks.named_algorithm import algorithm_call


def records(call: Call) -> list[dict[str, Any]]:
    start = time.monotonic()
    require_writable(call)
    named = algorithm_call(call)
    if call.arguments.given("model"):
        require_predictor(named)
    with plpy.subtransaction(), ExitStack() as files:
        summary = _Run(call, named, files).run()
    return [summary | {"seconds": time.monotonic() - start}]


class _Run:
    """Making one locks what it will write, and refuses what it must not overwrite."""

    def __init__(self, call: Call, named: Call, files: ExitStack) -> None:
        self._call = call
        self._files = files
        self._overwrite = call.arguments.boolean("overwrite")
        text, self._filter = call.arguments.text("source"), call.arguments.optional_text("filter")
        params = bound_params(named.arguments, text, self._filter or "")
        source, id_column = open_source(call.caller, text, params), named.arguments.optional_text("id_column")
        in_place = None if call.arguments.given("output_table") else InPlace(call, source, id_column)
        source, key = (in_place.source, in_place.key) if in_place else (source, choose_key(source, id_column))
        # The rows to cluster, as the algorithm's own function would be given them.
        rows, read = source.sql if source.relation else text, source
        if self._filter is not None:
            rows = filtered_query(source, key, self._filter)
            read = open_source(call.caller, rows, params, "filter")
        self._target = in_place or OutputTable(call, source, key, read)

        named = replace(named, without_key="address" if in_place else "refuse")
        written = {column.name for column in in_place.columns.columns} if in_place else set()
        reader = Reader(named, find_algorithm(named.task).metrics, source=source, label_columns=written)
        if in_place:
            in_place.check(reader)
        resolved = {
            "source": rows,
            "features": quoted_names(reader.listed_features),
            "id_column": quoted_names(key.columns),
        }
        self._named = replace(named, arguments=Arguments({**named.arguments.values, **resolved}))
        self._model = self._claim_model(read) if call.arguments.given("model") else None

    @property
    def _labelled(self) -> str:
        return f"{self._target.sql}.{self._target.columns.label.sql}"

    def _claim_model(self, read: Source) -> Destination:
        """A rerun replaces the model that an earlier run stored for the same column."""
        call, model = self._call, claim_model(self._call, read)
        if model.sql == self._target.sql:
            raise InvalidParameter(f'model and output_table are both "{model.name}"')
        if (table := model.existing) is not None and not self._overwrite:
            entries = spi.stable(lambda: storage.read_entries(table, call.job, format.HEADER))
            if not self._was_stored_with_the_labels(format.read_header(entries)):
                raise DuplicateTable(
                    f'model "{model.name}" exists, and was not stored with these labels',
                    hint="Choose another name, or add overwrite => true to replace it.",
                )
        return model

    def _was_stored_with_the_labels(self, header: dict[str, Any]) -> bool:
        labelled, earlier = header.get("labelled"), self._target.columns.earlier
        if labelled == self._labelled:
            return True
        # Either has been renamed since. A mark in a comment has no identity, so there the old name must be gone.
        return (
            earlier is not None
            and isinstance(labelled, str)
            and header.get("mark") == earlier.identity
            and (earlier.identity is not None or not tables.column_exists(labelled))
        )

    def run(self) -> dict[str, float]:
        with watching_shards(self._target.source):
            outcome, next_number, entries = spi.stable(self._read)
        self._call.job.phase("writing")
        changed, mark = self._target.write(next_number)
        if self._model is not None:
            # Only now has a new output table its full name.
            format.read_header(entries).update(labelled=self._labelled, mark=mark.identity)
            storage.write_entries(self._call, self._model, entries)
        return outcome.summary() | {"changed": changed}

    def _read(self) -> tuple[Outcome, int, dict[str, storage.Entry]]:
        """All that needs the source, in one snapshot: the labels, the next unused number, and any model."""
        job, target, earlier = self._call.job, self._target, self._target.columns.earlier
        with left_unread(target.destination, self._model):
            fitted, outcome = self._cluster()
        if self._model is not None:
            refuse_empty_replacement(self._model, outcome)
        if target.table is not None and (earlier or target.destination) and not self._overwrite:
            outcome.require_rows(
                "the labels of the last run would be lost",
                "Run it again once the rows are there, or add overwrite => true to clear the labels.",
            )

        job.phase("matching clusters")
        next_number = outcome.clusters
        if target.table is not None and earlier is not None:
            label = target.columns.label.sql
            overlaps, largest = joins.read_overlaps(target.table, target.key, label, outcome, job)
            numbers, next_number = lasting_numbers(
                outcome.clusters, overlaps, max(earlier.next_number, largest + 1), job
            )
            outcome.renumber(numbers)
            if fitted is not None:
                fitted.renumber(numbers)
        target.prepare(outcome)
        return outcome, next_number, {} if fitted is None else format.encode(fitted)

    def _cluster(self) -> tuple[Fit | None, Outcome]:
        """The labels, with the fit if a model is to be stored."""
        job, named, fitted = self._call.job, self._named, None
        if self._filter is not None:
            # A row outside the filter must not share the id, and so the label, of one inside.
            require_unique(self._target.source, self._target.source_key)
        if self._model is not None:
            fitted, result = fit_model(named, self._files)
        elif isinstance(result := handler(named.task, "labels")(named), Spool):
            self._files.callback(result.close)
        outcome = Outcome(result, job)
        if outcome.overlapping:
            job.notice(
                "rows that are in several clusters were labelled with the best one",
                hint=f"Select from {named.task}() for every membership.",
            )
        return fitted, outcome
