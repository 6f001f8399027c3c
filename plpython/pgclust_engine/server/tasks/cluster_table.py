"""Cluster a table and write its labels, with numbers that last from run to run."""

import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import plpy

from pgclust_engine.algorithms.arguments import Arguments
from pgclust_engine.algorithms.registry import find_algorithm
from pgclust_engine.algorithms.renumbering import lasting_numbers
from pgclust_engine.errors import DuplicateTable, InvalidParameter
from pgclust_engine.server import spi
from pgclust_engine.server.call import Call
from pgclust_engine.server.catalog import quoted_names
from pgclust_engine.server.destination import Destination, require_writable
from pgclust_engine.server.entry import handler
from pgclust_engine.server.keys import choose_key
from pgclust_engine.server.labelling import joins
from pgclust_engine.server.labelling.columns import holds_labels
from pgclust_engine.server.labelling.filters import filtered_query
from pgclust_engine.server.labelling.in_place import InPlace
from pgclust_engine.server.labelling.outcome import Outcome
from pgclust_engine.server.labelling.output_table import OutputTable
from pgclust_engine.server.models import format, storage
from pgclust_engine.server.models.fitting import claim_model, fit_model, require_predictor
from pgclust_engine.server.named_algorithm import algorithm_call
from pgclust_engine.server.reader import Reader
from pgclust_engine.server.shards.remote import watching_shards
from pgclust_engine.server.source import Source, bound_params, open_source
from pgclust_engine.server.spool import Spool
from pgclust_engine.server.unique_ids import require_unique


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
        self._named = named
        self._files = files
        text, self._filter = call.arguments.text("source"), call.arguments.optional_text("filter")
        source = open_source(call.caller, text, bound_params(named.arguments, text, self._filter or ""))
        self._target: InPlace | OutputTable
        if call.arguments.given("output_table"):
            self._target = OutputTable(
                call, source, choose_key(source, named.arguments.optional_text("id_column"))
            )
        else:
            self._target = InPlace(call, source)
        self._reader = Reader(named, find_algorithm(named.task).metrics, source=self._without_labels())
        if isinstance(self._target, InPlace):
            self._target.check(self._reader)
        self._model = self._claim_model() if call.arguments.given("model") else None

    def _without_labels(self) -> Source:
        """The source, such that `*` takes no labels for features."""
        source, target = self._target.source, self._target
        if self._call.arguments.text("features").strip() != "*" or source.relation is None:
            return source
        written = {column.name for column in target.columns.columns} if target.table is source else set()
        others = [c for c in source.columns if c.name not in written and not holds_labels(source, c.name)]
        return replace(source, columns=others)

    @property
    def _labelled(self) -> str:
        return f"{self._target.sql}.{self._target.columns.label.sql}"

    def _claim_model(self) -> Destination:
        """A rerun replaces the model that an earlier run stored for the same column."""
        call, model = self._call, claim_model(self._call)
        if model.sql == self._target.sql:
            raise InvalidParameter(f'model and output_table are both "{model.name}"')
        if (table := model.existing) is not None and not call.arguments.boolean("overwrite"):
            header = format.read_header(
                spi.stable(lambda: storage.read_entries(table, call.job, format.HEADER))
            )
            if header.get("labelled") != self._labelled:
                raise DuplicateTable(
                    f'model "{model.name}" exists, and was not stored with these labels',
                    hint="Choose another name, or add overwrite => true to replace it.",
                )
        return model

    def run(self) -> dict[str, float]:
        with watching_shards(self._target.source):
            outcome, unused, entries = spi.stable(self._read)
        self._call.job.phase("writing")
        changed = self._target.write()
        self._target.columns.mark(self._target.sql, unused)
        if self._model is not None:
            # Only now has a new output table its full name.
            format.read_header(entries)["labelled"] = self._labelled
            storage.write_entries(self._call, self._model, entries)
        return outcome.summary() | {"changed": changed}

    def _read(self) -> tuple[Outcome, int, dict[str, storage.Entry]]:
        """All that needs the source, in one snapshot: the labels, the first unused number, and any model."""
        job, target, key, named = self._call.job, self._target, self._reader.key, self._algorithm_call()
        if self._filter is not None:
            # A row outside the filter must not share the id, and so the label, of one inside.
            require_unique(target.source, key)
        fitted = None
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

        job.phase("matching clusters")
        unused = outcome.clusters
        if target.table is not None and target.columns.unused is not None:
            overlaps, largest = joins.read_overlaps(target.table, key, target.columns.label.sql, outcome, job)
            numbers, unused = lasting_numbers(
                outcome.clusters, overlaps, max(target.columns.unused, largest + 1), job
            )
            outcome.renumber(numbers)
            if fitted is not None:
                fitted.renumber(numbers)
        target.prepare(outcome)
        return outcome, unused, {} if fitted is None else format.encode(fitted)

    def _algorithm_call(self) -> Call:
        """The algorithm's call for the rows to cluster."""
        reader, source = self._reader, self._target.source
        assert reader.features is not None
        values = {**self._named.arguments.values, "features": quoted_names(reader.features.columns)}
        if self._filter is not None:
            values |= {
                "source": filtered_query(source, self._filter),
                "id_column": quoted_names(reader.key.columns),
            }
        elif source.relation is not None:
            values["source"] = source.sql
        return replace(self._named, arguments=Arguments(values))
