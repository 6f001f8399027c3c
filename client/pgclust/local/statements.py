"""The engine's statements and values as they are sent, and the few rows that come back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader, PyFormat, Transformer
from psycopg.pq.abc import PGresult
from psycopg.types import bool as boolean
from psycopg.types import numeric, string

from pgclust.local.link import Link, Parameter, Statement
from pgclust.local.transaction import set_local
from pgclust_engine.database.session import OWN_PATH, Access, Value, text

_TYPES = psycopg.postgres.types
# As in PL/Python, a value of any other type is text.
_LOADERS: dict[str, Any] = {
    "bool": boolean.BoolLoader,
    "bytea": string.ByteaLoader,
    "numeric": numeric.NumericLoader,
    **dict.fromkeys(("int2", "int4", "int8", "oid"), numeric.IntLoader),
    **dict.fromkeys(("float4", "float8"), numeric.FloatLoader),
}
# Its end also ends the read-only mode.
_READ_ONLY = ("SAVEPOINT pgclust_read_only", set_local("transaction_read_only", "on"))


class Binary(bytes):
    """A value in its type's binary form."""


@dataclass(frozen=True)
class _Context:
    adapters: AdaptersMap
    connection: psycopg.Connection[Any]


class Statements:
    """Runs statements with an `Access`. No adapter that the caller has put on the connection applies."""

    def __init__(self, link: Link, search_path: str) -> None:
        self.link, self._search_path = link, search_path
        self._oids: dict[str, int] = {}

        class TextLoader(Loader):
            def load(self, data: Buffer) -> str:
                return str(data, link.encoding, "replace")

        loading = _Context(AdaptersMap(types=_TYPES), link.connection)
        # OID 0 stands for every type that has no loader.
        loading.adapters.register_loader(0, TextLoader)
        for name, loader in {"text": TextLoader, "name": TextLoader, **_LOADERS}.items():
            loading.adapters.register_loader(name, loader)
            # This adds its arrays.
            _TYPES[name].register(loading)
        self._loading = Transformer(loading)
        self._dumping = Transformer(_Context(psycopg.adapters, link.connection))

    def make(self, sql: str, values: Sequence[Value] = (), is_binary: bool = False) -> Statement:
        """Bind values to a statement, each in its declared type."""
        return Statement(sql, [self._parameter(value) for value in values], is_binary)

    def around(self, access: Access) -> tuple[list[str], list[str]]:
        """Return what must run before and after statements to give them an access."""
        if access in (Access.OWN, Access.OWN_WRITE):
            return [], []
        before, after = [set_local("search_path", self._search_path)], [set_local("search_path", OWN_PATH)]
        if access is Access.CALLER_WRITE:
            return before, after
        return [*_READ_ONLY, *before], [*after, "RELEASE pgclust_read_only"]

    def defer(self, access: Access, *statements: Statement | str) -> None:
        """Run statements along with the next ones."""
        before, after = self.around(access)
        self.link.defer(*before, *statements, *after)

    def run(self, access: Access, *statements: Statement | str) -> PGresult:
        """Run statements, and return the last one's result."""
        before, after = self.around(access)
        self.link.defer(*before)
        return self.link.run(*statements, *after)[len(statements) - 1]

    def names(self, result: PGresult) -> list[str]:
        """Return the names of a result's columns."""
        return [
            (result.fname(at) or b"").decode(self.link.encoding, "replace") for at in range(result.nfields)
        ]

    def rows(self, result: PGresult) -> list[dict[str, Any]]:
        """Return the rows of a result in text form."""
        self._loading.set_pgresult(result)
        names = self.names(result)
        return self._loading.load_rows(0, result.ntuples, lambda row: dict(zip(names, row, strict=True)))

    def as_text(self, value: Value) -> str | None:
        """Write a value as PostgreSQL reads it."""
        given = value.value
        if given is None or isinstance(given, str):
            return given
        return str(self._dumping.get_dumper(given, PyFormat.TEXT).dump(given) or b"", self.link.encoding)

    def _parameter(self, value: Value) -> Parameter:
        oid, given = self._oid(value.type), value.value
        if given is None or isinstance(given, Binary):
            return Parameter(oid, given and bytes(given), True)
        if isinstance(given, bytes) and oid == _TYPES["bytea"].oid:
            return Parameter(oid, given, True)
        return Parameter(oid, (self.as_text(value) or "").encode(self.link.encoding))

    def _oid(self, name: str) -> int:
        if known := _TYPES.get(name.removeprefix("pg_catalog.")):
            return known.array_oid if name.endswith("[]") else known.oid
        if name not in self._oids:
            lookup = self.make("SELECT $1::regtype::oid", [text(name)])
            self._oids[name] = self.rows(self.run(Access.OWN, lookup))[0]["oid"]
        return self._oids[name]
