"""DBSCAN over any neighbourhood: Sander et al.'s generalized DBSCAN (1998), with the pairs given by a query."""

from dataclasses import replace

import numpy as np

from pgclust_engine.backend.host import Call
from pgclust_engine.backend.output import Result
from pgclust_engine.common.dbscan import as_clustering, min_points_for, parse_min_points
from pgclust_engine.database.catalog import Column, type_name
from pgclust_engine.database.joins.handles import Handles
from pgclust_engine.database.joins.join_plan import PAIR_FIELDS, read_pairs
from pgclust_engine.database.reading.keys import Key
from pgclust_engine.database.reading.pages import Cursor
from pgclust_engine.database.reading.reader import Reader
from pgclust_engine.database.source import Source, bound_params, open_source
from pgclust_engine.neighbors.density import Pairs, weight_units
from pgclust_engine.neighbors.pair_stream import stream_density
from pgclust_engine.pipeline.fit import Fit
from pgclust_engine.pipeline.partitions import Part
from pgclust_engine.pipeline.preparation import load
from pgclust_engine.runtime.errors import WrongType


def labels(call: Call) -> Result:
    arguments, job = call.arguments, call.job
    min_points, borders = parse_min_points(arguments) or min_points_for(0), arguments.boolean("borders")
    arguments.options.reject_unknown()
    source_text, pairs_text = arguments.text("source"), arguments.text("pairs")
    params = bound_params(arguments, source_text, pairs_text)
    reader = Reader(call, with_features=False, source=open_source(call.caller, source_text, params))
    pair_source = open_source(call.caller, pairs_text, params, "pairs")
    sides = _sides(pair_source, reader.key)
    given = load(reader)
    if len(given.data) == 0:
        return Fit(given, []).result()

    handles = Handles(given.identities, given.positions, job)
    partition = np.repeat(np.arange(len(given.data.bounds) - 1), np.diff(given.data.bounds))
    unknown = 0

    def pairs() -> Pairs:
        nonlocal unknown
        unknown = 0
        with Cursor(
            call.caller.read, PAIR_FIELDS, _distinct(pair_source, sides, handles), pair_source.values
        ) as cursor:
            for a, b in read_pairs(cursor, job):
                a, b = handles.rows(a), handles.rows(b)
                unknown += int(np.count_nonzero((a == -2) | (b == -2)))
                known = (a >= 0) & (b >= 0)
                a, b = a[known], b[known]
                yield a[partition[a] == partition[b]], b[partition[a] == partition[b]]

    mass = weight_units(given.data.weights, min_points)
    # Without distances every core row is as near as any other, so the smallest id wins a border row.
    density = stream_density(len(given.data), mass, borders, pairs, lambda a, _: np.zeros(len(a)), job)
    if unknown:
        job.warn(f"ignored {unknown} pair{'s' * (unknown > 1)} with an id that is not in the source")
    return Fit(given, [Part(0, as_clustering(density), 0, 0, len(given.data))]).result()


def _sides(pairs: Source, key: Key) -> tuple[Key, Key]:
    """The two ids of a pair, under the names that `_distinct` gives the columns."""
    width = len(key.columns)
    if len(pairs.columns) != 2 * width:
        raise WrongType(
            f"pairs must have {2 * width} columns, not {len(pairs.columns)}",
            hint=f"Select {key.label} of one row, then of the other.",
        )
    renamed = [replace(column, name=f"c{place}") for place, column in enumerate(pairs.columns)]
    for place, column in enumerate(renamed):
        wanted = key.columns[place % width]
        if _family(column) != _family(wanted):
            raise WrongType(
                f'column {place + 1} of pairs is of type {type_name(column)}, but id column "{wanted.name}" is of '
                f"type {type_name(wanted)}"
            )
    return Key(renamed[:width]), Key(renamed[width:])


def _family(column: Column) -> tuple[str, bool]:
    """Types of one family write an id the same way."""
    if Key([column]).is_number:
        return "number", False
    return "text" if column.is_builtin("text", "varchar", "bpchar", "name") else column.type, column.is_array


def _distinct(pairs: Source, sides: tuple[Key, Key], handles: Handles) -> str:
    """Each pair once. PostgreSQL spills to disk as needed, so repeats cost the engine no memory."""
    names = ", ".join(column.name for side in sides for column in side.columns)
    a, b = (handles.sql(side, "s") for side in sides)
    return f"""
        FROM (SELECT DISTINCT LEAST(a, b) AS a, GREATEST(a, b) AS b
              FROM (SELECT {a} AS a, {b} AS b FROM {pairs.sql} s({names}) OFFSET 0) given
              WHERE a OPERATOR(pg_catalog.<>) b) p"""
