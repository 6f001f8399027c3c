"""The steps of storing and of loading a model that several tasks share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import quoted_names
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.source import Source
from pgclust_engine.database.writing import model_table
from pgclust_engine.database.writing.destination import Destination, claim, refuse_if_read
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.labelling import Labelling
from pgclust_engine.pipeline.models import format
from pgclust_engine.pipeline.models.format import Entry, FittedColumns
from pgclust_engine.pipeline.models.opened import OpenModel
from pgclust_engine.pipeline.rows import PARTITION
from pgclust_engine.runtime.errors import NotSupported
from pgclust_engine.runtime.job import Job
from pgclust_engine.tasks.cluster import parse

# The source may be a query, and its values may be secret. A model needs neither.
_NOT_STORED = ("source", "params")


def require_predictor(call: Call) -> None:
    """Refuse an algorithm that has no model."""
    if not find_algorithm(call.name).has_model:
        able = ", ".join(name for name in algorithm_names() if find_algorithm(name).has_model)
        raise NotSupported(f"{call.name} has no model that could label new rows", hint=f"Use one of {able}.")


def claim_model(call: Call, source: Source) -> Destination:
    """Lock the table that the argument `model` names, unless it is something else."""

    def check(table: Source, name: str) -> None:
        model_table.require_model(table, name, "Choose another name.")
        refuse_if_read(table, "model", name, source)

    return claim(call, "model", check)


def stored_header(table: Source, job: Job) -> dict[str, Any]:
    """Read only the header of a model."""
    return format.read_header(model_table.read_entries(table, job, format.HEADER))


def load_model(table: Source, job: Job) -> OpenModel:
    """Open a model, or take the one that the connection has kept, if its table still shows the same rows."""
    kept, read = table.session.models, partial(model_table.read_entries, table, job)
    if kept is None or table.relation is None:
        return open_entries(read, job)
    oid, version = table.relation.oid, model_table.read_version(table)
    model = kept.pop(oid, None)
    if model is None or model.version != version:
        del model
        model = open_entries(read, job, version)
    kept[oid] = model
    return model


def open_entries(entries: Callable[[], dict[str, Entry]], job: Job, version: str = "") -> OpenModel:
    """Check a model's entries. What they take counts against a budget only while the model is `used_by` its job."""
    with job.scope():
        held = job.budget.held
        stored = format.decode(entries(), job)
        parameters = parse(stored.algorithm, Arguments(stored.arguments))
        return OpenModel(stored, parameters, job.budget.held - held, version)


def refuse_empty_replacement(model: Destination, labelling: Labelling) -> None:
    """Keep a model if the source has no usable rows, as after a late load. A new one would call every row noise."""
    if model.existing is not None:
        labelling.require_rows(
            f'model "{model.name}" would be replaced by an empty one',
            "Run it again once the rows are there. The model is unchanged.",
        )


def model_entries(fit: Fit | None, plan: ReadPlan) -> dict[str, Entry]:
    """Encode a fit, with all that is needed to read new rows as the plan read these."""
    assert fit is not None
    call, schema, grouping = plan.call, fit.preparation.schema, plan.groupings.get(PARTITION)
    arguments = {name: value for name, value in call.arguments.values.items() if name not in _NOT_STORED}
    arguments |= {
        "options": {
            key: value for key, value in call.arguments.options.values.items() if key != "param_types"
        },
        "features": quoted_names(plan.features.columns),
        "metric": schema.metric.name,
        "id_column": None if plan.is_keyless else quoted_names(plan.key.columns),
    }
    partition_types = [column.type for column in grouping.columns] if grouping else []
    latitude_first = plan.listed_features != plan.features.columns
    columns = FittedColumns(
        schema.srid, plan.time.type if plan.time else None, partition_types, latitude_first
    )
    return format.encode(fit, call.name, arguments, columns, call.job)
