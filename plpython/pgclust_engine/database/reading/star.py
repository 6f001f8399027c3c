"""The features "*": every numeric column that measures something, and so no key and no label."""

import re
from collections.abc import Collection, Mapping

from pgclust_engine.database import plans
from pgclust_engine.database.catalog import INTEGER_TYPES, NUMBER_TYPES, Column, quoted_names
from pgclust_engine.database.marks import read_marks
from pgclust_engine.database.names import NAME, quote, unquote
from pgclust_engine.database.session import Session, Value
from pgclust_engine.database.source import Source
from pgclust_engine.runtime.errors import InvalidParameter
from pgclust_engine.runtime.job import Job

_KEY, _LABEL = "a key", "a label"
# How a plan shows a column: perhaps in a cast, and as part of a step's output perhaps without its alias.
_COLUMN = rf"\(+(?:(?P<alias>{NAME})\.)?(?P<name>{NAME})(?:\)::[\w ]+)?"
_OUTPUT = re.compile(rf"{_COLUMN}\)+")
# A condition that names the column that it is about by a number, which no other condition is likely to hold.
_TRACER = -1_234_559_999
_TRACED = re.compile(rf"{_COLUMN} <> '(?P<tracer>-123455\d{{4}})'")

# The tables, their parents, and what those that are materialized views were made from.
_RELATED = """
    WITH RECURSIVE related(scanned, oid) AS (
        SELECT oid, oid FROM unnest($1) oid
        UNION
        SELECT scanned, up FROM related, LATERAL (
            SELECT inhparent FROM pg_inherits WHERE inhrelid = related.oid
            UNION ALL
            SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
            WHERE ev_class = related.oid AND ev_type = '1' AND refclassid = 'pg_class'::regclass) above(up))
    SELECT array_agg(scanned) AS scanned, oid, ARRAY(
        SELECT attname::text FROM pg_attribute a WHERE attrelid = related.oid AND attnum > 0 AND (
            attidentity <> ''
            OR EXISTS (SELECT FROM pg_constraint
                       WHERE conrelid = attrelid AND contype IN ('p', 'f') AND attnum = ANY (conkey))
            OR EXISTS (SELECT FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)
                       AND starts_with(pg_get_expr(adbin, adrelid), 'nextval(')))) AS keys
    FROM related GROUP BY oid"""


def star_features(source: Source, roles: Mapping[str, str], job: Job) -> list[Column]:
    """Return the columns that "*" stands for. `roles` says what the call does with others, by their names."""
    numeric = [column for column in source.columns if column.is_builtin(*NUMBER_TYPES)]
    reasons = {column.name: "not a number" for column in source.columns if column not in numeric}
    reasons |= _keys_and_labels(source, [column for column in numeric if column.name not in roles])
    reasons |= roles
    columns = [column for column in numeric if column.name not in reasons]
    left = ", ".join(f"{quote(c.name)} ({reasons[c.name]})" for c in source.columns if c not in columns)
    if not columns:
        raise InvalidParameter(
            'features "*" matches no column', detail=f"It leaves out {left}.", hint="Name the features."
        )
    job.notice(f'features "*" takes {quoted_names(columns)}' + f", and leaves out {left}" * bool(left))
    return columns


def _keys_and_labels(source: Source, columns: list[Column]) -> dict[str, str]:
    """Which columns hold a key or a label of some table. Where a column's origin is unknown, its name decides."""
    if source.table is not None:
        tables = {source.table.oid}
        origins = {column.name: [(source.table.oid, column.name)] for column in columns}
    else:
        tables, origins = (set(), {}) if source.is_frame else _trace(source, columns)
    by_table = _roles_by_table(source.session, tables) if tables else {}
    found = {}
    for column in columns:
        for table, name in origins.get(column.name) or [(table, column.name) for table in tables]:
            role = by_table[table].get(name)
            # A key that the source gives a second time, under another name, is meant as a value.
            is_renamed = name != column.name
            is_copy = role == _KEY and is_renamed and any(other.name == name for other in source.columns)
            if role is not None and not is_copy:
                found[column.name] = role
        if column.name == "id":
            found[column.name] = _KEY
        elif column.name == "cluster" and column.is_builtin(*INTEGER_TYPES):
            found[column.name] = _LABEL
    return found


def _trace(source: Source, columns: list[Column]) -> tuple[set[int], dict[str, list[tuple[int, str]]]]:
    """The tables that a view or a query reads, and the tables' columns that each of its columns passes on.

    The planner moves a condition on a column down through views, joins and unions, as far as it can. So the plan of
    a query with one such condition for each column shows where they come from.
    """
    tracers = (f"{column.sql()} OPERATOR(pg_catalog.<>) {_TRACER + at}" for at, column in enumerate(columns))
    query = f"SELECT FROM {source.sql} s WHERE {' AND '.join(['true', *tracers])}"
    plan = plans.explain(source.session, query, source.values)
    aliases = plans.scanned_tables(source.session, plan)
    origins: dict[str, list[tuple[int, str]]] = {}
    for node in plans.nodes(plan):
        for traced in _TRACED.finditer(f"{node.get('Filter')} {node.get('Join Filter')}"):
            if not 0 <= (at := int(traced["tracer"]) - _TRACER) < len(columns):
                continue
            found: re.Match[str] | None = traced
            if node["Node Type"] == "Subquery Scan" and node["Alias"] == "s":
                # A limit or a window keeps it outside the source, whose own plan then lists the columns in order.
                steps = plans.nodes(node["Plans"][-1])
                outputs: list[str] = next((step["Output"] for step in steps if "Output" in step), [])
                found = _OUTPUT.fullmatch(f"({''.join(outputs[source.columns.index(columns[at]) :][:1])})")
            if not found:
                continue
            alias = unquote(found["alias"]) if found["alias"] else next(iter(aliases), "")
            if alias in aliases:
                origins.setdefault(columns[at].name, []).append((aliases[alias], unquote(found["name"])))
    return set(aliases.values()), origins


def _roles_by_table(session: Session, oids: Collection[int]) -> dict[int, dict[str, str]]:
    """For each table, the names of its keys (primary, foreign, serial) and of its labels."""
    by_table: dict[int, dict[str, str]] = {oid: {} for oid in oids}
    for row in session.query(_RELATED, Value("oid[]", list(oids))):
        labels = [name for name, mark in read_marks(session, row["oid"]).items() if mark.role == "clusters"]
        for oid in row["scanned"]:
            by_table[oid] |= dict.fromkeys(row["keys"], _KEY) | dict.fromkeys(labels, _LABEL)
    return by_table
