"""DBSCAN over any neighbourhood: Sander et al.'s generalized DBSCAN (1998), with the pairs given by a query."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pgclust_engine.common.dbscan import as_clustering, min_points_for, parse_min_points
from pgclust_engine.common.signature import LABELS, Signature, common_arguments
from pgclust_engine.database.call import Call
from pgclust_engine.database.catalog import NUMBER_TYPES, STRING_TYPES, Column
from pgclust_engine.database.joins.handles import UNKNOWN_ROW, Handles
from pgclust_engine.database.joins.join_plan import PAIR_FIELDS, read_pairs
from pgclust_engine.database.params import bound_params
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.reading.plan import plan_reading
from pgclust_engine.database.session import Select
from pgclust_engine.database.source import Source, open_source
from pgclust_engine.neighbors.density import DensityRules, Pairs, weight_units
from pgclust_engine.neighbors.pair_stream import stream_density
from pgclust_engine.pipeline.fit import number_clusters
from pgclust_engine.pipeline.partitions import Wanted, as_part
from pgclust_engine.pipeline.results import Result
from pgclust_engine.pipeline.schema import listed_names
from pgclust_engine.runtime.errors import WrongType
from pgclust_engine.tasks.in_memory import load
from pgclust_engine.tasks.task import Task


def dbscan_join(call: Call) -> Iterable[Result]:
    """Cluster the source's rows, of which two are neighbours if the query `pairs` lists them."""
    arguments, session, job = call.arguments, call.session, call.job
    min_points, borders = parse_min_points(arguments) or min_points_for(0), arguments.boolean("borders")
    arguments.options.reject_unknown()
    source_text, pairs_text = arguments.text("source"), arguments.text("pairs")
    params = bound_params(arguments, source_text, pairs_text)
    plan = plan_reading(call, open_source(session, source_text, params), with_features=False)
    pair_source = open_source(session, pairs_text, params, "pairs")
    sides = _sides(pair_source, plan.key)
    _, prepared = load(plan)
    data = prepared.data
    if len(data) == 0:
        return number_clusters(prepared, [], job).results

    handles = Handles(session, prepared.all_ids, prepared.rows.keys, prepared.positions, job)
    select = Select(PAIR_FIELDS, _distinct(pair_source, sides, handles), pair_source.values)
    partition, unknown = prepared.rows.partitions, 0

    def pairs() -> Pairs:
        nonlocal unknown
        unknown = 0
        for a, b in read_pairs(session.open_cursor(select), job):
            a, b = handles.rows(a), handles.rows(b)
            unknown += int(np.count_nonzero((a == UNKNOWN_ROW) | (b == UNKNOWN_ROW)))
            kept = (a >= 0) & (b >= 0)
            kept[kept] = partition[a[kept]] == partition[b[kept]]
            yield a[kept], b[kept]

    rules = DensityRules(weight_units(data.weights, min_points), borders)
    # Without distances every core row is as near as any other, so the smallest id wins a border row.
    density = stream_density(len(data), rules, pairs, lambda a, _: np.zeros(len(a)), job)
    if unknown:
        job.warn(f"ignored {unknown} pair{'s' * (unknown > 1)} with an id that is not in the source")
    return number_clusters(prepared, [as_part(as_clustering(density), Wanted(), job)], job).results


def _sides(pairs: Source, key: Key) -> tuple[Key, Key]:
    """The two ids of a pair, under the names that `_distinct` gives the columns."""
    width = len(key.columns)
    if len(pairs.columns) != 2 * width:
        raise WrongType(
            f"pairs must have {2 * width} columns, not {len(pairs.columns)}",
            hint=f"Select {listed_names(key.names)} of one row, then of the other.",
        )
    renamed = [replace(column, name=f"c{at}") for at, column in enumerate(pairs.columns)]
    for at, column in enumerate(renamed):
        wanted = key.columns[at % width]
        if _family(column) != _family(wanted):
            raise WrongType(
                f"column {at + 1} of pairs is of type {key.session.type_name(column.declared)}, "
                f'but id column "{wanted.name}" is of type {key.session.type_name(wanted.declared)}'
            )
    return Key(key.session, renamed[:width]), Key(key.session, renamed[width:])


def _family(column: Column) -> tuple[str, bool]:
    """Types of one family write an id the same way."""
    if column.is_builtin(*NUMBER_TYPES, "oid"):
        return "number", False
    return "text" if column.is_builtin(*STRING_TYPES, "name") else column.type, column.is_array


def _distinct(pairs: Source, sides: tuple[Key, Key], handles: Handles) -> str:
    """Each pair once. PostgreSQL spills to disk as needed, so repeats cost the engine no memory."""
    names = ", ".join(column.name for side in sides for column in side.columns)
    a, b = (handles.sql(side, "s") for side in sides)
    return f"""
        FROM (SELECT DISTINCT LEAST(a, b) AS a, GREATEST(a, b) AS b
              FROM (SELECT {a} AS a, {b} AS b FROM {pairs.sql} s({names}) OFFSET 0) given
              WHERE a OPERATOR(pg_catalog.<>) b) p"""


_FUNCTION = Signature(
    "dbscan_join",
    "DBSCAN where a query of id pairs says which rows are neighbours",
    "source text, pairs text, min_points integer = NULL, borders boolean = true, "
    f"{common_arguments(metric=False, standardize=False)}",
    LABELS,
)
TASK = Task([_FUNCTION], labels=dbscan_join)
