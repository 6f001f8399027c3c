"""The extension's functions as SQLAlchemy expressions, for the psycopg, psycopg2 and asyncpg drivers.

Every name that is not defined here stands for the table-valued function of that name:

    clusters = pgclust.sqlalchemy.dbscan(Place, [Place.x, Place.y], eps=50)
    select(Place, clusters.c.cluster).join(clusters, clusters.c.id == Place.id)
"""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, array
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler, TypeCompiler
from sqlalchemy.sql.functions import Function
from sqlalchemy.sql.selectable import TableValuedAlias
from sqlalchemy.types import NullType, TypeEngine, UserDefinedType

from pgclust.api.arguments import TABLE_ARGUMENT, prepare, quote
from pgclust.api.values import as_text, plain

Columns = Mapping[str, type[TypeEngine[Any]] | TypeEngine[Any]]

LABELS: Columns = {"id": sa.BigInteger, "cluster": sa.Integer, "kind": sa.Text, "key": sa.Text}
ENTRIES: Columns = {"entry": sa.Integer, "n": sa.Double, "centroid": ARRAY(sa.Double), "radius": sa.Double}

# The types of the arguments of the table functions on trees, which are written in SQL and have no `Signature`.
_TREE_FUNCTIONS = {
    "cf_cluster": {"tree": "cftree", "k": "integer", "seed": "integer", "options": "jsonb"},
    "cf_describe": {"tree": "cftree"},
    "cf_entries": {"tree": "cftree"},
}


@cache
def _declared_types() -> dict[str, dict[str, str]]:
    """The SQL type of each argument, by function and name. There is no connection whose catalog could tell."""
    # On first use, as importing the engine takes a second.
    from pgclust.api.in_client import local_functions

    functions = (local.function for local in local_functions().values())
    return {each.name: dict(zip(each.parameters, each.types, strict=True)) for each in functions}


class _SqlType(UserDefinedType[Any]):
    """A type by its name in SQL."""

    cache_ok = True

    def __init__(self, name: str, schema: str | None = None) -> None:
        self.name, self.schema = name, schema


@compiles(_SqlType)
def _compile_type(kind: _SqlType, compiler: TypeCompiler, **_: Any) -> str:
    quoted = compiler.dialect.identifier_preparer.quote_identifier
    return f"{quoted(kind.schema)}.{kind.name}" if kind.schema else kind.name


def _value(value: Any, kind: str | None, extension_schema: str | None = None) -> Any:
    """Bind the value as text, which the server casts to the type `kind`. An expression stays as it is.

    Text is the one type that all drivers send alike. Without a `kind`, the server is left to infer one, or to say
    that it has no such function or argument.
    """
    if isinstance(value, sa.ColumnElement) or hasattr(value, "__clause_element__"):
        return value
    if kind is None:
        return sa.bindparam(None, as_text(value), NullType())
    text = sa.bindparam(None, as_text(value), sa.Text())
    if kind == "cftree":
        # In a subquery the tree's checksum is verified once, and not for each row.
        return sa.select(sa.cast(text, _SqlType(kind, extension_schema))).scalar_subquery()
    return sa.cast(text, _SqlType(kind))


def _names_tables(argument: str) -> bool:
    """`params` counts, as its values are numbered with the text of the queries."""
    return bool(TABLE_ARGUMENT.fullmatch(argument)) or argument in ("pairs", "params")


class _Translated(sa.ColumnElement[Any]):
    """Such an argument. Only the connection that runs the statement knows its schema_translate_map."""

    # SQLAlchemy's cache would serve one schema's text to another.
    inherit_cache = False

    def __init__(self, argument: str, kind: str | None, plain_value: Any, given: Mapping[str, Any]) -> None:
        self.argument, self.kind, self.plain_value, self.given = argument, kind, plain_value, given


@compiles(_Translated)
def _compile_translated(element: _Translated, compiler: SQLCompiler, **flags: Any) -> str:
    schemas = compiler.schema_translate_map
    value = prepare(element.given, schemas)[element.argument] if schemas else element.plain_value
    return compiler.process(_value(value, element.kind), **flags)


def _function(
    name: str, schema: str | None, *arguments: Any, returns: TypeEngine[Any] | None = None
) -> Function[Any]:
    path = (sa.quoted_name(schema, quote=True),) if schema else ()
    return Function(sa.quoted_name(name, quote=True), *arguments, packagenames=path, type_=returns)


def table_function(
    function: str,
    /,
    table: Any = None,
    features: Any = None,
    *,
    columns: Columns = LABELS,
    alias: str | None = None,
    extension_schema: str | None = None,
    **arguments: Any,
) -> TableValuedAlias:
    """A call that takes the arguments of the client's methods, with rare ones in `options`.

    `columns` declares the result where it is not the common one, as `{**LABELS, "distance": Double}`.
    `extension_schema` is needed only where the extension is not on the search path.
    """
    given = {"table": table, "features": features, **arguments}
    kinds = _TREE_FUNCTIONS.get(function) or _declared_types().get(function, {})
    named = (
        sa.literal_column(quote(name)).op("=>")(
            _Translated(name, kinds.get(name), value, given)
            if _names_tables(name)
            else _value(value, kinds.get(name), extension_schema)
        )
        for name, value in prepare(given, {}).items()
        if value is not None
    )
    described = (sa.column(name, kind) for name, kind in columns.items())
    return _function(function, extension_schema, *named).table_valued(
        *described, name=alias, joins_implicitly=True
    )


def _point(point: Any) -> sa.Cast[Any]:
    point = plain(point)
    if isinstance(point, list):
        point = array([sa.cast(coordinate, sa.Double) for coordinate in point])
    return sa.cast(point, ARRAY(sa.Double))


def cf_tree(
    point: Any, threshold: Any = None, *, extension_schema: str | None = None, **options: Any
) -> Function[bytes]:
    """The aggregate, over a list of numeric columns or one array. Keywords are its `options`."""
    arguments = _point(point), _value(threshold, "float8"), _value(options, "jsonb")
    return _function("cf_tree", extension_schema, *arguments, returns=sa.LargeBinary())


def cf_merge(tree: Any, *, extension_schema: str | None = None) -> Function[bytes]:
    """The aggregate over trees."""
    tree = _value(tree, "cftree", extension_schema)
    return _function("cf_merge", extension_schema, tree, returns=sa.LargeBinary())


def cf_predict(tree: Any, point: Any, *, extension_schema: str | None = None) -> Function[int]:
    """The number of the entry that is nearest to a point."""
    tree = _value(tree, "cftree", extension_schema)
    return _function("cf_predict", extension_schema, tree, _point(point), returns=sa.Integer())


def cf_entries(tree: Any, **arguments: Any) -> TableValuedAlias:
    """A tree's leaf entries: entry, n, centroid and radius."""
    return table_function("cf_entries", tree=tree, columns=ENTRIES, **arguments)


def cf_cluster(tree: Any, k: Any, **arguments: Any) -> TableValuedAlias:
    """A tree's leaf entries, each with its cluster."""
    return table_function(
        "cf_cluster", tree=tree, k=k, columns={**ENTRIES, "cluster": sa.Integer}, **arguments
    )


def _any_point(point: Any) -> Any:
    """A list is an array of numbers. An expression, such as a geometry, keeps its type."""
    return _point(point) if isinstance(plain(point), list) else _value(point, "float8")


def _fit(
    name: str, point: Any, numbers: list[Any], schema: str | None, options: Mapping[str, Any]
) -> Function[Any]:
    return _function(name, schema, _any_point(point), *numbers, _value(options, "jsonb"))


def dbscan_fit(
    point: Any, eps: Any, min_points: Any, *, extension_schema: str | None = None, **options: Any
) -> Function[Any]:
    """The aggregate, for `.over(...)` and then `cluster_of`. Keywords are its `options`."""
    numbers = [_value(eps, "float8"), _value(min_points, "integer")]
    return _fit("dbscan_fit", point, numbers, extension_schema, options)


def hdbscan_fit(
    point: Any, min_cluster_size: Any, *, extension_schema: str | None = None, **options: Any
) -> Function[Any]:
    """The same for HDBSCAN*."""
    return _fit("hdbscan_fit", point, [_value(min_cluster_size, "integer")], extension_schema, options)


def kmeans_fit(point: Any, k: Any, *, extension_schema: str | None = None, **options: Any) -> Function[Any]:
    """The same for k-means."""
    return _fit("kmeans_fit", point, [_value(k, "integer")], extension_schema, options)


def cluster_of(model: Any, point: Any, *, extension_schema: str | None = None) -> Function[int]:
    """A point's cluster in a fit, or by the stored model of that name."""
    model = _value(model, "text")
    return _function("cluster_of", extension_schema, model, _any_point(point), returns=sa.Integer())


def __getattr__(name: str) -> Callable[..., TableValuedAlias]:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return partial(table_function, name)
