"""Which features a call names, and which metric they are measured in."""

from collections.abc import Sequence

from pgclust_engine.algorithms.arguments import Arguments
from pgclust_engine.errors import InvalidParameter, NotSupported, WrongType
from pgclust_engine.kernels.job import Job
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.server.catalog import NUMBER_TYPES, Column, type_name
from pgclust_engine.server.features import (
    Arrays,
    Cubes,
    Embeddings,
    Features,
    NativePoints,
    Scalars,
    axis_by_name,
)
from pgclust_engine.server.geometry import Shapes, Spatial, SpatialPoints


def given_metric(arguments: Arguments, allowed: Sequence[Metric], task: str) -> Metric | None:
    if not arguments.given("metric"):
        return None
    metric = Metric[arguments.choice("metric", list(Metric.__members__))]
    if metric not in allowed:
        raise NotSupported(
            f'{task} does not take metric "{metric.name}"', hint=f"Use one of {_listed(allowed)}."
        )
    return metric


def _listed(metrics: Sequence[Metric]) -> str:
    return ", ".join(metric.name for metric in metrics)


def choose_features(columns: list[Column], metric: Metric | None) -> Features:
    if all(column.is_builtin(*NUMBER_TYPES) for column in columns):
        return Scalars(_longitude_first(columns) if metric and metric.in_metres else columns)
    column = next(column for column in columns if not column.is_builtin(*NUMBER_TYPES))
    features = _single_column(column)
    if len(columns) > 1:
        raise WrongType(
            f'column "{column.name}" of type {type_name(column)} must be the only feature',
            hint="Combine the values into one array, or split them into numbers, in the source query.",
        )
    return features


def _single_column(column: Column) -> Features:
    if column.is_array and column.extension is None and column.type in NUMBER_TYPES:
        return Arrays(column)
    if column.is_builtin("point"):
        return NativePoints(column)
    if column.is_from("cube", "cube"):
        return Cubes(column)
    if column.is_from("vector", "vector", "halfvec"):
        return Embeddings(column)
    if column.is_from("postgis", "geometry", "geography"):
        return SpatialPoints(column)
    raise WrongType(
        f'column "{column.name}" of type {type_name(column)} cannot be a feature',
        hint="Use numbers, a numeric array, point, cube, vector, halfvec, geometry or geography; cast in the "
        "source query if need be.",
    )


def _longitude_first(columns: list[Column]) -> list[Column]:
    axes = [axis_by_name(column.name) for column in columns]
    if len(columns) == 2 and axes[0] and axes[0] == axes[1]:
        raise InvalidParameter(
            f'columns "{columns[0].name}" and "{columns[1].name}" are both named like a {axes[0]}'
        )
    return columns[::-1] if axes[0] == "latitude" or axes[-1] == "longitude" else columns


def is_settled(features: Features) -> bool:
    """Whether enough is known to choose and check the metric. For some columns that takes a row."""
    return features.srid is not None if isinstance(features, Spatial) else features.dims is not None


def default_metric(features: Features, allowed: Sequence[Metric], can_choose: bool, job: Job) -> Metric:
    """`can_choose` is false for a function without a metric argument."""
    names = ", ".join(f'"{column.name}"' for column in features.columns)
    if isinstance(features, Spatial) and features.is_geography and Metric.geodesic in allowed:
        return Metric.geodesic
    if isinstance(features, Embeddings) and can_choose:
        choices = [metric for metric in (Metric.cosine, Metric.euclidean) if metric in allowed]
        raise InvalidParameter(
            f"metric must be given for the embeddings in {names}",
            hint=f"Add metric => {' or '.join(repr(metric.name) for metric in choices)}.",
        )
    if _in_degrees(features):
        if not can_choose:
            job.notice(
                f"distances in {names} are measured in degrees", hint="For metres, project the coordinates."
            )
        else:
            metres = "metric => 'geodesic' for metres, or " if Metric.geodesic in allowed else ""
            raise InvalidParameter(
                f"metric must be given for the longitude and latitude in {names}",
                hint=f"Add {metres}metric => 'euclidean' for degrees.",
            )
    return Metric.euclidean


def _in_degrees(features: Features) -> bool:
    if isinstance(features, Spatial):
        return features.in_degrees()
    return {axis_by_name(column.name) for column in features.columns} >= {"longitude", "latitude"}


def check_metric(features: Features, metric: Metric) -> None:
    if metric.in_metres and features.dims not in (None, 2):
        raise InvalidParameter(
            f'metric "{metric.name}" needs a longitude and a latitude, not {features.dims} features'
        )
    if metric.in_metres and isinstance(features, Spatial) and features.srid and not features.in_degrees():
        raise InvalidParameter(
            f'metric "{metric.name}" needs longitude and latitude, but SRID {features.srid} is projected',
            hint="Use metric => 'euclidean' for the SRID's own unit, or ST_Transform to 4326 in the source query.",
        )
    if isinstance(features, Shapes) and not (metric.in_metres or metric is Metric.euclidean):
        raise NotSupported(
            f'metric "{metric.name}" cannot measure lines or polygons',
            hint="Use one of euclidean, geodesic, haversine.",
        )
