"""What the tests of cluster_table share: a small table, and ways to label it and to read the labels."""

import time
from contextlib import contextmanager

import pytest
from psycopg.types.json import Jsonb

OPTIONS = {"eps": 1, "min_points": 2}
# Clusters of 5, 4 and 3 rows, noise, and a row without a feature.
POINTS = """
    CREATE TABLE t (id integer PRIMARY KEY, x float8, note text);
    INSERT INTO t SELECT v, v FROM unnest('{0,1,2,3,4,10,11,12,13,20,21,22,50}'::integer[]) v;
    INSERT INTO t VALUES (99, NULL)"""
FIRST = {0: [0, 1, 2, 3, 4], 1: [10, 11, 12, 13], 2: [20, 21, 22], None: [50, 99]}

both_ways = pytest.mark.parametrize("output", [None, "o"], ids=["in place", "output table"])


def label(db, source="t", features="x", options=None, **named):
    """rows, clusters, noise, skipped, changed"""
    more = "".join(f", {name} => %s" for name in named)
    values = [source, features, Jsonb(OPTIONS | (options or {})), *named.values()]
    (row,) = db.execute(f"SELECT * FROM cluster_table(%s, %s, 'dbscan', %s{more})", values).fetchall()
    assert row[5] > 0
    return row[:5]


def clusters(db, table=None, column="cluster"):
    return dict(
        db.execute(f"SELECT {column}, array_agg(id ORDER BY id) FROM {table or 't'} GROUP BY 1").fetchall()
    )


def add(db, *values):
    db.execute("INSERT INTO t (id, x) SELECT v, v FROM unnest(%s::integer[]) v", [list(values)])


def columns(db, table="t"):
    return [column.name for column in db.execute(f"SELECT * FROM {table} LIMIT 0").description]


@contextmanager
def refused(db, error, match):
    with pytest.raises(error, match=match), db.transaction():
        yield


class Sessions:
    """`main` runs in the test's thread; `start` runs work on another connection until it waits for a lock."""

    def __init__(self, main, others, pool):
        self.main, self.others, self._pool = main, others, pool

    def start(self, work, number=0):
        connection = self.others[number]
        future = self._pool.submit(work, connection)
        blocked = "SELECT cardinality(pg_blocking_pids(%s)) > 0"
        while not self.main.execute(blocked, [connection.info.backend_pid]).fetchone()[0]:
            assert not future.done(), future.result()
            time.sleep(0.01)
        return future
