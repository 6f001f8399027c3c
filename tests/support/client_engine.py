"""Runs the SQL tests on the engine in the client, in a database without the extension.

A `ClientEngineConnection` finds the calls of pgclust's functions in a statement. It has PostgreSQL evaluate their
arguments through stand-ins, runs them as the Python API does, and puts the rows in their place.
"""

import json
import logging
import re
from types import SimpleNamespace

import psycopg
from psycopg import sql

from pgclust.api import Result
from pgclust.api.connections import recorded_notices
from pgclust.local.preferences import Preferences

# Databases with this prefix have the stand-ins, and no extension.
PREFIX = "client_"
TOKEN = re.compile(
    r"""--[^\n]*|[Ee]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(\w*)\$.*?\$\1\$|(?:"(?:[^"]|"")*"|\w+)\(?|[();]""",
    re.DOTALL,
)
LEVELS = {"DEBUG": "debug1", "NOTICE": "notice", "WARNING": "warning"}


def functions():
    from pgclust.api.in_client import local_functions

    return local_functions()


def create_stand_ins(connection):
    """For each function, one in schema stand_in that returns its arguments as text."""
    connection.execute("CREATE SCHEMA stand_in; GRANT USAGE ON SCHEMA stand_in TO PUBLIC")
    for name, local in functions().items():
        texts = ", ".join(f"{argument.name}::text" for argument in local.signature.arguments)
        connection.execute(f"""
            CREATE FUNCTION stand_in.{name}({local.signature.declared}) RETURNS text[] LANGUAGE sql
            SET extra_float_digits = 3 SET IntervalStyle = postgres RETURN ARRAY[{texts}]""")


def statements(text):
    """The statements of a text, each with the (start, opening parenthesis, end) of its calls."""
    start, calls, opened = 0, [], []
    for token in TOKEN.finditer(text + "\n;"):
        if token[0].endswith("(") and not token[0].startswith("--"):
            opened.append(token)
        elif token[0] == ")" and opened:
            first = opened.pop()
            if first[0][:-1].strip('"') in functions():
                calls.append((first.start() - start, first.end() - 1 - start, token.end() - start))
        elif token[0] == ";":
            yield text[start : token.start()], calls
            start, calls = token.end(), []


class ClientEngineCursor(psycopg.Cursor):
    def execute(self, query, params=None, **options):
        text = query.as_string(self) if isinstance(query, sql.Composable) else query
        if isinstance(text, bytes) or not any(calls for _, calls in statements(text)):
            return super().execute(query, params, **options)
        for statement, calls in statements(psycopg.ClientCursor(self.connection).mogrify(text, params)):
            rewritten, end = "", 0
            for start, opening, stop in calls:
                rows = self.rows_of(statement[start:opening].strip('"'), statement[opening:stop])
                in_select_list = re.search(r"(?i)SELECT\s*$", statement[:start])
                rewritten += statement[end:start] + (f"(SELECT r FROM {rows} r)" if in_select_list else rows)
                end = stop
                if not in_select_list and NO_ALIAS.match(statement, end):
                    rewritten += " " + statement[start:opening]
            if statement.strip():
                super().execute(rewritten + statement[end:], **options)
        return self

    def rows_of(self, name, arguments):
        from pgclust.api.in_client import run_function

        connection, local = self.connection, functions()[name]
        plain = psycopg.Cursor(connection, row_factory=psycopg.rows.tuple_row)
        ((texts,),) = plain.execute(f"SELECT stand_in.{name}{arguments}")
        given = dict(zip(local.function.parameters, texts, strict=True))
        logger, lines = logging.getLogger("pgclust"), logging.Handler()
        lines.emit = lambda record: connection.tell("DEBUG", record.getMessage())
        logger.setLevel(logging.DEBUG)
        logger.addHandler(lines)
        try:
            with recorded_notices(connection) as told:
                answer = run_function(connection, local, given, Preferences())
        finally:
            logger.removeHandler(lines)
        for notice in answer.notices[len(told) :]:
            connection.tell(*notice)
        records = json.dumps(list(Result(answer.columns)), default=as_text).replace("-Infinity", "-inf")
        records = re.sub(r"(?<=[ \[])(Infinity|-inf)(?=[,\]}])", r'"\1"', records)
        return (
            f"(SELECT * FROM pg_catalog.json_to_recordset({sql.quote(records)}) r({local.signature.returns}))"
        )


NO_ALIAS = re.compile(
    r"(?i)\s*($|[,)]|(ORDER|WHERE|GROUP|JOIN|LEFT|FULL|LIMIT|USING|ON|UNION|EXCEPT|HAVING)\b)"
)


def as_text(value):
    return psycopg.adapt.Transformer().get_dumper(value, psycopg.adapt.PyFormat.TEXT).dump(value).decode()


class ClientEngineConnection(psycopg.Connection):
    """Its notice handlers also get the engine's messages, as client_min_messages would let them through."""

    level = "notice"

    @classmethod
    def connect(cls, *positional, **named):
        return super().connect(*positional, cursor_factory=ClientEngineCursor, **named)

    def execute(self, query, *positional, **named):
        if found := re.search(r"client_min_messages( = (\w+))?", query if isinstance(query, str) else ""):
            self.level = found[2] or "notice"
        return super().execute(query, *positional, **named)

    def tell(self, severity, message, detail=None, hint=None):
        order = list(LEVELS.values())
        if order.index(LEVELS[severity]) >= order.index(self.level):
            diagnostic = SimpleNamespace(
                severity_nonlocalized=severity,
                message_primary=message,
                message_detail=detail,
                message_hint=hint,
            )
            for handler in self._notice_handlers:
                handler(diagnostic)


def connect(url, **options):
    """A connection on which SQL can call pgclust's functions, whichever engine its database is for."""
    is_client = psycopg.conninfo.conninfo_to_dict(url).get("dbname", "").startswith(PREFIX)
    return (ClientEngineConnection if is_client else psycopg.Connection).connect(url, **options)
