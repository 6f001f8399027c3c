"""A temporary table with a GiST index, for a self-join that the source's own indexes cannot serve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.catalog import extension_schema
from pgclust_engine.database.joins.join_plan import Condition, JoinPlan, near_on_the_right
from pgclust_engine.database.session import Session, Value, unique_name
from pgclust_engine.kernels.arrays import Ints, Matrix
from pgclust_engine.kernels.metrics.distance import axis_difference, radius_of
from pgclust_engine.kernels.sampling import sample_rows
from pgclust_engine.kernels.sorting import stable_order
from pgclust_engine.neighbors.kdtree import build_tree
from pgclust_engine.neighbors.space import Space
from pgclust_engine.pipeline import sizes
from pgclust_engine.runtime.errors import NoPrivilege, ReadOnly, UserError
from pgclust_engine.runtime.job import Job

# A box over more dimensions prunes little more, and makes every index entry larger.
_INDEXED_DIMS = 8
# Indexed coordinates are in units of eps, on a lattice, so that no magnitude can overflow inside the index.
_LATTICE = 2**10
_FARTHEST = 2.0**40
_PADDED_RADIUS = 1 + 4 / _LATTICE


def obstacle_to_copying(session: Session) -> UserError | None:
    """Return the error that making a temporary table would meet, if any."""
    kind: type[UserError]
    if session.is_read_only():
        kind, who = ReadOnly, "a read-only transaction"
    elif session.is_restricted():
        kind, who = NoPrivilege, "a materialized view"
    elif not session.value("SELECT has_database_privilege(current_database(), 'TEMPORARY')"):
        kind, who = NoPrivilege, "a role without the TEMPORARY privilege"
    else:
        return None
    return kind(
        f"the self-join needs a temporary index, which {who} cannot build",
        hint="Name a table that has a GiST index on the feature column, or, for points, use method => 'auto'.",
    )


class IndexedCopy:
    """A table of each row's number n, its value g, and a slot.

    A slot stands for a partition and a span of time: rows can be neighbours only if theirs differ by at most one.
    """

    def __init__(self, session: Session, space: Space, starts: Ints, value_type: str, job: Job) -> None:
        if obstacle := obstacle_to_copying(session):
            raise obstacle
        self._session, self._job = session, job
        self._slots = _slots(space, starts, job)
        self._table = f"pg_temp.{unique_name('copy')}"
        job.phase("copying")
        columns = f"n bigint, slot int8range, g {value_type}"
        session.execute(f"CREATE TEMPORARY TABLE {self._table} ({columns}) ON COMMIT DROP")

    def insert(self, rows: Ints, expression: str, columns: Mapping[str, NDArray[Any]]) -> None:
        """Add rows of the dataset. `expression` builds g from `columns`."""
        slots = np.zeros_like(rows) if self._slots is None else self._slots[rows]
        slot = "NULL" if self._slots is None else "int8range(slot, slot + 1)"
        for start in range(0, len(rows), sizes.COPIED_ROWS):
            part = slice(start, start + sizes.COPIED_ROWS)
            arrays = {name: values[part] for name, values in {"n": rows, "slot": slots, **columns}.items()}
            given, values = self._session.arrays_as_table(arrays)
            insert = f"INSERT INTO {self._table} SELECT n, {slot}, {expression} FROM {given} c"
            self._session.execute(insert, *values)
            self._job.check()

    def plan(self, condition: Condition, values: Sequence[Value] = ()) -> JoinPlan:
        """Build the index, and plan the join."""
        self._job.phase("indexing")
        columns = "g" if self._slots is None else "slot, g"
        self._session.execute(f"CREATE INDEX ON {self._table} USING gist ({columns})")
        if self._slots is not None:
            adjacent = "b.slot && int8range(lower(a.slot) - 1, upper(a.slot) + 1)"
            condition = Condition(f"{adjacent} AND {condition.sql}", condition.x)
        plan = JoinPlan(self._session, self._table, False, lambda alias: f"{alias}.n", condition, values)
        plan.uses_gist(self._job)
        self._job.phase("counting neighbours")
        return plan

    def drop(self) -> None:
        """Drop the table."""
        self._session.execute(f"DROP TABLE {self._table}")


def _slots(space: Space, starts: Ints, job: Job) -> Ints | None:
    """Time in steps of time_eps, with a gap between partitions. It keeps years at one place from going quadratic."""
    if space.times is None and len(starts) == 2:
        return None
    job.reserve(48 * len(space), "the index")
    partition = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    if space.times is None:
        return 2 * partition
    steps = np.floor(space.times / (space.time_eps * 1.001 + 4096)).astype(np.int64)
    order = stable_order(steps, job)
    order = order[stable_order(partition[order], job)]
    jumps = np.where(np.diff(partition[order]) != 0, 2, np.minimum(np.diff(steps[order]), 2))
    slots = np.zeros(len(space), np.int64)
    slots[order[1:]] = np.cumsum(jumps)
    return slots


def _lattice(space: Space, rows: Ints, dims: int, eps: float, job: Job) -> Matrix:
    """The `dims` most widely spread coordinates of the rows, in units of eps."""
    spec = space.distance_spec(eps)
    unit = min(axis_difference(spec, radius_of(spec, eps).outer), 1.7e308)
    sample = space.select(rows[sample_rows(len(rows), 256)]).lay_out()[:, : space.dims]
    low, middle, high = np.quantile(sample, [0.1, 0.5, 0.9], axis=0, method="nearest")
    axes = np.argsort(low / 2 - high / 2, kind="stable")[:dims]
    if not unit:
        # With eps 0, any unit will do that keeps most different rows apart.
        extent = max(float(np.ptp(sample / 2, axis=0).max()), float(np.abs(middle).max()) / 2**20, 1e-290)
        unit = extent / 2**30
    job.reserve(8 * len(rows) * len(axes), "the index")
    lattice = np.empty((len(rows), len(axes)))
    for part in job.slices(len(rows), space.width):
        laid = space.select(rows[part]).lay_out()[:, axes]
        with np.errstate(over="ignore", under="ignore"):
            # A difference too large for a float is farther than this eps, and is clipped like the rest.
            offsets = (laid - middle[axes]) / unit if unit < 1e290 else laid / unit
        lattice[part] = np.rint(offsets.clip(-_FARTHEST, _FARTHEST) * _LATTICE) / _LATTICE
    return lattice


def copy_points(
    session: Session, space: Space, starts: Ints, rows: Ints, eps: float, job: Job
) -> tuple[IndexedCopy, JoinPlan]:
    """Copy some of a space's points, and plan a join that finds all their pairs within eps, among others."""
    # Without the extension cube, which comes with pgclust's own, two dimensions are indexed.
    cube = extension_schema(session, "cube") if space.dims > 2 else None
    names = [f"x{axis}" for axis in range(min(space.dims, _INDEXED_DIMS if cube else 2))]
    if len(names) <= 2:
        value_type, build = "point", f"point(x0, {'x1' if len(names) == 2 else 0})"
        condition = near_on_the_right(copied_value, f"{_PADDED_RADIUS}::float8")
    else:
        value_type, build = f"{cube}.cube", f"{cube}.cube(ARRAY[{', '.join(names)}])"
        around_a = f"{cube}.cube_enlarge(a.g, {_PADDED_RADIUS}::float8, 0)"
        condition = Condition(f"b.g OPERATOR({cube}.&&) {around_a}")

    copy = IndexedCopy(session, space, starts, value_type, job)
    with job.scope():
        # In a tree's order neighbours share pages, so the join stays within the few temporary buffers.
        lattice = _lattice(space, rows, len(names), eps, job)
        tree = build_tree(lattice, Space(lattice).distance_spec(1.0), job)
        copy.insert(rows[tree.origin], build, dict(zip(names, tree.coords.T, strict=True)))
    return copy, copy.plan(condition)


def copied_value(alias: str) -> str:
    """Return SQL for the indexed value of a row of the copy."""
    return f"{alias}.g"
