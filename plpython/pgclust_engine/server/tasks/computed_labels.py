"""Lets the statements of a running `cluster_table` read its result, a chunk at a time, as a table."""

from pgclust_engine.runtime.errors import WrongState
from pgclust_engine.server.call import Call
from pgclust_engine.server.labelling.joins import offered
from pgclust_engine.server.labelling.outcome import Outcome


def labels(call: Call) -> Outcome:
    if not offered:
        raise WrongState("no cluster_table is running")
    return offered[-1]
