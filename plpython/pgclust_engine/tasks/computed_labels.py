"""Lets the statements of a running `cluster_table` read its result, a chunk at a time, as a table."""

from pgclust_engine.backend.host import Call
from pgclust_engine.database.writing.staging import offered
from pgclust_engine.pipeline.labelling import Outcome
from pgclust_engine.runtime.errors import WrongState


def labels(call: Call) -> Outcome:
    if not offered:
        raise WrongState("no cluster_table is running")
    return offered[-1]
