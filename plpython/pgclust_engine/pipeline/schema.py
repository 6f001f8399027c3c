"""What a source's rows mean, and the checks that all rows must pass, wherever they were read."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.common.arguments import show
from pgclust_engine.common.precision import FLOAT4_PRECISION, FLOAT8_PRECISION
from pgclust_engine.kernels.arrays import Floats, Ints, Mask
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.rows import WEIGHT, Rows
from pgclust_engine.runtime.errors import InvalidParameter, NullValue, OutOfRange, RepeatedId

MAX_DIMS = 4096
# Longitudes are written from -180 or from 0. One beyond a full turn is a placeholder or in another unit.
DEGREE_LIMITS = (360, 90)
_PRECISIONS = dict.fromkeys(("int2", "int4", "int8"), 0.0)
_PRECISIONS |= dict.fromkeys(("float4", "vector", "halfvec"), FLOAT4_PRECISION)

# The values of a partition's or a label's columns, as text that does not depend on settings. NULL is None.
Group = tuple[str | None, ...]
# Describes a row by its id, as `Rows.name` does.
Namer = Callable[[int], str]


def group_text(group: Group) -> str | None:
    """Write a group as users see it: its value as text, or a JSON array for several columns."""
    return json.dumps(group, ensure_ascii=False) if len(group) > 1 else next(iter(group), None)


class FeatureColumn(NamedTuple):
    """A column that holds one feature, or all of them, and the name of its type in PostgreSQL."""

    name: str
    type: str


@dataclass(frozen=True)
class Schema:
    """The columns that rows came from, and how the call wants them measured."""

    # Empty where the source has no key, and the call needs none.
    id_columns: Sequence[str]
    # Empty for a call that reads no features.
    feature_columns: Sequence[FeatureColumn]
    # None until a row tells.
    dims: int | None = None
    metric: Metric = Metric.euclidean
    missing: str = "skip"
    standardize: bool = False
    weight_column: str | None = None
    time_column: str | None = None
    # In microseconds.
    time_eps: float = math.inf
    srid: int | None = None
    # Whether the rows are lines or polygons. Their features then only show whether they are valid.
    shapes: bool = False

    def column_of(self, axis: int) -> FeatureColumn:
        """Return the column that holds a feature."""
        return self.feature_columns[min(axis, len(self.feature_columns) - 1)]

    def precision(self, dims: int) -> Floats:
        """Return for each feature the relative step by which its type rounds. Whole numbers are exact."""
        types = (self.column_of(axis).type for axis in range(dims))
        return np.array([_PRECISIONS.get(name, FLOAT8_PRECISION) for name in types])

    def row(self, name: str) -> str:
        """Complete a message that ends in "in the ...", given a name such as 'id 7'."""
        return f"row with {name}" if self.id_columns else "source"


def null_id(id_columns: Sequence[str]) -> NullValue:
    """Make the error for a row without an id."""
    return NullValue(
        f"id column {listed_names(id_columns)} holds a null", hint="Every row needs an id of its own."
    )


def bad_id(value: str) -> OutOfRange:
    """Make the error for a numeric id that is no bigint."""
    return OutOfRange(
        f"id {value} is not a whole number that fits a bigint",
        hint="Cast the id to text in the source query, or name another column with id_column.",
    )


def repeated_id(id_columns: Sequence[str], name: str) -> RepeatedId:
    """Make the error for an id, such as 'id 7', that several rows have."""
    return RepeatedId(
        f"id column {listed_names(id_columns)} is not unique",
        detail=f"Several rows have {name}.",
        hint="Name a unique column with id_column.",
    )


def listed_names(names: Sequence[str]) -> str:
    """List names for a message."""
    return ", ".join(f'"{name}"' for name in names)


def first_repeat(sorted_ids: Ints) -> Ints:
    """Return the first id that follows itself, as an array of one or of none."""
    return sorted_ids[np.flatnonzero(sorted_ids[1:] == sorted_ids[:-1])[:1]]


def require_distinct(sorted_ids: Ints, schema: Schema) -> None:
    """Refuse a repeated id. Keys that are not numbers have been checked as they were read."""
    for row_id in first_repeat(sorted_ids):
        raise repeated_id(schema.id_columns, f"id {row_id}")


def out_of_range(rows: Rows, metric: Metric) -> Iterator[tuple[str, NDArray[Any], Mask]]:
    """Yield each column that has a range: its name, its values, and which of them lie outside."""
    if metric.in_metres and rows.dims:
        for axis, name in ((1, "latitude"), (0, "longitude")):
            values = rows.features[:, axis]
            yield name, values, np.isfinite(values) & (np.abs(values) > DEGREE_LIMITS[axis])
    if rows.weights is not None:
        yield WEIGHT, rows.weights, rows.weights < 0


def require_in_range(rows: Rows, schema: Schema) -> None:
    """Refuse a negative weight, and coordinates that are not on the globe."""
    for name, values, outside in out_of_range(rows, schema.metric):
        if not outside.any():
            continue
        value, row = show(values[outside.argmax()]), schema.row(rows.name(rows.ids[outside.argmax()]))
        if name == WEIGHT:
            raise InvalidParameter(f"weight {value} is negative in the {row}")
        raise OutOfRange(
            f"{name} {value} is out of range in the {row}",
            detail="Latitudes run from -90 to 90, and longitudes from -360 to 360.",
            hint="Unless the columns' names say otherwise, longitude comes first. Turn a placeholder for "
            "an unknown place into NULL in the source query.",
        )
