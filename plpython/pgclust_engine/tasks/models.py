"""The steps that `cluster_fit` and `cluster_table` share."""

from contextlib import ExitStack

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from pgclust_engine.backend.entry import handler
from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.backend.spool import Spool
from pgclust_engine.database.source import Source
from pgclust_engine.database.writing import model_table as storage
from pgclust_engine.database.writing.destination import Destination, claim, refuse_if_read
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.labelling import Outcome
from pgclust_engine.runtime.errors import NotSupported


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


def claim_model(call: Call, source: Source) -> Destination:
    def check(table: Source, name: str) -> None:
        storage.require_model(table, name, "Choose another name.")
        refuse_if_read(table, "model", name, source)

    return claim(call, "model", check)


def refuse_empty_replacement(model: Destination, outcome: Outcome) -> None:
    """A late load must not leave a model that calls every row noise."""
    if model.existing is not None:
        outcome.require_rows(
            f'model "{model.name}" would be replaced by an empty one',
            "Run it again once the rows are there. The model is unchanged.",
        )
