"""The shared reader: gives each column its role, and streams the source as checked arrays."""

import json
import math
from collections.abc import Collection, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgclust_engine.algorithms.arguments import show
from pgclust_engine.algorithms.registry import check_dimensions
from pgclust_engine.errors import InvalidParameter, NotSupported, OutOfRange, WrongType
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.server import metrics, packed, spi
from pgclust_engine.server.batches import Batch, Cursor, Field, page_batches
from pgclust_engine.server.call import Call
from pgclust_engine.server.catalog import NUMBER_TYPES, Column, type_name
from pgclust_engine.server.features import Features, RowName
from pgclust_engine.server.geometry import Shapes, Spatial
from pgclust_engine.server.groups import Grouping
from pgclust_engine.server.keys import choose_key
from pgclust_engine.server.source import Source, bound_params, open_source
from pgclust_engine.server.star import star_features

MISSING = ("skip", "error", "mean")
PARTITION = "partition"

_BATCH_BYTES = 2**21
_MAX_BATCH_ROWS = 2**16
_FIRST_BATCH_ROWS = 256
_NO_TIME = np.iinfo(np.int64).min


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
    ) -> None:
        arguments = call.arguments
        self.call = call
        self.missing = arguments.choice("missing", MISSING) if "missing" in arguments.values else "skip"
        self.standardize = "standardize" in arguments.values and arguments.boolean("standardize")
        self._allowed = allowed
        self._metric = metrics.given_metric(arguments, allowed, call.task)
        self._settled = self._dimensions_checked = False

        if source is None:
            given = arguments.text("source")
            source = open_source(call.caller, given, bound_params(arguments, given))
        self.source = source
        self.key = choose_key(source, arguments.optional_text("id_column"), call.without_key)
        self.weight = self._role("weight_column", NUMBER_TYPES, "a number")
        self.time = self._role("time_column", ("date", "timestamp", "timestamptz"), "a date or a timestamp")
        self.time_eps = self._time_eps()
        self.groupings = {
            name: Grouping(name, source.named(arguments.text(argument), argument), source)
            for name, argument in {PARTITION: "partition_by", **(groupings or {})}.items()
            if arguments.given(argument)
        }
        self.features: Features | None = None
        # The feature columns in the order in which the caller gave them.
        self.listed_features: list[Column] = []
        if with_features:
            self.listed_features = self._feature_columns(label_columns)
            self.features = metrics.choose_features(self.listed_features, self._metric)
            if not isinstance(self.features, Spatial):
                self._settle()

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

    @property
    def metric(self) -> Metric:
        """For a geometry it depends on the SRID, so ask after the first chunk."""
        return self._metric or Metric.euclidean

    def _settle(self) -> None:
        assert self.features is not None
        if self._metric is None:
            can_choose = "metric" in self.call.arguments.values
            self._metric = metrics.default_metric(self.features, self._allowed, can_choose, self.call.job)
        metrics.check_metric(self.features, self._metric)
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
        self.features = Shapes(self.features.column, keep)
        self._settled = False

    def fields(self) -> tuple[list[Field], str]:
        """What to read from the source as `s`, and the ORDER BY clause that it needs."""
        # Rows without a key of their own go by their values, so that no result depends on where they are stored.
        is_keyless = not self.key.columns or (self.key.is_address and self.call.without_key == "address")
        fields, order = self.key.fields(self.source, self.deciding_columns() if is_keyless else ())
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
        fields, order = self.fields()
        relation = self.source.relation
        windows = order or any(grouping.needs_window for grouping in self.groupings.values())
        if (
            relation
            and relation.pageable
            and not windows
            and (self.features is None or self.features.fixed_width)
        ):
            for batch, done in page_batches(self.source, fields, self.batch_rows()):
                yield self.decode(batch, done)
            return
        rest = f"FROM {self.source.sql} s {order}"
        with Cursor(self.source.caller.read, fields, rest, self.source.values) as cursor:
            for batch in cursor.batches(self.batch_rows):
                yield self.decode(batch, None)

    def batch_rows(self) -> int:
        if self.features is None:
            return _MAX_BATCH_ROWS
        if self.features.dims is None or (isinstance(self.features, Shapes) and self.features.keep):
            return _FIRST_BATCH_ROWS
        # A batch is copied several times on its way, so a small memory limit makes it smaller.
        size = min(_BATCH_BYTES, self.call.job.budget.limit // 32)
        rows = max(1, min(size // (8 * self.features.dims), _MAX_BATCH_ROWS))
        # Later rows may be ragged, and as long as the limit allows.
        return rows if self.features.fixed_width else min(rows, 4096)

    def decode(self, batch: Batch, done: float | None) -> Chunk:
        job = self.call.job
        job.check(done)
        ids = self.key.decode(batch)

        def row_name(row: int) -> str:
            return self.key.row(
                f'key "{json.loads(batch["key"])[row]}"' if "key" in batch else f"id {ids[row]}"
            )

        features = np.empty((len(ids), 0))
        if self.features:
            features = self.features.decode(batch, row_name)
            if features.shape[1] and not self._dimensions_checked:
                check_dimensions(self.call.task, features.shape[1], self.call.arguments)
                self._dimensions_checked = True
            if not self._settled and metrics.is_settled(self.features):
                self._settle()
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

    def check_values(self, features: NDArray[Any], weights: Floats | None, row_name: RowName) -> None:
        if self.metric.in_metres and features.shape[1]:
            outside = np.isfinite(features[:, 1]) & (np.abs(features[:, 1]) > 90)
            if outside.any():
                row = int(outside.argmax())
                raise OutOfRange(
                    f"latitude {show(features[row, 1])} is out of range in the {row_name(row)}",
                    hint="Latitudes run from -90 to 90, and longitude comes first.",
                )
        if weights is not None and (negative := weights < 0).any():
            row = int(negative.argmax())
            raise InvalidParameter(f"weight {show(weights[row])} is negative in the {row_name(row)}")


def decode_times(raw: bytes) -> Floats:
    stamps = packed.unpack(raw, np.int64, _NO_TIME)
    # The extremes are PostgreSQL's -infinity and infinity.
    return np.where((stamps == _NO_TIME) | (stamps == np.iinfo(np.int64).max), math.nan, stamps)
