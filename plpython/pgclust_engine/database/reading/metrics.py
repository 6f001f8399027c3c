"""Which features a call names, and which metric they are measured in."""

from collections.abc import Sequence

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import NUMBER_TYPES, Column
from pgclust_engine.database.reading.coordinates import LATITUDE, LONGITUDE, axes_by_name
from pgclust_engine.database.reading.features import (
    Arrays,
    Cubes,
    Embeddings,
    Features,
    NativePoints,
    Scalars,
)
from pgclust_engine.database.reading.geometry import Shapes, Spatial, SpatialPoints
from pgclust_engine.database.session import Session, text
from pgclust_engine.neighbors.space import Metric
from pgclust_engine.runtime.errors import InvalidParameter, NotSupported, WrongType
from pgclust_engine.runtime.job import Job


def given_metric(arguments: Arguments, allowed: Sequence[Metric], task: str) -> Metric | None:
    """Read the argument `metric`, which must be one that the task takes."""
    if not arguments.given("metric"):
        return None
    metric = Metric[arguments.choice("metric", list(Metric.__members__))]
    if metric not in allowed:
        listed = ", ".join(each.name for each in allowed)
        raise NotSupported(f'{task} does not take metric "{metric.name}"', hint=f"Use one of {listed}.")
    return metric


def choose_features(session: Session, columns: list[Column], z: bool | None) -> Features:
    """Choose how to read the feature columns. `z` is the option of that name."""
    if z and not (len(columns) == 1 and columns[0].is_from("postgis", "geometry")):
        raise InvalidParameter('option "z" needs a feature of type geometry', hint="Leave it out.")
    if all(column.is_builtin(*NUMBER_TYPES) for column in columns):
        return Scalars(columns)
    column = next(column for column in columns if not column.is_builtin(*NUMBER_TYPES))
    features = _single_column(session, column, z)
    if len(columns) > 1:
        raise WrongType(
            f'column "{column.name}" of type {session.type_name(column.declared)} must be the only feature',
            hint="Combine the values into one array, or split them into numbers, in the source query.",
        )
    return features


def _single_column(session: Session, column: Column, z: bool | None) -> Features:
    if column.is_array and column.extension is None and column.type in NUMBER_TYPES:
        return Arrays(column)
    if column.is_builtin("point"):
        return NativePoints(column)
    if column.is_from("cube", "cube"):
        _require_binary_cubes(session, column)
        return Cubes(column)
    if column.is_from("vector", "vector", "halfvec"):
        return Embeddings(column)
    if column.is_from("postgis", "geometry", "geography"):
        return SpatialPoints(session, column, z)
    raise WrongType(
        f'column "{column.name}" of type {session.type_name(column.declared)} cannot be a feature',
        hint="Use numbers, a numeric array, point, cube, vector, halfvec, geometry or geography; cast in the "
        "source query if need be.",
    )


def _require_binary_cubes(session: Session, column: Column) -> None:
    has_send = "SELECT typsend::oid <> 0 FROM pg_type WHERE oid = $1::regtype"
    if not session.value(has_send, text(f"{column.schema}.cube")):
        raise NotSupported(
            f'column "{column.name}" cannot be read with this version of the cube extension',
            detail="pgclust needs cube 1.5 or later.",
            hint="Run ALTER EXTENSION cube UPDATE.",
        )


def are_known(features: Features) -> bool:
    """Tell whether enough is known to choose and check the metric. For some columns that takes a row."""
    return features.srid is not None if isinstance(features, Spatial) else features.dims is not None


def default_metric(features: Features, allowed: Sequence[Metric], can_choose: bool, job: Job) -> Metric:
    """Choose the metric where the call gives none, or refuse to guess. `can_choose`: it has such an argument."""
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
    return set(axes_by_name([column.name for column in features.columns])) >= {LONGITUDE, LATITUDE}


def check_metric(features: Features, metric: Metric, fitted_srid: int | None) -> None:
    """Refuse features that the metric cannot measure. Rows in a model's own SRID are measured as its fit was."""
    if metric.in_metres and isinstance(features, SpatialPoints) and features.z:
        raise InvalidParameter(
            f'option "z" cannot be used with metric "{metric.name}", which follows the surface'
        )
    if metric.in_metres and features.dims not in (None, 2):
        raise InvalidParameter(
            f'metric "{metric.name}" needs a longitude and a latitude, not {features.dims} features'
        )
    if metric.in_metres and isinstance(features, Spatial) and features.srid not in (None, 0, fitted_srid):
        _require_the_globe(features, metric)
    if isinstance(features, Shapes) and not (metric.in_metres or metric is Metric.euclidean):
        raise NotSupported(
            f'metric "{metric.name}" cannot measure lines or polygons',
            hint="Use one of euclidean, geodesic, haversine.",
        )


def _require_the_globe(features: Spatial, metric: Metric) -> None:
    system, needs = features.system(), f'metric "{metric.name}" needs longitude and latitude'
    if system is None:
        raise InvalidParameter(
            f"{needs}, but SRID {features.srid} is unknown",
            detail="It is not in spatial_ref_sys.",
            hint="Add it there, or give the rows their true SRID with ST_SetSRID in the source query.",
        )
    if not system.in_degrees:
        raise InvalidParameter(
            f"{needs}, but SRID {features.srid} is projected",
            hint="Use metric => 'euclidean' for the SRID's own unit, or ST_Transform to 4326 in the source query.",
        )
    if not system.on_wgs84:
        raise NotSupported(
            f"{needs} on the WGS84 spheroid, but SRID {features.srid} has another",
            hint="For places on the earth, use ST_Transform to 4326 in the source query. Otherwise project them, "
            "and use metric => 'euclidean'.",
        )
