"""Cluster a source, and store the model."""

import time
from contextlib import ExitStack, suppress
from typing import Any

import plpy

from pgclust_engine.backend import spi
from pgclust_engine.backend.host import Call
from pgclust_engine.database.shards.remote import watching_shards
from pgclust_engine.database.source import Source, bound_params, open_source
from pgclust_engine.database.writing import model_table as storage
from pgclust_engine.database.writing.destination import left_unread, require_writable
from pgclust_engine.pipeline.labelling import Outcome
from pgclust_engine.pipeline.models import format
from pgclust_engine.runtime.errors import DuplicateTable, UserError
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
    replace = call.arguments.boolean("replace")
    named = algorithm_call(call)
    require_predictor(named)
    with plpy.subtransaction(), ExitStack() as files:
        text = call.arguments.text("source")
        source = open_source(call.caller, text, bound_params(named.arguments, text))
        destination = claim_model(call, source)
        if destination.existing is not None and not replace:
            raise DuplicateTable(
                f'model "{destination.name}" already exists', hint=_way_out(call, destination.existing)
            )
        with watching_shards(source), left_unread(destination):
            fitted, result = spi.stable(lambda: fit_model(named, files))
        outcome = Outcome(result, call.job)
        refuse_empty_replacement(destination, outcome)
        storage.write_entries(call, destination, format.encode(fitted))
        return [outcome.summary() | {"seconds": time.monotonic() - start}]


def _way_out(call: Call, model: Source) -> str:
    """A new fit numbers its clusters from 0, so it is no stand-in for a model whose numbers are those of a column."""
    with suppress(UserError):
        entries = spi.stable(lambda: storage.read_entries(model, call.job, format.HEADER))
        if labelled := format.read_header(entries).get("labelled"):
            return (
                f"It predicts the numbers in {labelled}. Refit it with cluster_table, or choose another name."
            )
    return "Add replace => true."
