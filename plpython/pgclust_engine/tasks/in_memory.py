"""Bringing a source into memory, for a clustering or a diagnostic."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pgclust_engine.database.call import Call
from pgclust_engine.database.joins.self_join import SelfJoin
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.reading.unsorted import UnsortedReader
from pgclust_engine.pipeline.dataset import Prepared, prepare
from pgclust_engine.pipeline.plain_keys import NotPlainError
from pgclust_engine.pipeline.reading import read_rows
from pgclust_engine.pipeline.rows import Rows
from pgclust_engine.pipeline.uneven_scales import suggest_standardize
from pgclust_engine.runtime.errors import NotSupported, UserError

# What clustering so many rows of a reader takes beside them.
WorkingMemory = Callable[[Reader, int], float]


class ReadRows(NamedTuple):
    """All rows of a source in id order, and the reader that knows what they mean."""

    reader: Reader
    rows: Rows


def read(
    plan: ReadPlan, takes_shapes: bool = False, working_memory: WorkingMemory | None = None
) -> ReadRows | None:
    """Read all rows, unless `working_memory` says that they are too many to cluster in memory.

    A geometry is read as points, which is far quicker, and a second time if it turns out to hold other shapes.
    """
    reader, rows = _read_points(plan, working_memory)
    if reader.met_shapes:
        if not takes_shapes:
            raise no_shapes(plan.call)
        if plan.source.is_frame:
            raise NotSupported(
                "lines and polygons are measured by PostGIS, so they must be in a database",
                hint="Cluster the frame's representative_point(), or store it with to_postgis() and cluster the table.",
            )
        # A query might give other shapes when the self-join reads it again.
        reader = Reader(plan.as_shapes(keep=plan.source.table is None))
        rows = read_rows(reader, reader.job)
    return None if rows is None else ReadRows(reader, rows)


def _read_points(plan: ReadPlan, working_memory: WorkingMemory | None) -> tuple[Reader, Rows | None]:
    """Keys are ranked here if they can be. Whatever goes wrong with that is left to an ordinary reading."""
    budget, held = plan.call.job.budget, plan.call.job.budget.held
    if UnsortedReader.suits(plan):
        with suppress(NotPlainError, UserError):
            unsorted = UnsortedReader(plan)
            return unsorted, unsorted.read_ranked(working_memory and partial(working_memory, unsorted))
        del unsorted
        budget.held = held
    reader = Reader(plan)
    return reader, read_rows(reader, reader.job, working_memory and partial(working_memory, reader))


def prepare_in_memory(found: ReadRows, checks_rounding: bool = False) -> Prepared:
    """Prepare the rows, and give them a self-join. `checks_rounding` is that of `Algorithm`."""
    reader, schema = found.reader, found.reader.schema
    if not checks_rounding:
        reader.rounding.refuse()
    prepared = prepare(found.rows, reader, reader.job)
    if "standardize" in reader.plan.call.arguments.values and not schema.standardize:
        suggest_standardize(prepared.data, schema, reader.job)
    data = replace(prepared.data, join=SelfJoin(reader, prepared), rounding=reader.rounding.significant())
    return replace(prepared, data=data)


def load(plan: ReadPlan, takes_shapes: bool = False) -> tuple[Reader, Prepared]:
    """Read and prepare all rows, for a task that has no other way to work."""
    found = read(plan, takes_shapes)
    assert found is not None
    return found.reader, prepare_in_memory(found)


def no_shapes(call: Call) -> NotSupported:
    """Make the error for lines or polygons in a call that takes only points."""
    return NotSupported(
        f"{call.name} cannot cluster lines or polygons",
        hint="Use dbscan, or take ST_Centroid or ST_PointOnSurface in the source query.",
    )
