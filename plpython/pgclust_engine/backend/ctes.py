"""Names that the running statement gives to its CTEs.

A source runs on its own, so there such a name would mean a table of that name, and give other rows than were meant.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from pgclust_engine.backend import process, spi
from pgclust_engine.database.names import NAME, parse_name, quote
from pgclust_engine.database.session import Session, Value
from pgclust_engine.runtime.errors import AmbiguousTable

# As in `NAME`, groups are atomic rather than possessive.
_TOKEN = re.compile(
    rf"""(?P<comment>--[^\n]*+|/\*(?>(?:[^*/]++|\*(?!/)|/(?!\*)|/\*.*?\*/)*)\*/)
       | (?P<text>[Ee]'(?>(?:[^'\\]++|\\.|'')*)'|'(?>(?:[^']++|'')*)'|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$)
       | (?P<name>{NAME}) | (?P<end>;|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_CTE = re.compile(
    rf"""(?:\bWITH(?:\s+RECURSIVE)?\b|,) \s*+ ({NAME}) \s*+ (?:\([^()]*+\)\s*+)?
         AS \s*+ (?:NOT\s++)? (?:MATERIALIZED\s*+)?
         \([\s(]*+ (?:SELECT|VALUES|TABLE|WITH|INSERT|UPDATE|DELETE|MERGE)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# In the stack of calls, a statement of a PL/pgSQL function stands in quotes before the line that names the function.
_IN_STACK = re.compile(r'(?ms)^(?:SQL|PL/pgSQL) \w+ "(.*?)"\n(?=PL/pgSQL function)')
_TOKENS_PER_CHECK = 50_000
_CALLED = re.compile(rf"({NAME})\s*\(")

# Statements cross as bytes, since those in an SQL_ASCII database need not be valid text.
_WITH_CTES = r"""
    SELECT convert_to(statement, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END)
    FROM ({}) running(statement) WHERE statement ~* '\mwith\M'"""
# The client's statement, and any prepared one that it names.
_SENT = _WITH_CTES.format(r"""
    SELECT current_query() UNION ALL SELECT statement FROM pg_prepared_statements
    WHERE from_sql AND current_query() ~* '\mexecute\M' AND strpos(lower(current_query()), lower(name)) > 0""")
# A loop in PL/pgSQL runs its statement through a cursor.
_NESTED = f"""
    SELECT ({_WITH_CTES.format("SELECT pgclust.call_stack() OFFSET 0")}) AS stack,
           ARRAY({_WITH_CTES.format("SELECT statement FROM pg_cursors WHERE name <> ''")}) AS cursors"""
_OURS = """
    SELECT true FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e')
    JOIN pg_extension e ON e.oid = d.refobjid AND extname = 'pgclust' WHERE proname = ANY ($1::name[]) LIMIT 1"""


class _Statement(NamedTuple):
    ctes: list[str]
    # Without its comments and string constants.
    code: str
    texts: list[str]

    def could_pass(self, session: Session, name: str) -> bool:
        """Whether it calls pgclust, or hands the name to another function that may."""
        called = [function.strip('"').lower() for function in set(_CALLED.findall(self.code))]
        mention = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
        return any(map(mention.search, self.texts)) or bool(session.value(_OURS, Value("text[]", called)))


def refuse_hidden_ctes(session: Session, query: str, analyse: Callable[[str], None]) -> None:
    """Refuse a query that reads a table by a bare name which the running statement defines as a CTE.

    `analyse` resolves the names of a statement under the caller's search_path.
    """
    stack, cursors = spi.execute_again(_NESTED)[0].values()
    texts = [*_IN_STACK.findall(_decoded(stack or b"")), *map(_decoded, cursors)]
    nested = [found for text in texts for found in _statements_with_ctes(text)]
    for statement in (*_sent_statements(process.statement_start()), *nested):
        for name in (parse_name(session, written, "a CTE") for written in statement.ctes):
            # PostgreSQL's parser knows the scopes: if the query reads the name, this CTE refers to itself.
            probe = f"WITH RECURSIVE {quote(name)} AS (SELECT FROM ({query}\n) s) SELECT"
            if session.failure_of(partial(analyse, probe), "42P19") and statement.could_pass(session, name):
                raise AmbiguousTable(
                    f'"{name}" is both a table and a CTE of the running statement',
                    detail="pgclust runs its queries on their own, where no CTE of the statement is visible.",
                    hint="For the CTE's rows, write its query into the source, or use a window such as dbscan_fit(...) "
                    "OVER (). For the table, qualify its name with its schema.",
                )


@lru_cache(1)
def _sent_statements(start: int) -> list[_Statement]:
    """Those of the client's message that arrived at `start`. A long one may call pgclust for each of its rows."""
    texts = [_decoded(row["convert_to"]) for row in spi.execute_again(_SENT)]
    return [found for text in texts for found in _statements_with_ctes(text)]


def _decoded(statement: bytes) -> str:
    return statement.decode(errors="replace")


def _statements_with_ctes(text: str) -> Iterator[_Statement]:
    code: list[str] = []
    texts: list[str] = []
    start = 0
    for count, token in enumerate(_TOKEN.finditer(text), 1):
        if token["name"] is None:
            code.append(text[start : token.start()])
            texts.append(token["text"] or "")
            start = token.end()
        if token["end"] is not None:
            joined = " ".join(code)
            if written := dict.fromkeys(_CTE.findall(joined)):
                yield _Statement(list(written), joined, texts)
            code, texts = [], []
        if count % _TOKENS_PER_CHECK == 0:
            spi.let_cancel_through()
