"""Names and constants as SQL writes them."""

import re

from pgclust_engine.database.session import Session
from pgclust_engine.runtime.errors import BadSyntax, InvalidParameter, LimitExceeded

# A quoted or a bare name. The group is atomic rather than possessive, which Debian 12's Python 3.11.2 matches wrongly.
NAME = r'"(?>(?:[^"]++|"")+)"|[^\W\d][\w$]*+'

_LISTED_NAME = re.compile(rf"\s*({NAME})\s*(,|\Z)")
# PostgreSQL's own limit for a query.
_MAX_COLUMNS = 1664


def quote(name: str) -> str:
    """Write a name in double quotes."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: str) -> str:
    """Write text as a constant, as quote_literal() does."""
    return "E" * ("\\" in value) + "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"


def unquote(name: str) -> str:
    """Read a `NAME`. As in SQL, a bare one is folded to lower case, and only its ASCII letters."""
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.encode().lower().decode()


def parse_names(session: Session, listed: str, argument: str) -> list[str]:
    """Read names that are separated by commas, and cut them to length as SQL does."""
    names: list[str] = []
    position, separator = 0, ","
    while separator:
        match = _LISTED_NAME.match(listed, position)
        if match is None:
            raise BadSyntax(
                f'{argument} is not a list of column names: "{listed}"',
                hint="Separate names with commas and double-quote odd ones. Put expressions in the source query.",
            )
        name, separator = session.cut_name(unquote(match[1])), match[2]
        if name in names:
            raise InvalidParameter(f'column "{name}" is named twice in {argument}')
        names.append(name)
        if len(names) > _MAX_COLUMNS:
            raise LimitExceeded(f"{argument} names more than the limit of {_MAX_COLUMNS} columns")
        position = match.end()
    return names


def parse_name(session: Session, given: str, argument: str) -> str:
    """Read the name of one column."""
    name, *more = parse_names(session, given, argument)
    if more:
        raise InvalidParameter(f'{argument} must name one column, not "{given}"')
    return name
