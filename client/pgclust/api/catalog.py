"""The extension's functions, as the database's catalog describes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import psycopg

from pgclust.api.arguments import prepare, quote
from pgclust.api.connections import SchemaMap, beginning_no_transaction, raw_cursor
from pgclust.api.errors import NotInstalledError
from pgclust.api.values import as_text, without_none

# It runs under the caller's search_path, so each function is qualified and each operator an exact match.
# A fit lasts for one statement, so a call of its own could not take one.
FUNCTIONS = """
    SELECT p.proname::text, n.nspname::text,
           ARRAY(SELECT name FROM ROWS FROM (pg_catalog.unnest(p.proargnames), pg_catalog.unnest(p.proargmodes))
                 AS a (name, mode)
                 WHERE coalesce(mode, 'i') = ANY ('{i,b,v}')),
           ARRAY(SELECT pg_catalog.format_type(type, NULL) FROM pg_catalog.unnest(p.proargtypes::oid[]) AS type),
           p.pronargs - p.pronargdefaults,
           pg_catalog.pg_get_function_arguments(p.oid),
           coalesce(pg_catalog.obj_description(p.oid, 'pg_proc'), '')
    FROM pg_catalog.pg_extension e
    JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
    JOIN pg_catalog.pg_depend d ON (d.refclassid, d.refobjid, d.classid, d.deptype)
        = (e.tableoid, e.oid, 'pg_catalog.pg_proc'::regclass::oid, 'e')
    JOIN pg_catalog.pg_proc p ON p.oid = d.objid AND p.pronamespace = n.oid AND p.prokind = 'f'
    WHERE e.extname = 'pgclust' AND coalesce(p.proargnames[1], '') <> 'fit'
    ORDER BY p.proname, p.pronargs"""


@dataclass(frozen=True)
class Function:
    """One SQL function. Its first `required` parameters have no default."""

    name: str
    schema: str
    parameters: Sequence[str]
    types: Sequence[str]
    required: int
    signature: str
    comment: str

    def by_name(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """Name the positional arguments, and add the others."""
        if len(positional) > len(self.parameters):
            raise TypeError(f"{self.name}() takes at most {len(self.parameters)} positional arguments")
        given = dict(zip(self.parameters, positional, strict=False))
        if repeated := given.keys() & named.keys():
            raise TypeError(f"{self.name}() got several values for {', '.join(sorted(repeated))}")
        return given | dict(named)

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any], schemas: SchemaMap) -> dict[str, Any]:
        """Return the arguments by name, without those left at their default. Undeclared keywords go into `options`."""
        arguments = prepare(self.by_name(positional, named), schemas)
        undeclared = {name: arguments.pop(name) for name in list(arguments) if name not in self.parameters}
        if undeclared:
            if "options" not in self.parameters:
                raise TypeError(
                    f"{self.name}() has no argument {', '.join(undeclared)}; it takes {self.signature}"
                )
            arguments["options"] = (arguments.get("options") or {}) | without_none(undeclared)
        required = self.parameters[: self.required]
        if missing := ", ".join(name for name in required if name not in arguments):
            raise TypeError(f"{self.name}() is missing {missing}".replace("source", "a table or a query"))
        return {name: value for name, value in arguments.items() if value is not None or name in required}

    def statement(self, arguments: Mapping[str, Any]) -> tuple[str, list[str | None]]:
        """Return the statement that calls the function, and its values."""
        types = dict(zip(self.parameters, self.types, strict=True))
        # A point of any type is a list of numbers here.
        types |= {name: "pg_catalog.float8[]" for name, kind in types.items() if kind == "anyelement"}
        listed = ", ".join(f"{quote(name)} => ${at}::{types[name]}" for at, name in enumerate(arguments, 1))
        statement = f"SELECT * FROM {quote(self.schema)}.{quote(self.name)}({listed})"
        return statement, [as_text(value) for value in arguments.values()]


def installed_functions(connection: psycopg.Connection[Any]) -> dict[str, list[Function]]:
    """Read the extension's functions by name, with overloads from the shortest to the longest. Empty without it."""
    functions: dict[str, list[Function]] = {}
    with beginning_no_transaction(connection), raw_cursor(connection) as cursor:
        for row in cursor.execute(FUNCTIONS, prepare=False):
            functions.setdefault(row[0], []).append(Function(*row))
    return functions


def read_functions(connection: psycopg.Connection[Any]) -> dict[str, list[Function]]:
    """Return the `installed_functions`, or raise if there are none."""
    if functions := installed_functions(connection):
        return functions
    raise NotInstalledError(
        f'database "{connection.info.dbname}" lacks pgclust: run CREATE EXTENSION pgclust CASCADE, '
        'or, where that is not allowed, use the engine "client"'
    )
