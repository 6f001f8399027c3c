"""Connecting, and calling the extension's functions."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import psycopg

from pgclust.api.arguments import from_sqlalchemy
from pgclust.api.catalog import Function, read_functions
from pgclust.api.connections import SchemaMap, borrow, raw_cursor, recorded_notices, schema_map
from pgclust.api.result import Result
from pgclust.api.values import without_none
from pgclust.connecting import open_connection

if TYPE_CHECKING:
    from sqlalchemy import Connection, Engine
    from sqlalchemy.orm import Session, scoped_session

Target: TypeAlias = "str | psycopg.Connection[Any] | Engine | Connection | Session | scoped_session[Any]"

PACKAGE_FRAMES = 3


class ServerWarning(UserWarning):
    """A WARNING that the server raised during a call, such as for skipped rows."""


@dataclass(frozen=True)
class Summary:
    """What labelling a table did. `changed` counts the rows that were written."""

    rows: int
    clusters: int
    noise: int
    skipped: int
    changed: int
    seconds: float


@dataclass(frozen=True)
class Model:
    """A model stored in the table `name`."""

    client: "Client"
    name: Any

    def predict(self, table: Any = None, features: Any = None, **arguments: Any) -> Result:
        """Label rows with this model."""
        return self.client.predict(self.name, table, features, **arguments)


def connect(target: "Target | None" = None, **parameters: Any) -> "Client":
    """A client for a connection string, a psycopg connection, or a SQLAlchemy engine, connection or session.

    With no argument, for the private server, which is set up and started if need be. `parameters` go to
    `psycopg.connect`. A connection opened here is in autocommit; yours is never committed or closed.
    """
    if target is None and not parameters:
        from pgclust.deploy.private import PrivateServer

        # An explicit blank keeps PGHOSTADDR from leading to another server.
        target, parameters = PrivateServer().start(), {"hostaddr": ""}
    if target is None or isinstance(target, str):
        return Client(open_connection(target or "", **parameters), owned=True)
    if parameters:
        raise TypeError("connection parameters only go with a connection string")
    return Client(target)


class Client:
    """Calls the extension's functions, each as a method: `client.dbscan("places", ["x", "y"], eps=50)`."""

    def __init__(self, target: Target, *, owned: bool = False) -> None:
        if not isinstance(target, psycopg.Connection) and not from_sqlalchemy(target):
            raise TypeError(
                "expected a connection string, a psycopg 3 connection, or a SQLAlchemy engine, "
                f"connection or session, not {type(target).__module__}.{type(target).__name__}"
            )
        self.connection: Any = target
        self._owned = owned

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection, unless it is the caller's."""
        if self._owned:
            self.connection.close()

    def functions(self) -> dict[str, str]:
        """The names that can be called in this database, each with its description."""
        with borrow(self.connection) as connection:
            return {name: overloads[0].comment for name, overloads in read_functions(connection).items()}

    def call(self, function: str, /, *positional: Any, **named: Any) -> Result:
        """Call a function whose name is in a variable."""
        return self._run(function, positional, named)

    def fit(
        self,
        model: Any,
        table: Any = None,
        features: Any = None,
        algorithm: str | None = None,
        **options: Any,
    ) -> Model:
        """Cluster, and store the model in a new table: `cluster_fit`. Keywords go to the algorithm."""
        given = without_none({"table": table, "features": features, "algorithm": algorithm})
        self._run("cluster_fit", (model,), given | options)
        return Model(self, model)

    def predict(self, model: Any, table: Any = None, features: Any = None, **arguments: Any) -> Result:
        """Label rows with a stored model: `cluster_predict`."""
        name = model.name if isinstance(model, Model) else model
        given = without_none({"table": table, "features": features})
        return self._run("cluster_predict", (name,), given | arguments)

    def label(self, table: Any, features: Any, algorithm: str | None = None, **options: Any) -> Summary:
        """Write labels to a column of the table, or to `output_table`: `cluster_table`."""
        given = without_none({"algorithm": algorithm})
        row = self._run("cluster_table", (table, features), given | options).one()
        return Summary(**{field.name: row[field.name] for field in fields(Summary)})

    def __getattr__(self, name: str) -> Callable[..., Result]:
        if name.startswith("_") or name == "connection":
            raise AttributeError(name)
        with borrow(self.connection) as connection:
            overloads = _find(connection, name)

        def method(*positional: Any, **named: Any) -> Result:
            return self._run(name, positional, named)

        method.__name__ = method.__qualname__ = name
        method.__doc__ = "\n\n".join(f"{name}({each.signature})\n\n{each.comment}" for each in overloads)
        return method

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.functions()]

    def _run(self, function: str, positional: tuple[Any, ...], named: dict[str, Any]) -> Result:
        with borrow(self.connection) as connection, raw_cursor(connection) as cursor:
            overloads = _find(connection, function)
            statement, values = _bind(overloads, positional, named, schema_map(self.connection))
            with recorded_notices(connection) as notices:
                # On Ctrl-C, psycopg cancels the statement on the server before it lets the interrupt through.
                cursor.execute(statement, values, prepare=False, binary=True)
                if connection.pgconn.pipeline_status:
                    # The statement is only queued. Leaving a nested pipeline waits for it.
                    with connection.pipeline():
                        pass
            texts = ["\n".join(filter(None, (each.message, each.detail, each.hint))) for each in notices]
            result = Result.fetch(cursor, texts)
        for notice, text in zip(notices, texts, strict=True):
            if notice.severity == "WARNING":
                warnings.warn(text, ServerWarning, stacklevel=PACKAGE_FRAMES)
        return result


def _find(connection: psycopg.Connection[Any], name: str) -> list[Function]:
    functions = read_functions(connection)
    if name not in functions:
        known = get_close_matches(name.lower(), functions) or functions
        raise AttributeError(f"pgclust has no function {name!r} in this database; it has {', '.join(known)}")
    return functions[name]


def _bind(
    overloads: list[Function], positional: tuple[Any, ...], named: dict[str, Any], schemas: SchemaMap
) -> tuple[str, list[str | None]]:
    for function in overloads[:-1]:
        with suppress(TypeError):
            return function.bind(positional, named, schemas)
    return overloads[-1].bind(positional, named, schemas)
