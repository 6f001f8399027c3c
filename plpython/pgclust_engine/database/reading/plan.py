"""Planning a reading: the role of each column, and the checks that need no row."""

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.common.contract import Algorithm
from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import NUMBER_TYPES, TIME_TYPES, Column, find_column
from pgclust_engine.database.names import parse_name
from pgclust_engine.database.reading.coordinates import longitude_first
from pgclust_engine.database.reading.features import Features
from pgclust_engine.database.reading.geometry import Shapes, Spatial
from pgclust_engine.database.reading.groups import Grouping, plan_grouping
from pgclust_engine.database.reading.keys import Key, WithoutKey, choose_key
from pgclust_engine.database.reading.metrics import (
    check_metric,
    choose_features,
    default_metric,
    given_metric,
)
from pgclust_engine.database.reading.star import star_features
from pgclust_engine.database.source import Source
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.pipeline.models.format import FittedColumns
from pgclust_engine.pipeline.rows import PARTITION
from pgclust_engine.pipeline.schema import FeatureColumn, Schema
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported, WrongType

MISSING = ("skip", "error", "mean")


@dataclass(frozen=True)
class ReadPlan:
    """What to read from a source, and how. A `Reader` carries it out."""

    call: Call
    source: Source
    key: Key
    # Whether the rows have no ids, or only the addresses by which they are labelled in place.
    is_keyless: bool
    # Each reader takes a copy.
    features: Features
    # The feature columns in the order in which the caller gave them.
    listed_features: list[Column]
    weight: Column | None
    time: Column | None
    # By the name of their column in `Rows`.
    groupings: Mapping[str, Grouping]
    # Without what only rows can tell.
    schema: Schema
    # None for a geometry without a metric argument, where it depends on the SRID.
    metric: Metric | None
    allowed_metrics: Sequence[Metric]
    # For the new rows of a model.
    fitted: FittedColumns | None
    # It is told the number of dimensions as soon as that is known, and may refuse it.
    check_dimensions: Callable[[int], None] = lambda dims: None

    def for_algorithm(self, algorithm: Algorithm[Any], parameters: Any) -> "ReadPlan":
        """Plan to refuse more dimensions than an algorithm takes."""
        return replace(self, check_dimensions=lambda dims: algorithm.check_dimensions(dims, parameters))

    @property
    def has_latitude_first(self) -> bool:
        """Whether the features are an array that lists them as a fit was given them, and not as its model does."""
        return bool(self.fitted and self.fitted.latitude_first and self.listed_features[0].is_array)

    def deciding_columns(self) -> list[Column]:
        """Return the columns whose values decide a row's label."""
        grouped = [column for grouping in self.groupings.values() for column in grouping.columns]
        used = (*self.listed_features, self.weight, self.time, *grouped)
        return list(dict.fromkeys(column for column in used if column is not None))

    def as_shapes(self, keep: bool) -> "ReadPlan":
        """Plan to read a geometry that has turned out to hold lines or polygons. `keep` is that of `Shapes`."""
        assert isinstance(self.features, Spatial)
        if self.features.dims == 3:
            raise NotSupported(
                'option "z" cannot be used with lines or polygons', hint="Leave it out to ignore Z."
            )
        shapes = Shapes(self.source.session, self.features.column, keep)
        return replace(self, features=shapes, schema=replace(self.schema, shapes=True))

    def checked_metric(self, features: Features) -> Metric:
        """Choose the metric if the call has not, and refuse what it cannot measure, as far as `features` know."""
        can_choose = "metric" in self.call.arguments.values
        metric = self.metric or default_metric(features, self.allowed_metrics, can_choose, self.call.job)
        check_metric(features, metric, self.fitted.srid if self.fitted else None)
        standardize, fills = self.schema.standardize, self.schema.missing == "mean"
        if metric.in_metres and standardize:
            raise InvalidParameter(
                f'standardize cannot be used with metric "{metric.name}", which is in metres'
            )
        if metric.in_metres and fills:
            raise InvalidParameter(f"missing => 'mean' cannot be used with metric \"{metric.name}\"")
        if self.schema.shapes and (standardize or fills):
            raise NotSupported("lines and polygons cannot be standardized or filled with a mean")
        return metric


def plan_reading(
    call: Call,
    source: Source,
    metrics: Sequence[Metric] = tuple(Metric),
    *,
    without_key: WithoutKey = "refuse",
    group_by: Mapping[str, str] | None = None,
    label_columns: Collection[str] = (),
    fitted: FittedColumns | None = None,
    with_features: bool = True,
) -> ReadPlan:
    """Read a call's common arguments.

    `group_by` maps a name to an argument that lists further columns to group by. `label_columns` are about to be
    written, and so are no features.
    """
    arguments = call.arguments
    missing = arguments.choice("missing", MISSING) if "missing" in arguments.values else "skip"
    standardize = "standardize" in arguments.values and arguments.boolean("standardize")
    metric = given_metric(arguments, metrics, call.name)
    key = choose_key(source, arguments.optional_text("id_column"), without_key)
    weight = _role(arguments, source, "weight_column", NUMBER_TYPES, "a number")
    time = _role(arguments, source, "time_column", TIME_TYPES, "a date or a timestamp")
    time = time.in_time_type(fitted.time_type) if time and fitted else time
    time_eps = _time_eps(call, time)
    groupings = {
        name: plan_grouping(name, _grouped_columns(source, arguments, argument, fitted), source)
        for name, argument in {PARTITION: "partition_by", **(group_by or {})}.items()
        if arguments.given(argument)
    }
    listed: list[Column] = []
    if with_features and arguments.text("features").strip() == "*":
        listed = star_features(source, _roles(label_columns, groupings, key, weight), call.job)
    elif with_features:
        listed = source.named(arguments.text("features"), "features")
    columns = longitude_first(listed) if metric and metric.in_metres and fitted is None else listed
    z = arguments.options.boolean("z") if with_features and arguments.options.given("z") else None
    features = choose_features(source.session, columns, z)
    schema = Schema(
        key.names,
        [FeatureColumn(column.name, column.type) for column in columns],
        missing=missing,
        standardize=standardize,
        weight_column=weight.name if weight else None,
        time_column=time.name if time else None,
        time_eps=time_eps,
    )
    is_keyless = not key.columns or (key.is_address and without_key == "address")
    roles = features, listed, weight, time, groupings
    plan = ReadPlan(call, source, key, is_keyless, *roles, schema, metric, metrics, fitted)
    for column in plan.deciding_columns() if source.is_frame else ():
        if column.is_converted:
            raise WrongType(
                f'column "{column.name}" must be of the type that the model was fitted on, {column.type}',
                hint="Convert it in the frame, which unlike a database has no time zone of its own.",
            )
    if isinstance(features, Spatial) or not columns:
        return plan
    return replace(plan, metric=plan.checked_metric(features))


def _role(
    arguments: Arguments, source: Source, argument: str, types: Sequence[str], wanted: str
) -> Column | None:
    if not arguments.given(argument):
        return None
    column = find_column(source.columns, parse_name(source.session, arguments.text(argument), argument))
    if not column.is_builtin(*types):
        raise WrongType(
            f'{argument} "{column.name}" must be {wanted}, not {source.session.type_name(column.declared)}'
        )
    return column


def _grouped_columns(
    source: Source, arguments: Arguments, argument: str, fitted: FittedColumns | None
) -> list[Column]:
    types = chain(fitted.partition_types if fitted else (), itertools.repeat(None))
    return [column.in_time_type(next(types)) for column in source.named(arguments.text(argument), argument)]


def _roles(
    label_columns: Collection[str], groupings: Mapping[str, Grouping], key: Key, weight: Column | None
) -> dict[str, str]:
    """What the call does with columns that "*" must leave out."""
    roles = dict.fromkeys(label_columns, "a label")
    for name, grouping in groupings.items():
        roles |= {column.name: f"the {name}" for column in grouping.columns}
    return roles | dict.fromkeys(key.names, "the id") | ({weight.name: "the weight"} if weight else {})


def _time_eps(call: Call, time: Column | None) -> float:
    """In microseconds."""
    interval = call.arguments.optional_text("time_eps")
    if interval is None:
        # A function without time_eps only reports times.
        if time and "time_eps" in call.arguments.values:
            raise InvalidParameter("time_eps must be given with time_column", hint="For example, '7 days'.")
        return math.inf
    if time is None:
        raise InvalidParameter("time_column must be given with time_eps")
    seconds = call.session.seconds(interval)
    if seconds < 0 or not seconds.is_finite():
        raise InvalidParameter(f'time_eps must be finite and not negative, not "{interval}"')
    if "mon" in interval or "year" in interval:
        call.job.notice(
            f'time_eps "{interval}" is taken as {seconds / 86400:.2f} days',
            hint="Months and years vary in length. Give days to be exact.",
        )
    return float(seconds * 1_000_000)
