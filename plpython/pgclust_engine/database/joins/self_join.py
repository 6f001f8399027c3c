"""The GiST self-join: over the table's own index if the plan really uses it, else over a temporary copy."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial

import numpy as np

from pgclust_engine.backend import spi
from pgclust_engine.database.joins.handles import Handles
from pgclust_engine.database.joins.indexed_copy import (
    IndexedCopy,
    copied_value,
    copy_points,
    insert_shapes,
    obstacle_to_copying,
)
from pgclust_engine.database.joins.join_plan import Condition, JoinPlan, near_on_the_right
from pgclust_engine.database.reading.features import Cubes, NativePoints, Scalars
from pgclust_engine.database.reading.geometry import Shapes, Spatial
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.density import Pairs
from pgclust_engine.neighbors.space import Metric, Space
from pgclust_engine.pipeline.reading import Identities, Rows

# PostGIS keeps boxes in float4, and PostgreSQL's own arithmetic fails on overflow.
_MAX_MAGNITUDE = 1e30
_WGS84 = 4326


class SelfJoin:
    def __init__(
        self, reader: Reader, rows: Rows, positions: Ints | None, space: Space, starts: Ints
    ) -> None:
        self._reader = reader
        self._job = reader.call.job
        self._identities = rows.identities
        self._kept_shapes = rows.shapes
        self._positions = positions
        self._space = space
        self._starts = starts
        self._plan: JoinPlan | None = None
        self._planned_for: tuple[float, int] | None = None
        self._copy: IndexedCopy | None = None

    def select(self, rows: slice) -> "SelfJoin":
        part = copy(self)
        part.__dict__.pop("_handles", None)
        part._positions = (
            np.arange(rows.start, rows.stop) if self._positions is None else self._positions[rows]
        )
        part._space, part._starts = self._space.select(rows), np.array([0, rows.stop - rows.start])
        part._plan = part._planned_for = part._copy = None
        return part

    @cached_property
    def _handles(self) -> Handles:
        return Handles(self._identities, self._positions, self._job)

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
                wanted &= (
                    np.abs(times.take(a, mode="clip") - times.take(b, mode="clip")) <= self._space.time_eps
                )
            yield a[wanted], b[wanted]

    def shape_distances(self, a: Ints, b: Ints) -> Floats:
        assert self._plan is not None, "pairs() plans the join"
        if self._copy is None:
            a, b = self._handles.of_rows(a), self._handles.of_rows(b)
        return self._plan.measure(
            self._postgis("st_distance", self._shape if self._copy is None else copied_value), a, b
        )

    def close(self) -> None:
        if self._copy is not None:
            self._copy.drop()
        self._plan = self._copy = None

    @property
    def _spatial(self) -> Spatial:
        assert isinstance(self._reader.features, Spatial)
        return self._reader.features

    def _shape_type(self) -> str:
        return "geography" if self._space.metric.in_metres else "geometry"

    def _shape(self, alias: str) -> str:
        return self._spatial.value(alias, self._shape_type())

    def _postgis(self, function: str, value: Callable[[str], str], *more: str) -> str:
        spheroid = [str(self._space.metric is Metric.geodesic)] if self._space.metric.in_metres else []
        return f"{self._spatial.column.schema}.{function}({', '.join([value('a'), value('b'), *more, *spheroid])})"

    def _own_index(self, eps: float, distinct_rows: int) -> JoinPlan | None:
        reader, source = self._reader, self._reader.source
        if (
            not (source.relation and source.relation.is_table)
            or not reader.key.columns
            or reader.standardize
            or reader.missing == "mean"
        ):
            return None
        # The table's index knows nothing of time, partitions or duplicates, so a copy does far less work on them.
        copy_is_better = (
            reader.groupings or self._space.times is not None or 2 * distinct_rows < len(self._space)
        )
        if copy_is_better and not obstacle_to_copying():
            return None
        # PostGIS would measure on the SRID's own spheroid, which may differ from WGS84 in the last digits.
        srid = reader.features.srid if isinstance(reader.features, Spatial) else 0
        if self._space.metric.in_metres and srid not in (0, _WGS84):
            return None
        if isinstance(reader.features, Shapes):
            condition: Condition | None = self._within(self._shape)
        else:
            condition, eps = (
                self._point_condition(eps),
                eps * (1 + 1e-9) + 1e-3 * self._space.metric.in_metres,
            )
        if condition is None:
            return None
        plan = JoinPlan(
            source.sql,
            partial(self._handles.sql, reader.key),
            condition,
            (spi.Value("pg_catalog.float8", eps),),
            source.caller.read,
            partial(source.caller.read, utility=True),
            self._in_spatial_order(condition),
        )
        return plan if plan.uses_gist(self._job) else None

    def _in_spatial_order(self, condition: Condition) -> str | None:
        reader = self._reader
        assert reader.features is not None
        if condition.x is None and not isinstance(reader.features, Spatial):
            return None
        # PostGIS sorts along a Hilbert curve.
        order = condition.x("o") if condition.x else self._spatial.value("o")
        columns = dict.fromkeys(column.sql("o") for column in (*reader.key.columns, *reader.features.columns))
        return f"(SELECT {', '.join(columns)} FROM {reader.source.sql} o ORDER BY {order})"

    def _within(self, value: Callable[[str], str]) -> Condition:
        return Condition(self._postgis("st_dwithin", value, "$1"))

    def _point_condition(self, eps: float) -> Condition | None:
        """A condition that holds for every pair within $1, and that an index on the features could answer."""
        features, metric = self._reader.features, self._space.metric
        largest = max(
            float(self._space.features.max()), -float(self._space.features.min()), eps, 1 / (eps or 1)
        )
        if metric is Metric.cosine or largest > _MAX_MAGNITUDE:
            return None
        if metric.in_metres:
            return self._within(self._shape) if isinstance(features, Spatial) else None
        if isinstance(features, Spatial):
            schema, x, y = features.column.schema, features.dimension(0, "a"), features.dimension(1, "a")
            plus, minus = "OPERATOR(pg_catalog.+) $1", "OPERATOR(pg_catalog.-) $1"
            half = f"{schema}.st_makeenvelope({x}, {y} {minus}, {x} {plus}, {y} {plus}, {features.srid})"
            return Condition(
                f"{self._shape('b')} OPERATOR({schema}.&&) {half}", partial(features.dimension, 0)
            )
        if isinstance(features, Cubes):
            schema = features.column.schema
            a, b = (f"{features.column.sql(alias)}::{schema}.cube" for alias in "ab")
            return Condition(f"{b} OPERATOR({schema}.&&) {schema}.cube_enlarge({a}, $1, 0)")
        if isinstance(features, Scalars) and features.dims == 2:
            return near_on_the_right(partial(_native_point, features), "$1")
        return None

    def _indexed_copy(self, eps: float, rows: Ints) -> JoinPlan:
        if not isinstance(self._reader.features, Shapes):
            self._copy, plan = copy_points(self._space, self._starts, rows, eps, self._job)
            return plan
        schema = self._spatial.column.schema
        self._copy = IndexedCopy(self._space, self._starts, f"{schema}.{self._shape_type()}", self._job)
        insert_shapes(
            self._copy, f"{schema}.st_geomfromwkb(wkb)::{schema}.{self._shape_type()}", self._shapes()
        )
        return self._copy.plan(self._within(copied_value), (spi.Value("float8", eps),))

    def _shapes(self) -> Iterator[tuple[Ints, list[bytes | None]]]:
        chunks: Iterator[tuple[Ints, list[bytes | None]]] = iter(self._kept_shapes)
        if not self._kept_shapes:
            again = copy(self._reader)
            again.read_as_shapes(keep=True)
            chunks = ((chunk.ids, chunk.shapes or []) for chunk in again.chunks())
        by_rank = Handles(Identities(self._identities.ids, None), self._positions, self._job)
        for ids, shapes in chunks:
            yield by_rank.rows(ids), shapes


def _native_point(features: Scalars, alias: str) -> str:
    if isinstance(features, NativePoints):
        return f"{features.columns[0].sql(alias)}::pg_catalog.point"
    x, y = (f"{column.sql(alias)}::pg_catalog.float8" for column in features.columns)
    return f"pg_catalog.point({x}, {y})"
