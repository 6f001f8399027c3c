"""A self-join's statement, the proof that it uses a GiST index, and its pairs."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgclust_engine.database.plans import Plan, explain, nodes
from pgclust_engine.database.session import Access, BatchSize, Cursor, Field, Select, Session, Value, text
from pgclust_engine.kernels.arrays import Floats, Ints
from pgclust_engine.neighbors.density import Pairs
from pgclust_engine.pipeline import sizes
from pgclust_engine.runtime.job import Job

PAIR_FIELDS = (Field("a", "p.a", "pg_catalog.int8"), Field("b", "p.b", "pg_catalog.int8"))


def read_pairs(cursor: Cursor, job: Job) -> Pairs:
    """Yield the handles of a cursor over `PAIR_FIELDS`, and close it."""
    with closing(cursor):
        for batch in cursor.batches(lambda: BatchSize(sizes.PAIR_ROWS)):
            job.check()
            yield batch["a"], batch["b"]


class Condition(NamedTuple):
    """What a pair of rows a and b must meet."""

    sql: str
    # Where the condition only finds rows at or to the right of a, which halves the search: SQL for a row's x.
    x: Callable[[str], str] | None = None


def near_on_the_right(point: Callable[[str], str], radius: str) -> Condition:
    """Make the condition for values of type point: b is in the box around the right half of a's circle."""
    low = f"{point('a')} OPERATOR(pg_catalog.-) pg_catalog.point(0::pg_catalog.float8, {radius})"
    high = f"{point('a')} OPERATOR(pg_catalog.+) pg_catalog.point({radius}, {radius})"
    inside = f"{point('b')} OPERATOR(pg_catalog.<@) pg_catalog.box({low}, {high})"
    return Condition(inside, lambda alias: f"({point(alias)})[0]")


@dataclass(frozen=True)
class JoinPlan:
    """A join of a table with itself, as a and b."""

    session: Session
    table: str
    # Whether the table is the caller's, rather than a temporary copy.
    is_source: bool
    # SQL for a row's handle, given its alias.
    handle: Callable[[str], str]
    condition: Condition
    values: Sequence[Value]
    # The outer rows in an order that keeps neighbours together, so that the pages they search stay in the cache.
    ordered: str | None = None

    @property
    def _access(self) -> Access:
        return Access.CALLER if self.is_source else Access.OWN_WRITE

    def _select(self) -> Select:
        a, b = self.handle("a"), self.handle("b")
        once = f"{a} OPERATOR(pg_catalog.<) {b}"
        if x := self.condition.x:
            once = f"({x('a')}, {a}) OPERATOR(pg_catalog.<) ({x('b')}, {b})"
        inner = f"SELECT {a} AS a, {b} AS b FROM {self.table} b WHERE {self.condition.sql} AND {once}"
        # OFFSET 0 keeps the loop over the index as it is written.
        rest = f"FROM {self.ordered or self.table} a, LATERAL ({inner} OFFSET 0) p"
        return Select(PAIR_FIELDS, rest, self.values, self._access)

    def uses_gist(self, job: Job) -> bool:
        """Tell whether every scan of the inner side searches a GiST index."""
        with self._index_scans():
            access = Access.CALLER_PLAN if self.is_source else Access.OWN_WRITE
            plan = explain(self.session, self._select().sql, self.values, access)
        all_scans = [node for node in nodes(plan) if "Relation Name" in node]
        scans = [scan for scan in all_scans if scan["Alias"].split("_")[0] == "b"]
        used = bool(scans) and all(map(self._searches_gist, scans))
        if used:
            job.host.debug(f"join plan {json.dumps(plan)}")
        return used

    def pairs(self, job: Job) -> Pairs:
        """Yield the handles of all pairs that meet the condition, each once."""
        with self._index_scans():
            cursor = self.session.open_cursor(self._select())
        yield from read_pairs(cursor, job)

    def measure(self, distance: str, a: Ints, b: Ints) -> Floats:
        """Compute `distance`, an expression over a and b, for each pair of handles."""
        distances = np.full(len(a), np.inf)
        if len(a) == 0:
            return distances
        pairs, values = self.session.arrays_as_table({"a": a, "b": b, "number": np.arange(len(a))})
        fields = [
            Field("number", "p.number", "pg_catalog.int8"),
            Field("distance", f"coalesce({distance}, 'Infinity')", "pg_catalog.float8"),
        ]
        rest = f"""FROM {pairs} p JOIN {self.table} a ON {self.handle("a")} OPERATOR(pg_catalog.=) p.a
                   JOIN {self.table} b ON {self.handle("b")} OPERATOR(pg_catalog.=) p.b"""
        with self.session.local_setting("enable_nestloop", "off"):
            batch = self.session.read_batch(Select(fields, rest, values, self._access))
        distances[batch["number"]] = batch["distance"]
        return distances

    @contextmanager
    def _index_scans(self) -> Iterator[None]:
        """A bitmap costs more to set up, for each outer row, than it saves."""
        setting = self.session.local_setting
        with setting("enable_seqscan", "off"), setting("enable_bitmapscan", "off"):
            yield

    def _searches_gist(self, scan: Plan) -> bool:
        searched = [node["Index Name"] for node in nodes(scan) if "Index Cond" in node]
        query = """
            SELECT FROM pg_class JOIN pg_am am ON am.oid = relam JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relname = ANY ($1) AND amname = 'gist' AND ($2 = 'pg_temp' OR nspname = $2)"""
        # The call's own snapshot does not see a temporary index.
        return bool(self.session.execute(query, Value("text[]", searched), text(scan["Schema"])).row_count)
