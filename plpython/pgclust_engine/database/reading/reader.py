"""The shared reader: gives each column its role, and streams the source as checked arrays."""

import json
import math
from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import spi
from pgclust_engine.backend.host import Call
from pgclust_engine.common.arguments import show
from pgclust_engine.database.catalog import NUMBER_TYPES, TIME_TYPES, Column, type_name
from pgclust_engine.database.reading import metrics
from pgclust_engine.database.reading.coordinates import longitude_first
from pgclust_engine.database.reading.features import MAX_DIMS, Features, RowName
from pgclust_engine.database.reading.geometry import Shapes, Spatial, SpatialPoints
from pgclust_engine.database.reading.groups import Grouping
from pgclust_engine.database.reading.keys import choose_key
from pgclust_engine.database.reading.pages import TEXT_BYTES, Batch, Cursor, Field, page_batches
from pgclust_engine.database.reading.star import star_features
from pgclust_engine.database.source import Source, bound_params, open_source
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.rounding import RoundingWatch
from pgclust_engine.pipeline.scaling import Scaling
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported, OutOfRange, WrongType

MISSING = ("skip", "error", "mean")
PARTITION = "partition"
# Longitudes are written from -180 or from 0. One beyond a full turn is a placeholder or in another unit.
DEGREE_LIMITS = (360, 90)

_BATCH_BYTES = 2**21
_MAX_BATCH_ROWS = 2**16
_USUAL_DIMS = 128
_NO_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Fitted:
    """How a model's rows were read, so that new rows are read alike. Their features are in the model's order."""

    srid: int | None
    # The type of the time column and of each partition column, where the model says.
    time_type: str | None
    partition_types: Sequence[str]


@dataclass
class Chunk:
    """Rows in the source's order. NULL, NaN and infinite values are not finite here."""

    # The id, or the key's rank.
    ids: Ints
    features: NDArray[Any]
    weights: Floats | None
    times: Floats | None
    # The code of each row's group, for PARTITION and any further grouping.
    groups: dict[str, Ints]
    # A JSON list, unless ids are numbers.
    keys: str | None
    # Well-known binary, for `Shapes` that are kept.
    shapes: list[bytes | None] | None
    # The share of the source that has been read, where known.
    done: float | None


class Reader:
    """Reads the common arguments. `groupings` maps a name to an argument that lists further columns to group by.

    Without `with_features`, rows have no features. A `source` replaces the argument of that name.
    `label_columns` are about to be written, and so are no features.
    """

    def __init__(
        self,
        call: Call,
        allowed: Sequence[Metric] = tuple(Metric),
        *,
        groupings: Mapping[str, str] | None = None,
        with_features: bool = True,
        source: Source | None = None,
        label_columns: Collection[str] = (),
        fitted: Fitted | None = None,
    ) -> None:
        arguments = call.arguments
        self.call = call
        self.missing = arguments.choice("missing", MISSING) if "missing" in arguments.values else "skip"
        self.standardize = "standardize" in arguments.values and arguments.boolean("standardize")
        self._allowed = allowed
        self._fitted = fitted
        self._metric = metrics.given_metric(arguments, allowed, call.task)
        self._settled = self._dimensions_checked = self._has_read = False

        if source is None:
            given = arguments.text("source")
            source = open_source(call.caller, given, bound_params(arguments, given))
        self.source = source
        self.key = choose_key(source, arguments.optional_text("id_column"), call.without_key)
        self.weight = self._role("weight_column", NUMBER_TYPES, "a number")
        self.time = self._role("time_column", TIME_TYPES, "a date or a timestamp")
        if self.time and fitted:
            self.time = self.time.in_time_type(fitted.time_type)
        self.time_eps = self._time_eps()
        self.groupings = {
            name: Grouping(name, self._grouped_columns(argument), source)
            for name, argument in {PARTITION: "partition_by", **(groupings or {})}.items()
            if arguments.given(argument)
        }
        self.features: Features | None = None
        self.rounding: RoundingWatch | None = None
        # The feature columns in the order in which the caller gave them.
        self.listed_features: list[Column] = []
        if with_features:
            self.listed_features = self._feature_columns(label_columns)
            by_name = self.metric.in_metres and fitted is None
            columns = longitude_first(self.listed_features) if by_name else self.listed_features
            z = arguments.options.boolean("z") if arguments.options.given("z") else None
            self.features = metrics.choose_features(columns, z)
            self.rounding = RoundingWatch(self.features, arguments, self.standardize, is_fit=fitted is None)
            if not isinstance(self.features, Spatial):
                self._settle()

    def _grouped_columns(self, argument: str) -> list[Column]:
        columns = self.source.named(self.call.arguments.text(argument), argument)
        types = self._fitted.partition_types if self._fitted else ()
        return [
            column.in_time_type(types[at] if at < len(types) else None) for at, column in enumerate(columns)
        ]

    def _feature_columns(self, label_columns: Collection[str]) -> list[Column]:
        listed = self.call.arguments.text("features")
        if listed.strip() != "*":
            return self.source.named(listed, "features")
        roles = dict.fromkeys(label_columns, "a label")
        for name, grouping in self.groupings.items():
            roles |= {column.name: f"the {name}" for column in grouping.columns}
        roles |= {column.name: "the id" for column in self.key.columns}
        roles |= {self.weight.name: "the weight"} if self.weight else {}
        return star_features(self.source, roles, self.call.job)

    def deciding_columns(self) -> list[Column]:
        """The columns whose values decide a row's label."""
        grouped = [column for grouping in self.groupings.values() for column in grouping.columns]
        used = (*self.listed_features, self.weight, self.time, *grouped)
        return list(dict.fromkeys(column for column in used if column is not None))

    def _role(self, argument: str, types: Sequence[str], wanted: str) -> Column | None:
        listed = self.call.arguments.optional_text(argument)
        column = None if listed is None else self.source.one_named(listed, argument)
        if column is not None and not column.is_builtin(*types):
            raise WrongType(f'{argument} "{column.name}" must be {wanted}, not {type_name(column)}')
        return column

    def _time_eps(self) -> float:
        """In microseconds."""
        interval = self.call.arguments.optional_text("time_eps")
        if interval is None:
            # A function without time_eps only reports times.
            if self.time and "time_eps" in self.call.arguments.values:
                raise InvalidParameter(
                    "time_eps must be given with time_column", hint="For example, '7 days'."
                )
            return math.inf
        if self.time is None:
            raise InvalidParameter("time_column must be given with time_eps")
        seconds = spi.scalar("SELECT extract(epoch FROM $1::interval)", spi.text(interval))
        if seconds < 0 or not seconds.is_finite():
            raise InvalidParameter(f'time_eps must be finite and not negative, not "{interval}"')
        if "mon" in interval or "year" in interval:
            self.call.job.notice(
                f'time_eps "{interval}" is taken as {seconds / 86400:.2f} days',
                hint="Months and years vary in length. Give days to be exact.",
            )
        return float(seconds * 1_000_000)

    def usable_scaling(self, measured: Scaling) -> Scaling:
        """What `standardize` divides by, given the features' own means and deviations."""
        assert self.features is not None
        return measured.without_zeros(self.features.precision(measured.mean.shape[1]))

    @property
    def is_keyless(self) -> bool:
        """Whether the rows have no ids, or only the addresses by which they are labelled in place."""
        return not self.key.columns or (self.key.is_address and self.call.without_key == "address")

    @property
    def metric(self) -> Metric:
        """For a geometry it depends on the SRID, so ask after the first chunk."""
        return self._metric or Metric.euclidean

    def _settle(self) -> None:
        assert self.features is not None
        if self._metric is None:
            can_choose = "metric" in self.call.arguments.values
            self._metric = metrics.default_metric(self.features, self._allowed, can_choose, self.call.job)
        metrics.check_metric(self.features, self._metric, self._fitted.srid if self._fitted else None)
        if self._metric.in_metres and self.standardize:
            raise InvalidParameter(
                f'standardize cannot be used with metric "{self._metric.name}", which is in metres'
            )
        if self._metric.in_metres and self.missing == "mean":
            raise InvalidParameter(f"missing => 'mean' cannot be used with metric \"{self._metric.name}\"")
        if isinstance(self.features, Shapes) and (self.standardize or self.missing == "mean"):
            raise NotSupported("lines and polygons cannot be standardized or filled with a mean")
        self._settled = metrics.is_settled(self.features)

    def read_as_shapes(self, keep: bool) -> None:
        assert isinstance(self.features, Spatial)
        if isinstance(self.features, SpatialPoints) and self.features.z:
            raise NotSupported(
                'option "z" cannot be used with lines or polygons', hint="Leave it out to ignore Z."
            )
        self.features = Shapes(self.features.column, keep)
        self._settled = False

    def fields(self) -> tuple[list[Field], str]:
        """What to read from the source as `s`, and the ORDER BY clause that it needs."""
        # Rows without a key go by their values, so that no result depends on where they are stored.
        fields, order = self.key.fields(self.source, self.deciding_columns() if self.is_keyless else ())
        fields += self.features.fields() if self.features else []
        fields += [field for grouping in self.groupings.values() for field in grouping.fields]
        if self.weight:
            fields.append(Field("weight", self.weight.sql(), "pg_catalog.float8"))
        if self.time:
            stamp = "timestamptz" if self.time.type == "timestamptz" else "timestamp"
            fields.append(Field("stamp", self.time.sql(), f"pg_catalog.{stamp}"))
        return fields, order

    def chunks(self) -> Generator[Chunk, None, None]:
        """Every reading within one call sees the same snapshot. Raises `NotOnlyPoints` at the first shape."""
        with closing(self._batches()) as batches:
            for batch, done in batches:
                yield self.decode(batch, done)
        if isinstance(self.features, SpatialPoints) and not self.metric.in_metres:
            self.features.require_choice_of_z()

    @property
    def _fixed_width(self) -> bool:
        return self.features is None or self.features.fixed_width

    def _batches(self) -> Generator[tuple[Batch, float | None], None, None]:
        fields, order = self.fields()
        source, budget = self.source, self.call.job.budget
        windows = order or any(grouping.needs_window for grouping in self.groupings.values())
        if source.relation and source.relation.pageable and self._fixed_width and not windows:
            yield from page_batches(source, fields, self.batch_rows(), budget)
            return
        with Cursor(
            source.caller.read, fields, f"FROM {source.sql} s {order}", source.values, budget
        ) as cursor:
            for batch in cursor.batches(self.batch_rows):
                yield batch, None

    def batch_rows(self) -> int:
        """How many rows to read next. A batch is copied several times on its way, so a small limit makes it smaller."""
        # Until a row has given the length of an array, the longest is assumed, and after rows of NULL a usual one.
        dims = (self.features.dims or (_USUAL_DIMS if self._has_read else MAX_DIMS)) if self.features else 1
        keeps_shapes = isinstance(self.features, Shapes) and self.features.keep
        texts = (
            (not self.key.is_number)
            + keeps_shapes
            + sum(len(each.columns) for each in self.groupings.values())
        )
        within_budget = self.call.job.budget.limit // 32 // (8 * dims + TEXT_BYTES * texts)
        return max(
            1, min(within_budget, _BATCH_BYTES // (8 * dims), _MAX_BATCH_ROWS if self._fixed_width else 4096)
        )

    def decode(self, batch: Batch, done: float | None) -> Chunk:
        job = self.call.job
        job.check(done)
        ids, self._has_read = self.key.decode(batch), True

        def row_name(row: int) -> str:
            return self.key.row(
                f'key "{json.loads(batch["key"])[row]}"' if "key" in batch else f"id {ids[row]}"
            )

        features = np.empty((len(ids), 0))
        if self.features:
            features = self.features.decode(batch, row_name)
            if features.shape[1] and not self._dimensions_checked:
                if self.call.task in algorithm_names():
                    algorithm = find_algorithm(self.call.task)
                    if algorithm.check_dimensions:
                        algorithm.check_dimensions(features.shape[1], algorithm.parse(self.call.arguments))
                self._dimensions_checked = True
            if not self._settled and metrics.is_settled(self.features):
                self._settle()
        if self.rounding:
            self.rounding.see(features)
        weights = packed.unpack(batch["weight"], np.float64, math.nan) if self.weight else None
        self.check_values(features, weights, row_name)
        return Chunk(
            ids,
            features,
            weights,
            decode_times(batch["stamp"]) if self.time else None,
            {name: grouping.decode(batch, job) for name, grouping in self.groupings.items()},
            batch.get("key"),
            batch.get("shape"),
            done,
        )

    def refuse_rounding(self, values: NDArray[Any] | None = None) -> None:
        """Refuse if rounding to float8 may matter, in the rows read so far or in `values` read elsewhere."""
        if self.rounding and values is not None:
            self.rounding.see(values)
        if self.rounding and (rounding := self.rounding.significant()):
            raise rounding.refusal

    def check_values(self, features: NDArray[Any], weights: Floats | None, row_name: RowName) -> None:
        if self.metric.in_metres and features.shape[1]:
            for axis, name in ((1, "latitude"), (0, "longitude")):
                outside = np.isfinite(features[:, axis]) & (np.abs(features[:, axis]) > DEGREE_LIMITS[axis])
                if outside.any():
                    row = int(outside.argmax())
                    raise OutOfRange(
                        f"{name} {show(features[row, axis])} is out of range in the {row_name(row)}",
                        detail="Latitudes run from -90 to 90, and longitudes from -360 to 360.",
                        hint="Unless the columns' names say otherwise, longitude comes first. Turn a placeholder for "
                        "an unknown place into NULL in the source query.",
                    )
        if weights is not None and (negative := weights < 0).any():
            row = int(negative.argmax())
            raise InvalidParameter(f"weight {show(weights[row])} is negative in the {row_name(row)}")


def decode_times(raw: bytes) -> Floats:
    stamps = packed.unpack(raw, np.int64, _NO_TIME)
    # The extremes are PostgreSQL's -infinity and infinity.
    return np.where((stamps == _NO_TIME) | (stamps == np.iinfo(np.int64).max), math.nan, stamps)
