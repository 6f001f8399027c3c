"""The steps that `cluster_fit` and `cluster_table` share."""

from contextlib import ExitStack
from functools import partial

from pgclust_engine.algorithms.registry import algorithm_names, find_algorithm
from pgclust_engine.errors import NotSupported
from pgclust_engine.server.call import Call
from pgclust_engine.server.clustering import Fit
from pgclust_engine.server.destination import Destination, claim
from pgclust_engine.server.entry import handler
from pgclust_engine.server.models import storage
from pgclust_engine.server.output import Result
from pgclust_engine.server.spool import Spool


def require_predictor(call: Call) -> None:
    if not find_algorithm(call.task).has_model:
        able = ", ".join(name for name in algorithm_names() if find_algorithm(name).has_model)
        raise NotSupported(f"{call.task} has no model that could label new rows", hint=f"Use one of {able}.")


def fit_model(call: Call, files: ExitStack) -> tuple[Fit, Result | Spool]:
    """The fit, and its labels. A task with a `fit_with_labels` of its own need not hold the rows in memory."""
    fitted, result = handler(call.task, "fit_with_labels")(call)
    if isinstance(result, Spool):
        files.callback(result.close)
    return fitted, result


def claim_model(call: Call) -> Destination:
    return claim(
        call, "model", partial(storage.require_model, hint="Choose another name, or drop that table.")
    )
