"""The features "*": every numeric column that measures something, and so no key and no label."""

import re
from collections.abc import Collection, Mapping

from pgclust_engine.errors import InvalidParameter
from pgclust_engine.kernels.job import Job
from pgclust_engine.server import plans, spi
from pgclust_engine.server.catalog import INTEGER_TYPES, NUMBER_TYPES, Column, quoted_names
from pgclust_engine.server.labelling.marks import read_marks
from pgclust_engine.server.source import Source

_KEY, _LABEL = "a key", "a label"
_NAME = r'"(?:[^"]|"")+"|[^\W\d][\w$]*'
# How a plan shows a table's column: perhaps after its alias, and perhaps in a cast.
_REFERENCE = re.compile(rf"\(?(?:({_NAME})\.)?({_NAME})(?:\)::[\w ]+)?")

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
    """The columns that "*" stands for. `roles` says what the call does with others, by their names."""
    numeric = [column for column in source.columns if column.is_builtin(*NUMBER_TYPES)]
    reasons = {column.name: "not a number" for column in source.columns if column not in numeric}
    reasons |= _keys_and_labels(source, [column for column in numeric if column.name not in roles])
    reasons |= roles
    columns = [column for column in numeric if column.name not in reasons]
    left = ", ".join(f"{spi.quote(c.name)} ({reasons[c.name]})" for c in source.columns if c not in columns)
    if not columns:
        raise InvalidParameter(
            'features "*" matches no column', detail=f"It leaves out {left}.", hint="Name the features."
        )
    job.notice(f'features "*" takes {quoted_names(columns)}' + f", and leaves out {left}" * bool(left))
    return columns


def _keys_and_labels(source: Source, columns: list[Column]) -> dict[str, str]:
    """Which columns hold a key or a label of some table, by their names.

    The plan of a view or a query shows which table's column each is. Where it shows more than that, the name decides.
    """
    if source.relation is not None and source.relation.is_table:
        aliases, outputs = {"s": source.relation.oid}, [column.sql() for column in columns]
    else:
        listed = ", ".join(column.sql() for column in columns)
        # Unlike the last step of a UNION, a limit always lists its columns.
        plan = plans.explain(source, f"SELECT {listed} FROM {source.sql} s LIMIT 1")
        aliases, outputs = plans.scanned_tables(plan), plan.get("Output", [])
    by_table = _roles_by_table(set(aliases.values()))
    by_name = {name: role for roles in by_table.values() for name, role in roles.items()}
    found = {}
    for column, output in zip(columns, outputs, strict=False):
        roles, name = by_name, column.name
        if reference := _REFERENCE.fullmatch(output):
            if reference[1] is None and len(aliases) == 1:
                name = _unquoted(reference[2])
            elif reference[1] is not None and _unquoted(reference[1]) in aliases:
                roles, name = by_table[aliases[_unquoted(reference[1])]], _unquoted(reference[2])
        role = roles.get(name)
        # A key that the source gives a second time, under another name, is meant as a value.
        if role == _KEY and name != column.name and any(other.name == name for other in source.columns):
            role = None
        if column.name == "id":
            role = _KEY
        elif column.name == "cluster" and column.is_builtin(*INTEGER_TYPES):
            role = _LABEL
        if role is not None:
            found[column.name] = role
    return found


def _roles_by_table(oids: Collection[int]) -> dict[int, dict[str, str]]:
    """For each table, the names of its keys (primary, foreign, serial) and of its labels."""
    by_table: dict[int, dict[str, str]] = {oid: {} for oid in oids}
    for row in spi.execute(_RELATED, spi.Value("oid[]", list(oids))):
        labels = [name for name, mark in read_marks(row["oid"]).items() if mark.role == "clusters"]
        for oid in row["scanned"]:
            by_table[oid] |= dict.fromkeys(row["keys"], _KEY) | dict.fromkeys(labels, _LABEL)
    return by_table


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
