"""A self-join's statement, the proof that it uses a GiST index, and its pairs."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pgclust_engine.backend import codec as packed
from pgclust_engine.backend import spi
from pgclust_engine.database.plans import nodes
from pgclust_engine.database.reading.pages import Cursor, Field, Runner, select
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.density import Pairs
from pgclust_engine.runtime.job import Job

PAIR_FIELDS = (Field("a", "p.a", "pg_catalog.int8"), Field("b", "p.b", "pg_catalog.int8"))
_BATCH_PAIRS = 2**16


def read_pairs(cursor: Cursor, job: Job) -> Pairs:
    for batch in cursor.batches(lambda: _BATCH_PAIRS):
        job.check()
        yield packed.unpack(batch["a"], np.int64, 0), packed.unpack(batch["b"], np.int64, 0)


class Condition(NamedTuple):
    """What a pair of rows a and b must meet."""

    sql: str
    # Where the condition only finds rows at or to the right of a, which halves the search: SQL for a row's x.
    x: Callable[[str], str] | None = None


def near_on_the_right(point: Callable[[str], str], radius: str) -> Condition:
    """For values of type point."""
    inside = f"{point('b')} OPERATOR(pg_catalog.<@) pgclust.right_half({point('a')}, {radius})"
    return Condition(inside, lambda alias: f"({point(alias)})[0]")


@dataclass(frozen=True)
class JoinPlan:
    table: str
    # SQL for a row's handle, given the alias a or b.
    handle: Callable[[str], str]
    condition: Condition
    values: tuple[spi.Value, ...]
    run: Runner
    explain: Runner
    # The outer rows in an order that keeps neighbours together, so that the pages they search stay in the cache.
    ordered: str | None = None

    def _rest(self) -> str:
        # OFFSET 0 keeps the loop over the index as it is written.
        a, b = self.handle("a"), self.handle("b")
        once = f"{a} OPERATOR(pg_catalog.<) {b}"
        if x := self.condition.x:
            once = f"({x('a')}, {a}) OPERATOR(pg_catalog.<) ({x('b')}, {b})"
        inner = f"SELECT {a} AS a, {b} AS b FROM {self.table} b WHERE {self.condition.sql} AND {once}"
        return f"FROM {self.ordered or self.table} a, LATERAL ({inner} OFFSET 0) p"

    def uses_gist(self, job: Job) -> bool:
        """Whether every scan of the inner side searches a GiST index."""
        statement = f"EXPLAIN (FORMAT JSON, VERBOSE) {select(PAIR_FIELDS, self._rest())}"
        with _index_scans():
            plan = json.loads(self.explain(lambda: spi.scalar(statement, *self.values)))[0]["Plan"]
        scans = [
            node for node in nodes(plan) if "Relation Name" in node and node["Alias"].split("_")[0] == "b"
        ]
        # The call's own snapshot does not see a temporary index.
        used = bool(scans) and spi.volatile(lambda: all(_searches_gist(scan) for scan in scans))
        if used:
            job.host.debug(f"join plan {json.dumps(plan)}")
        return used

    def pairs(self, job: Job) -> Pairs:
        with _index_scans():
            cursor = Cursor(self.run, PAIR_FIELDS, self._rest(), self.values)
        with cursor:
            yield from read_pairs(cursor, job)

    def measure(self, distance: str, a: Ints, b: Ints) -> Floats:
        """`distance`, an expression over a and b, for each pair of handles."""
        if len(a) == 0:
            return np.empty(0)
        statement = f"""
            SELECT {packed.aggregate(f"{distance} ORDER BY p.place")}
            FROM ROWS FROM (pg_catalog.unnest(pgclust.bigints($1)), pg_catalog.unnest(pgclust.bigints($2)))
                WITH ORDINALITY p(a, b, place)
            JOIN {self.table} a ON {self.handle("a")} OPERATOR(pg_catalog.=) p.a
            JOIN {self.table} b ON {self.handle("b")} OPERATOR(pg_catalog.=) p.b"""
        handles = [spi.Value("pgclust.packed_bigints", packed.pack(side)) for side in (a, b)]
        with spi.local_setting("enable_nestloop", "off"):
            return packed.unpack(self.run(lambda: spi.scalar(statement, *handles)), np.float64, np.inf).copy()


@contextmanager
def _index_scans() -> Iterator[None]:
    """A bitmap costs more to set up, for each outer row, than it saves."""
    with spi.local_setting("enable_seqscan", "off"), spi.local_setting("enable_bitmapscan", "off"):
        yield


def _searches_gist(scan: dict[str, Any]) -> bool:
    searched = [node["Index Name"] for node in nodes(scan) if "Index Cond" in node]
    query = """
        SELECT true FROM pg_class JOIN pg_am am ON am.oid = relam JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relname = ANY ($1) AND amname = 'gist' AND ($2 = 'pg_temp' OR nspname = $2)"""
    return bool(spi.scalar(query, spi.Value("text[]", searched), spi.text(scan["Schema"])))
