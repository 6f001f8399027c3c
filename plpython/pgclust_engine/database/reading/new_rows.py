"""Which columns of a source stand for those that a model was fitted on."""

from typing import Any

from pgclust_engine.common.arguments import Arguments
from pgclust_engine.database.catalog import Column, quoted_names
from pgclust_engine.database.names import parse_names, quote
from pgclust_engine.database.reading.coordinates import LATITUDE, LONGITUDE, axes_by_name, longitude_first
from pgclust_engine.database.reading.keys import address_columns
from pgclust_engine.database.reading.star import star_features
from pgclust_engine.database.session import Session
from pgclust_engine.database.source import Source
from pgclust_engine.pipeline.models.format import StoredModel
from pgclust_engine.runtime.errors import AmbiguousColumn, UndefinedColumn
from pgclust_engine.runtime.job import Job


def reading_arguments(given: Arguments, model: StoredModel, source: Source, job: Job) -> Arguments:
    """Return the fit's arguments, with the source's columns in them. `given` are cluster_predict's own."""
    fitted, session = Arguments(model.arguments), source.session
    present = {column.name for column in source.columns}
    values: dict[str, Any] = model.arguments | {"id_column": id_column_of_new_rows(given, fitted, source)}

    # New rows need these columns only to be treated exactly as the fitted rows were.
    for argument in ("weight_column", *([] if fitted.given("time_eps") else ["time_column"])):
        if not present.issuperset(_names(session, fitted, argument)):
            del values[argument]
    for argument in ("partition_by", "time_column", "weight_column"):
        if fitted.given(argument) and given.options.given(argument):
            renamed = source.named(given.options.text(argument), argument)
            in_order = _in_own_positions(renamed, _names(session, fitted, argument), argument)
            values[argument] = quoted_names(in_order)
    if given.options.given("missing"):
        values["missing"] = given.options.choice("missing", ("skip", "error"))
    # Whether Z counts was settled by the fit.
    z = fitted.options.boolean("z", False)
    if given.options.boolean("z", z) != z:
        raise AmbiguousColumn(
            f'the model was fitted with option "z" {str(z).lower()}', hint="Leave the option out."
        )
    given.options.reject_unknown()

    names, listed = _names(session, fitted, "features"), given.optional_text("features")
    columns: list[Column] | None
    if listed is None or listed.strip() == "*":
        absent = [name for name in names if name not in present]
        if absent and listed is None:
            order = ", ".join(map(quote, names[::-1] if model.columns.latitude_first else names))
            raise UndefinedColumn(
                f'the model\'s feature "{absent[0]}" does not exist in the source',
                hint=f"Give features, in the order of {order}.",
            )
        columns = star_features(source, _roles(session, values), job) if absent else None
    else:
        columns = source.named(listed, "features")
    if columns is not None:
        values["features"] = quoted_names(_in_the_models_order(columns, names, model))
    # Three coordinates may also come as numbers.
    is_geometry = columns is None or columns[0].extension == "postgis"
    return Arguments(values | {"options": {**fitted.options.values, "z": z and is_geometry}})


def id_column_of_new_rows(given: Arguments, fitted: Arguments, source: Source) -> str | None:
    """Return the given id_column, else the fit's if the source has it."""
    if given.given("id_column"):
        return given.text("id_column")
    present = {column.name for column in (*source.columns, *address_columns(source))}
    return (
        fitted.optional_text("id_column")
        if present.issuperset(_names(source.session, fitted, "id_column"))
        else None
    )


def _names(session: Session, arguments: Arguments, argument: str) -> list[str]:
    return parse_names(session, arguments.text(argument), argument) if arguments.given(argument) else []


def _roles(session: Session, values: dict[str, Any]) -> dict[str, str]:
    roles = {"id_column": "the id", "partition_by": "the partition", "weight_column": "the weight"}
    given = Arguments(values)
    return {name: role for argument, role in roles.items() for name in _names(session, given, argument)}


def _in_the_models_order(columns: list[Column], names: list[str], model: StoredModel) -> list[Column]:
    """Columns go by the model's own names, then by names of an axis, then by the order that the fit was given."""
    in_metres = model.arguments.get("metric") in ("geodesic", "haversine")
    fitted_axes = axes_by_name(names, in_metres)
    axes = axes_by_name([column.name for column in columns], in_metres)
    if fitted_axes == [LATITUDE, LONGITUDE] and columns[0].extension == "postgis":
        raise AmbiguousColumn(
            f'the model has latitude first, but column "{columns[0].name}" has longitude first',
            hint="Select its ST_Y and ST_X in the source query, and give these as the features.",
        )
    if len(columns) == 2 and {column.name for column in columns} != set(names):
        if any(axes) if in_metres else set(axes) == set(fitted_axes) == {LONGITUDE, LATITUDE}:
            return longitude_first(columns)[:: -1 if fitted_axes[:1] == [LATITUDE] else 1]
        if model.columns.latitude_first:
            columns = columns[::-1]
    return _in_own_positions(columns, names, "features")


def _in_own_positions(columns: list[Column], names: list[str], argument: str) -> list[Column]:
    """The fit's own columns keep their places, however they are listed."""
    by_name = {column.name: column for column in columns}
    if by_name.keys() == set(names):
        return [by_name[name] for name in names]
    for column, name in zip(columns, names, strict=True) if len(columns) == len(names) else ():
        if column.name != name and column.name in names:
            raise AmbiguousColumn(
                f'{argument} has "{column.name}" where the model has "{name}"',
                detail=f'The model has a column "{column.name}" in another place.',
                hint="List it in its own place, or, if it does stand for the other, rename it in the source query.",
            )
    return columns
