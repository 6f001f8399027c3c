"""The GiST self-join: over the table's own index if the plan really uses it, else over a temporary copy."""

from collections.abc import Callable, Iterator
from contextlib import closing
from copy import copy
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.database.joins.handles import Handles
from pgclust_engine.database.joins.indexed_copy import (
    IndexedCopy,
    copied_value,
    copy_points,
    obstacle_to_copying,
)
from pgclust_engine.database.joins.join_plan import Condition, JoinPlan, near_on_the_right
from pgclust_engine.database.reading.features import Cubes, NativePoints, Scalars
from pgclust_engine.database.reading.geometry import Spatial
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.session import Value
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.density import Pairs
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.dataset import Prepared
from pgclust_engine.pipeline.reading import SHAPE
from pgclust_engine.pipeline.rows import runs_of

# PostGIS keeps boxes in float4, and PostgreSQL's own arithmetic fails on overflow.
_MAX_MAGNITUDE = 1e30
_WGS84 = 4326


class SelfJoin:
    """The `IndexJoin` of rows that are in memory."""

    def __init__(self, reader: Reader, prepared: Prepared) -> None:
        self._read, self._features, self._job = reader.plan, reader.features, reader.job
        self._session = reader.plan.source.session
        self._ids, self._keys, self._positions = prepared.all_ids, prepared.rows.keys, prepared.positions
        self._space, self._starts = prepared.data.space, prepared.data.bounds
        self._kept_shapes = prepared.rows.columns.get(SHAPE)
        self._plan: JoinPlan | None = None
        self._planned_for: tuple[float, int] | None = None
        self._copy: IndexedCopy | None = None

    def select(self, rows: slice) -> "SelfJoin":
        part = copy(self)
        part.__dict__.pop("_handles", None)
        positions = self._positions
        part._positions = np.arange(rows.start, rows.stop) if positions is None else positions[rows]
        part._space, part._starts = self._space.select(rows), np.array([0, rows.stop - rows.start])
        part._kept_shapes = None if self._kept_shapes is None else self._kept_shapes[rows]
        part._plan = part._planned_for = part._copy = None
        return part

    @cached_property
    def _handles(self) -> Handles:
        return Handles(self._session, self._ids, self._keys, self._positions, self._job)

    def pairs(self, eps: float, rows: Ints | None = None) -> Pairs:
        rows = np.arange(len(self._space)) if rows is None else rows
        if self._plan is None or self._planned_for != (eps, len(rows)):
            self.close()
            self._plan = self._own_index(eps, len(rows)) or self._indexed_copy(eps, rows)
            self._planned_for = (eps, len(rows))
        # The partition of each wanted row. The last two entries are for handles without a row.
        partition = np.full(len(self._space) + 2, -1)
        partition[rows] = np.searchsorted(self._starts, rows, "right")
        times = self._space.times
        for a, b in self._plan.pairs(self._job):
            if self._copy is None:
                a, b = self._handles.rows(a), self._handles.rows(b)
            wanted = (partition[a] >= 0) & (partition[a] == partition[b])
            if times is not None:
                apart = np.abs(times.take(a, mode="clip") - times.take(b, mode="clip"))
                wanted &= apart <= self._space.time_eps
            yield a[wanted], b[wanted]

    def shape_distances(self, a: Ints, b: Ints) -> Floats:
        assert self._plan is not None, "pairs() plans the join"
        if self._copy is None:
            a, b = self._handles.of_rows(a), self._handles.of_rows(b)
        distance = self._postgis("st_distance", self._shape if self._copy is None else copied_value)
        return self._plan.measure(distance, a, b)

    def close(self) -> None:
        if self._copy is not None:
            self._copy.drop()
        self._plan = self._copy = None

    @property
    def _spatial(self) -> Spatial:
        assert isinstance(self._features, Spatial)
        return self._features

    def _shape_type(self) -> str:
        return "geography" if self._space.metric.in_metres else "geometry"

    def _shape(self, alias: str) -> str:
        return self._spatial.value(alias, self._shape_type())

    def _postgis(self, function: str, value: Callable[[str], str], *more: str) -> str:
        spheroid = [str(self._space.metric is Metric.geodesic)] if self._space.metric.in_metres else []
        return f"{self._spatial.column.schema}.{function}({', '.join([value('a'), value('b'), *more, *spheroid])})"

    def _own_index(self, eps: float, distinct_rows: int) -> JoinPlan | None:
        read, source = self._read, self._read.source
        changes_values = read.schema.standardize or read.schema.missing == "mean"
        if changes_values or not (source.table and read.key.columns):
            return None
        # The table's index knows nothing of time, partitions or duplicates, so a copy does far less work on them.
        has_many_duplicates = 2 * distinct_rows < len(self._space)
        copy_is_better = read.groupings or self._space.times is not None or has_many_duplicates
        if copy_is_better and not obstacle_to_copying(self._session):
            return None
        # PostGIS would measure on the SRID's own spheroid, which may differ from WGS84 in the last digits.
        if self._space.metric.in_metres and (self._features.srid or 0) not in (0, _WGS84):
            return None
        if read.schema.shapes:
            condition: Condition | None = self._within(self._shape)
        else:
            condition = self._point_condition(eps)
            eps = eps * (1 + 1e-9) + 1e-3 * self._space.metric.in_metres
        if condition is None:
            return None
        handle, radius = partial(self._handles.sql, read.key), [Value("pg_catalog.float8", eps)]
        ordered = self._in_spatial_order(condition)
        plan = JoinPlan(self._session, source.sql, True, handle, condition, radius, ordered)
        return plan if plan.uses_gist(self._job) else None

    def _in_spatial_order(self, condition: Condition) -> str | None:
        if condition.x is None and not isinstance(self._features, Spatial):
            return None
        # PostGIS sorts along a Hilbert curve.
        order = condition.x("o") if condition.x else self._spatial.value("o")
        needed = (*self._read.key.columns, *self._features.columns)
        columns = dict.fromkeys(column.sql("o") for column in needed)
        return f"(SELECT {', '.join(columns)} FROM {self._read.source.sql} o ORDER BY {order})"

    def _within(self, value: Callable[[str], str]) -> Condition:
        return Condition(self._postgis("st_dwithin", value, "$1"))

    def _point_condition(self, eps: float) -> Condition | None:
        """A condition that holds for every pair within $1, and that an index on the features could answer."""
        features, metric = self._features, self._space.metric
        values = self._space.features
        largest = max(float(values.max()), -float(values.min()), eps, 1 / (eps or 1))
        if metric is Metric.cosine or largest > _MAX_MAGNITUDE:
            return None
        if metric.in_metres:
            return self._within(self._shape) if isinstance(features, Spatial) else None
        if isinstance(features, Spatial):
            schema, x, y = features.column.schema, features.dimension(0, "a"), features.dimension(1, "a")
            plus, minus = "OPERATOR(pg_catalog.+) $1", "OPERATOR(pg_catalog.-) $1"
            half = f"{schema}.st_makeenvelope({x}, {y} {minus}, {x} {plus}, {y} {plus}, {features.srid})"
            overlaps = f"{self._shape('b')} OPERATOR({schema}.&&) {half}"
            return Condition(overlaps, partial(features.dimension, 0))
        if isinstance(features, Cubes):
            schema = features.column.schema
            a, b = (f"{features.column.sql(alias)}::{schema}.cube" for alias in "ab")
            return Condition(f"{b} OPERATOR({schema}.&&) {schema}.cube_enlarge({a}, $1, 0)")
        if isinstance(features, Scalars) and features.dims == 2:
            return near_on_the_right(partial(_native_point, features), "$1")
        return None

    def _indexed_copy(self, eps: float, rows: Ints) -> JoinPlan:
        if not self._read.schema.shapes:
            self._copy, plan = copy_points(self._session, self._space, self._starts, rows, eps, self._job)
            return plan
        schema = self._spatial.column.schema
        value_type = f"{schema}.{self._shape_type()}"
        self._copy = IndexedCopy(self._session, self._space, self._starts, value_type, self._job)
        for numbers, shapes in self._shapes():
            self._copy.insert(numbers, f"{schema}.st_geomfromwkb(wkb)::{value_type}", {"wkb": shapes})
        return self._copy.plan(self._within(copied_value), [Value("float8", eps)])

    def _shapes(self) -> Iterator[tuple[Ints, NDArray[Any]]]:
        """Batches of rows of the dataset, with their shapes. Those of a table were not kept, and are read again."""
        if (kept := self._kept_shapes) is not None:
            ends = np.cumsum([len(shape) for shape in kept]) // sizes.BLOCK_BYTES
            yield from ((rows, kept[rows]) for _, rows in runs_of(ends, self._job))
            return
        by_id = Handles(self._session, self._ids, None, self._positions, self._job)
        with closing(Reader(self._read.as_shapes(keep=True)).batches()) as batches:
            for batch in batches:
                rows = by_id.rows(batch.ids)
                yield rows[rows >= 0], batch[SHAPE][rows >= 0]


def _native_point(features: Scalars, alias: str) -> str:
    if isinstance(features, NativePoints):
        return f"{features.columns[0].sql(alias)}::pg_catalog.point"
    x, y = (f"{column.sql(alias)}::pg_catalog.float8" for column in features.columns)
    return f"pg_catalog.point({x}, {y})"
