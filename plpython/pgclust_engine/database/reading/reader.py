"""Streaming a source's rows as a plan says, in checked batches."""

import json
from collections.abc import Generator
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from pgclust_engine.database.reading.features import Features, Vectors
from pgclust_engine.database.reading.geometry import SpatialPoints
from pgclust_engine.database.reading.groups import GroupNumbers
from pgclust_engine.database.reading.metrics import are_known
from pgclust_engine.database.reading.pages import page_batches
from pgclust_engine.database.reading.plan import ReadPlan
from pgclust_engine.database.session import TEXT_BYTES, Batch, BatchSize, Field, Form, Select
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline import sizes
from pgclust_engine.pipeline.keys import Keys
from pgclust_engine.pipeline.reading import SHAPE
from pgclust_engine.pipeline.rounding import RoundingWatch
from pgclust_engine.pipeline.rows import TIME, WEIGHT, Rows
from pgclust_engine.pipeline.schema import MAX_DIMS, Group, Schema, null_id, repeated_id, require_in_range

# Assumed for arrays whose first rows were all NULL.
_USUAL_DIMS = 128
_TEXT_FORMS = (Form.LIST, Form.JSON, Form.LINES)


def decode_rows(batch: Batch, features: Features, schema: Schema, first_id: int = 1) -> Rows:
    """Turn a batch into rows with their ids, keys, features, weights and times. Ranks of keys start at `first_id`."""
    listed = batch.columns.get("key", "")
    if "id" in batch.with_nulls or ("null" in listed and None in json.loads(listed)):
        raise null_id(schema.id_columns)
    rows = Rows({"id": batch["id"]}, Keys(first_id).append(listed, batch.count) if listed else None)
    if listed and (repeated := rows.ids != np.arange(first_id, first_id + batch.count)).any():
        raise repeated_id(schema.id_columns, rows.name(first_id + int(repeated.argmax())))
    rows["features"] = features.decode(batch, lambda row: schema.row(rows.name(rows.ids[row])))
    rows.columns |= {name: batch[name] for name in (WEIGHT, TIME) if name in batch.columns}
    return rows


class Reader:
    """One reading of a source: the pipeline's `RowSource`. All readings within one call see the same snapshot."""

    def __init__(self, plan: ReadPlan) -> None:
        self.plan, self.features, self.job = plan, copy(plan.features), plan.call.job
        self.rounding = RoundingWatch(plan.schema, plan.call.arguments, is_fit=plan.fitted is None)
        self.group_numbers = {name: GroupNumbers(grouping) for name, grouping in plan.groupings.items()}
        self.done: float | None = None
        self.met_shapes = False
        self._metric = plan.metric or Metric.euclidean
        self._schema = plan.schema
        self._count = 0
        self._is_checked = False

    @property
    def schema(self) -> Schema:
        schema, dims, srid = self._schema, self.features.dims, self.features.srid
        if (schema.dims, schema.metric, schema.srid) != (dims, self._metric, srid):
            self._schema = replace(schema, dims=dims, metric=self._metric, srid=srid)
        return self._schema

    def groups(self, column: str) -> list[Group]:
        return self.group_numbers[column].groups() if column in self.group_numbers else [()]

    def expressions(self) -> tuple[str, ...]:
        return tuple(self.features.dimension(axis) for axis in range(self.features.dims or 0))

    def select(self) -> tuple[Select, bool]:
        """Return the query of the rows, and whether it needs a window function."""
        plan = self.plan
        fields, order = self._key_fields()
        fields += self.features.fields()
        fields += [field for grouping in plan.groupings.values() for field in grouping.fields]
        if plan.weight:
            fields.append(Field(WEIGHT, plan.weight.sql(), "pg_catalog.float8", column=plan.weight.name))
        if plan.time:
            stamp = "timestamptz" if plan.time.type == "timestamptz" else "timestamp"
            fields.append(
                Field(TIME, plan.time.sql(), f"pg_catalog.{stamp}", Form.TIMES, column=plan.time.name)
            )
        has_window = bool(order) or any(grouping.needs_window for grouping in plan.groupings.values())
        return Select(fields, f"FROM {plan.source.sql} s {order}", plan.source.values), has_window

    def batches(self) -> Generator[Rows, None, None]:
        with closing(self._raw_batches()) as batches:
            for batch, self.done in batches:
                self.job.check(self.done)
                self.met_shapes = isinstance(self.features, SpatialPoints) and batch["point"] is None
                if self.met_shapes:
                    break
                yield self._decode(batch)
        if self._count == 0:
            yield self._no_rows()
        if isinstance(self.features, SpatialPoints) and not (self._metric.in_metres or self.met_shapes):
            self.features.require_choice_of_z()

    def _key_fields(self) -> tuple[list[Field], str]:
        plan = self.plan
        # Rows without a key go by their values, so that no result depends on where they are stored.
        return plan.key.fields(plan.source, plan.deciding_columns() if plan.is_keyless else ())

    def _raw_batches(self) -> Generator[tuple[Batch, float | None], None, None]:
        source, (select, has_window) = self.plan.source, self.select()
        by_pages = source.relation is not None and source.relation.pageable and not has_window
        if by_pages and isinstance(self.features, Vectors):
            self.features.look_ahead(source)
            select, _ = self.select()
        size = partial(self._size, TEXT_BYTES * sum(field.form in _TEXT_FORMS for field in select.fields))
        if by_pages and self.features.fixed_width:
            yield from page_batches(source, select.fields, size(), self.job.budget)
            return
        with closing(source.session.open_cursor(select, self.job.budget)) as cursor:
            yield from ((batch, None) for batch in cursor.batches(size))

    def _size(self, text_bytes: int) -> BatchSize:
        known = self.features.dims
        # Until a row has given the length of an array, the longest is assumed.
        dims = max(known, 1) if known is not None else _USUAL_DIMS if self._count else MAX_DIMS
        rows = sizes.reading_rows(self.job, dims, text_bytes, not self.features.fixed_width)
        if self.plan.fitted:
            rows = min(rows, sizes.prediction_rows(self.job, known or 0))
        return BatchSize(rows, known or MAX_DIMS)

    def _decode(self, batch: Batch) -> Rows:
        rows = decode_rows(batch, self.features, self.plan.schema, self._count + 1)
        self._count += len(rows)
        if self.plan.has_latitude_first:
            rows["features"] = rows.features[:, ::-1].copy()
        if rows.dims:
            self.plan.check_dimensions(rows.dims)
        if rows.dims and not self._is_checked and are_known(self.features):
            self._metric, self._is_checked = self.plan.checked_metric(self.features), True
        self.rounding.see(rows.features)
        require_in_range(rows, self.schema)
        for name, numbers in self.group_numbers.items():
            rows[name] = numbers.decode(batch, self.job)
        if SHAPE in batch.columns:
            rows[SHAPE] = np.array(batch[SHAPE], object)
        return rows

    def _no_rows(self) -> Rows:
        whole = {name: np.empty(0, np.int64) for name in ("id", *self.group_numbers)}
        roles = {WEIGHT: self.plan.weight, TIME: self.plan.time}
        floats = {name: np.empty(0) for name, column in roles.items() if column}
        return Rows({**whole, **floats, "features": np.empty((0, self.features.dims or 0))})
