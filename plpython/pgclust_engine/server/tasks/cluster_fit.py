"""Cluster a source, and store the model."""

import time
from contextlib import ExitStack
from typing import Any

import plpy

from pgclust_engine.errors import DuplicateTable
from pgclust_engine.server import spi
from pgclust_engine.server.call import Call
from pgclust_engine.server.destination import require_writable
from pgclust_engine.server.labelling.outcome import Outcome
from pgclust_engine.server.models import format, storage
from pgclust_engine.server.models.fitting import claim_model, fit_model, require_predictor
from pgclust_engine.server.named_algorithm import algorithm_call
from pgclust_engine.server.shards.remote import watching_shards
from pgclust_engine.server.source import bound_params, open_source


def records(call: Call) -> list[dict[str, Any]]:
    start = time.monotonic()
    require_writable(call)
    replace = call.arguments.boolean("replace")
    named = algorithm_call(call)
    require_predictor(named)
    with plpy.subtransaction(), ExitStack() as files:
        destination = claim_model(call)
        if destination.existing is not None and not replace:
            raise DuplicateTable(f'model "{destination.name}" already exists', hint="Add replace => true.")
        text = call.arguments.text("source")
        with watching_shards(open_source(call.caller, text, bound_params(named.arguments, text))):
            fitted, result = spi.stable(lambda: fit_model(named, files))
        storage.write_entries(call, destination, format.encode(fitted))
        return [Outcome(result, call.job).summary() | {"seconds": time.monotonic() - start}]
