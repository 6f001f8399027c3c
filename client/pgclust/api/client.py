"""Connecting, and calling functions in the server or in this process.

The engine is imported only once a call needs it here, since that takes half a second.
"""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

import psycopg

from pgclust.api.arguments import from_sqlalchemy, is_frame
from pgclust.api.catalog import Function, installed_functions, read_functions
from pgclust.api.connections import SchemaMap, borrow, schema_map
from pgclust.api.errors import ClientEngineWarning, NotInstalledError
from pgclust.api.in_server import call_in_server
from pgclust.api.keys import has_keys
from pgclust.api.result import Result
from pgclust.api.values import without_none
from pgclust.connecting import is_address, open_connection
from pgclust.local.preferences import Preferences
from pgclust_engine.common.fit_aggregates import FIT_ARGUMENTS

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine
    from sqlalchemy.orm import Session, scoped_session

    from pgclust.api.in_client import LocalFunction

Target: TypeAlias = (
    "str | URL | psycopg.Connection[Any] | Engine | Connection | Session | scoped_session[Any]"
)
EngineChoice = Literal["auto", "server", "client"]

PACKAGE_FRAMES = 3
# What works without the extension in place of each function that needs it.
_INSTEAD = dict.fromkeys(
    ("cf_tree", "cf_merge", "cf_entries", "cf_cluster", "cf_describe", "cf_predict"), "birch"
)
_INSTEAD |= {"cluster_of": "predict", **{f"{name}_fit": name for name in FIT_ARGUMENTS}}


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
        """Label the rows of a table, a query or a data frame with this model."""
        return self.client.predict(self.name, table, features, **arguments)


def connect(
    target: "Target | None" = None,
    *,
    engine: EngineChoice = "auto",
    max_memory: str | None = None,
    threads: int | None = None,
    **parameters: Any,
) -> "Client":
    """A client for a connection string, a psycopg connection, or a SQLAlchemy URL, engine, connection or session.

    With no argument, for the private server, which is set up and started if need be. `parameters` go to
    `psycopg.connect`. A connection opened here is in autocommit; yours is never committed or closed.

    `engine` says where rows are clustered: in the "server", in the "client", or with "auto" in the server if it has
    the extension. `max_memory`, such as "4GB", and `threads` limit each call there.
    """
    chosen = str(engine).strip().lower()
    if chosen not in get_args(EngineChoice):
        raise ValueError(f'engine must be "auto", "server" or "client", not {engine!r}')
    preferences = Preferences(max_memory, threads)
    if target is None and not parameters:
        from pgclust.deploy.private import PrivateServer

        # An explicit blank keeps PGHOSTADDR from leading to another server.
        target, parameters = PrivateServer().start(), {"hostaddr": ""}
    if target is None or is_address(target):
        return Client(
            open_connection(target or "", **parameters), owned=True, engine=chosen, preferences=preferences
        )
    if parameters:
        raise TypeError("connection parameters only go with a connection string")
    return Client(target, engine=chosen, preferences=preferences)


class Client:
    """Calls pgclust's functions, each as a method: `client.dbscan("places", ["x", "y"], eps=50)`."""

    def __init__(
        self,
        target: Target,
        *,
        owned: bool = False,
        engine: str = "auto",
        preferences: Preferences | None = None,
    ) -> None:
        if not isinstance(target, psycopg.Connection) and not from_sqlalchemy(target):
            raise TypeError(
                "expected a connection string, a psycopg 3 connection, or a SQLAlchemy URL, engine, "
                f"connection or session, not {type(target).__module__}.{type(target).__name__}"
            )
        self.connection: Any = target
        self.preferences = preferences or Preferences()
        self._owned, self._engine, self._has_told = owned, engine, False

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
            functions = self._installed(connection) or _local_functions()
        return {name: overloads[0].comment for name, overloads in functions.items()}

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
        if name.startswith("_") or name in ("connection", "preferences"):
            raise AttributeError(name)
        with borrow(self.connection) as connection:
            overloads = _find(self._installed(connection) or _local_functions(), name)

        def method(*positional: Any, **named: Any) -> Result:
            return self._run(name, positional, named)

        return _described(method, name, overloads)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.functions()]

    def server_functions(
        self, connection: psycopg.Connection[Any], stacklevel: int = 2
    ) -> dict[str, list[Function]]:
        """The extension's functions, or none if calls are to run in this process. "auto" says so the first time."""
        functions = self._installed(connection)
        if not functions and self._engine == "auto" and not self._has_told:
            self._has_told = True
            message = (
                f'database "{connection.info.dbname}" lacks the pgclust extension, so rows are read into this process '
                'and clustered here. Choose the engine "client" to say that this is meant.'
            )
            warnings.warn(message, ClientEngineWarning, stacklevel=stacklevel)
        return functions

    def _installed(self, connection: psycopg.Connection[Any]) -> dict[str, list[Function]]:
        if self._engine == "client":
            return {}
        return read_functions(connection) if self._engine == "server" else installed_functions(connection)

    def _run(self, name: str, positional: tuple[Any, ...], named: dict[str, Any]) -> Result:
        with borrow(self.connection) as connection:
            schemas = schema_map(self.connection)
            if _has_frame(name, positional, named):
                from pgclust.api.on_frames import call_on_frame

                local = _find_local(name)
                answer = call_on_frame(
                    connection, local, local.function.by_name(positional, named), schemas, self.preferences
                )
                return answer.result(PACKAGE_FRAMES)
            if functions := self.server_functions(connection, PACKAGE_FRAMES + 1):
                function, arguments = _bind(_find(functions, name), positional, named, schemas)
                answer = call_in_server(connection, function, arguments, self.preferences)
            else:
                from pgclust.api.in_client import run_function

                local = _find_local(name)
                arguments = local.function.bind(positional, named, schemas)
                answer = run_function(connection, local, arguments, self.preferences)
            if "source" in arguments and has_keys(answer.columns):
                from pgclust.api.in_client import with_key_columns

                answer = with_key_columns(connection, answer, arguments)
        return answer.result(PACKAGE_FRAMES)


def frame_function(name: str) -> Callable[..., Result]:
    """Return the function of a name for data frames, such as `pgclust.dbscan`."""
    from pgclust.api.in_client import frame_functions
    from pgclust.api.on_frames import call_on_frame

    if (local := frame_functions().get(name)) is None:
        raise AttributeError(f"module 'pgclust' has no attribute {name!r}")

    def function(
        *positional: Any, max_memory: str | None = None, threads: int | None = None, **named: Any
    ) -> Result:
        given = local.function.by_name(positional, named)
        return call_on_frame(None, local, given, {}, Preferences(max_memory, threads)).result(2)

    return _described(function, name, [local.function])


def _described(
    function: Callable[..., Result], name: str, overloads: list[Function]
) -> Callable[..., Result]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = "\n\n".join(f"{name}({each.signature})\n\n{each.comment}" for each in overloads)
    return function


def _local_functions() -> dict[str, list[Function]]:
    from pgclust.api.in_client import local_functions

    return {name: [local.function] for name, local in local_functions().items()}


def _find_local(name: str) -> "LocalFunction":
    from pgclust.api.in_client import local_functions

    _find(_local_functions(), name)
    return local_functions()[name]


def _has_frame(name: str, positional: tuple[Any, ...], named: Mapping[str, Any]) -> bool:
    """Whether the source is a frame. It comes first, or after the name of a model."""
    at = int(name.startswith(("cluster_fit", "cluster_predict")))
    sources = [*positional[at : at + 1], named.get("table"), named.get("source")]
    return any(map(is_frame, sources))


def _find(functions: Mapping[str, list[Function]], name: str) -> list[Function]:
    if name in functions:
        return functions[name]
    if name in _INSTEAD and "cf_predict" not in functions:
        raise NotInstalledError(
            f"{name} runs only in SQL, and so needs the pgclust extension; {_INSTEAD[name]} works without it"
        )
    if name in _INSTEAD and name != "cluster_of":
        raise AttributeError(f"{name} is an aggregate: write it in a query, or use {_INSTEAD[name]}")
    known = get_close_matches(name.lower(), functions) or functions
    raise AttributeError(f"pgclust has no function {name!r} in this database; it has {', '.join(known)}")


def _bind(
    overloads: list[Function], positional: tuple[Any, ...], named: dict[str, Any], schemas: SchemaMap
) -> tuple[Function, dict[str, Any]]:
    for function in overloads[:-1]:
        with suppress(TypeError):
            return function, function.bind(positional, named, schemas)
    return overloads[-1], overloads[-1].bind(positional, named, schemas)
