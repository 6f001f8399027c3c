"""How pgclust opens a connection of its own."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard
from urllib.parse import parse_qs, unquote

import psycopg
from psycopg.conninfo import make_conninfo

if TYPE_CHECKING:
    from sqlalchemy import URL

OLDEST_POSTGRESQL = 15

Connection = psycopg.Connection[tuple[Any, ...]]
Address: TypeAlias = "str | URL"

_DEFAULTS: dict[str, Any] = {
    "autocommit": True,
    "fallback_application_name": "pgclust",
    # A prepared statement would stay behind on a pooled connection.
    "prepare_threshold": None,
    # In a database's own encoding of SQL_ASCII, psycopg would return text as bytes.
    "client_encoding": "utf8",
}

_LIBPQ_SCHEMES = ("postgresql", "postgres")
_SCHEME = re.compile(r"\s*([\w+.:-]+?)://")
# What follows the scheme. Unlike libpq, SQLAlchemy lets a password hold any character but "@".
_URL = re.compile(
    r"""(?: (?P<user>[^:/]*) (?: :(?P<password>[^@]*) )? @ )?
        (?: \[(?P<ipv6>[^]/?@]+)\] | (?P<host>[^:/?@]*) ) (?: :(?P<port>\d*) )?
        (?: /(?P<dbname>[^?@]*) )? (?: \?(?P<query>.*) )?""",
    re.VERBOSE | re.DOTALL,
)
_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]*)):(?P<port>\d*)")
# libpq's words for those of other drivers.
_SYNONYMS = {"ssl": "sslmode", "database": "dbname", "timeout": "connect_timeout"}
_SSL_MODES = {"true": "require", "false": "disable"}
# These tune a driver, and say nothing about the server or the way to it.
_DRIVER_SETTINGS = {
    "async_fallback",
    "command_timeout",
    "max_cacheable_statement_size",
    "max_cached_statement_lifetime",
    "prepare_threshold",
    "prepared_statement_cache_size",
    "statement_cache_size",
}


def is_address(target: object) -> TypeGuard[Address]:
    """Whether `open_connection` takes it: a string or a SQLAlchemy URL. It does not import that optional package."""
    sqlalchemy = sys.modules.get("sqlalchemy")
    return isinstance(target, str) or (sqlalchemy is not None and isinstance(target, sqlalchemy.URL))


def open_connection(address: Address, **parameters: Any) -> Connection:
    """A connection in autocommit that leaves nothing in its session. `parameters` go to `psycopg.connect`.

    The address is a libpq string or URI, or a SQLAlchemy URL or its text. Whichever driver that names, the
    connection is psycopg's. A malformed address raises `psycopg.ProgrammingError`, as a libpq string does.
    """
    return psycopg.connect(_for_libpq(address), **_DEFAULTS | parameters)


def _for_libpq(address: Address) -> str:
    if not isinstance(address, str):
        _check_scheme(address.drivername)
        parts = address.translate_connect_args(username="user", database="dbname")
        return _connection_string(parts, address.normalized_query)
    scheme = _SCHEME.match(address)
    if scheme is None or scheme[0].removesuffix("://") in _LIBPQ_SCHEMES:
        return address
    _check_scheme(scheme[1])
    url = _URL.fullmatch(address, scheme.end())
    if url is None:
        raise psycopg.ProgrammingError(
            "the URL is not of the form postgresql+driver://user:password@host:port/database\n"
            'Write "@" in a password or a name as %40.'
        )
    parts = {name: unquote(text) for name, text in url.groupdict("").items()}
    del parts["query"]
    parts["host"] += parts.pop("ipv6")
    return _connection_string(parts, parse_qs(url["query"] or ""))


def _check_scheme(scheme: str) -> None:
    """Refuse the URL of another database. libpq would too, but quote all of it, password included."""
    if scheme.partition("+")[0] not in _LIBPQ_SCHEMES:
        raise psycopg.ProgrammingError(
            f'the URL starts with "{scheme}://", but pgclust needs postgresql:// or postgresql+driver://'
        )


def _connection_string(parts: Mapping[str, Any], query: Mapping[str, Sequence[str]]) -> str:
    """Write a URL's parts and query as libpq's keywords. As in SQLAlchemy, the query overrides the parts."""
    keywords = {name: str(value) for name, value in parts.items() if value}
    for name, values in query.items():
        if name == "ssl":
            values = [_SSL_MODES.get(value.lower(), value) for value in values]
        if name not in _DRIVER_SETTINGS:
            keywords[_SYNONYMS.get(name, name)] = ",".join(values) if name in ("host", "port") else values[-1]
    hosts = query.get("host", ())
    if any(map(_HOST_AND_PORT.fullmatch, hosts)):
        # SQLAlchemy's form for several servers: ?host=a:5432&host=b:5433.
        split = [_host_and_port(host) for host in hosts]
        keywords["host"] = ",".join(host for host, _ in split)
        keywords["port"] = ",".join(port for _, port in split)
    if any("\0" in value for value in keywords.values()):
        # libpq would stop reading there, and so lose the keywords that follow.
        raise psycopg.ProgrammingError("the URL holds a NUL character")
    return make_conninfo(**keywords)


def _host_and_port(text: str) -> tuple[str, str]:
    found = _HOST_AND_PORT.fullmatch(text)
    return (found["ipv6"] or found["host"], found["port"]) if found else (text, "")
