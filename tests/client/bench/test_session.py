"""Scratch tables, timing and the user's table, on a real server."""

import numpy as np
import psycopg
import pytest

from pgclust.bench import Bench, agree, peers, runner
from pgclust.bench.database.user_table import read_sample
from pgclust.bench.datasets import Datasets, blobs, from_arrays
from pgclust.bench.declaration import Case
from pgclust.bench.errors import BenchError


@pytest.fixture
def bench(dsn):
    with Bench(dsn, Datasets()) as session:
        yield session


def schemas(db):
    return [
        name for (name,) in db.execute("SELECT nspname FROM pg_namespace WHERE nspname ~ '^pgclust_bench'")
    ]


@pytest.mark.parametrize(
    ("layout", "coordinates", "dtype"),
    [
        ("columns", "ARRAY[x, y]", np.float64),
        ("point", "ARRAY[p[0], p[1]]", np.float64),
        ("array", "a", np.float64),
        pytest.param("geometry", "ARRAY[ST_X(geom), ST_Y(geom)]", np.float64, marks=pytest.mark.postgis),
        pytest.param("vector", "v::real[]::float8[]", np.float32, marks=pytest.mark.pgvector),
    ],
)
def test_every_layout_holds_the_data_and_can_be_sampled(bench, layout, coordinates, dtype):
    made = blobs(50)
    data = from_arrays("few", made.points, made.labels, extra={"code": np.array([b"NA", b"DE"] * 25)})
    table = bench.table(data, layout, labels=True)
    rows = bench.connection.execute(f"SELECT {coordinates}, label, code FROM {table} ORDER BY id").fetchall()
    expected = data.points.astype(dtype).tolist()
    assert rows == list(zip(expected, data.labels, ["NA", "DE"] * 25, strict=True))
    assert sorted(read_sample(bench.connection, table.name, table.features, None).tolist()) == sorted(
        expected
    )


def test_the_scratch_schema_goes_even_after_an_interrupt(dsn, db):
    def interrupted():
        with Bench(dsn, Datasets()) as bench:
            bench.table(blobs(10))
            assert len(schemas(db)) == 1
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert schemas(db) == []


def test_kept_tables_are_reused_unless_a_crash_emptied_them(dsn, db):
    def load():
        with Bench(dsn, Datasets(), keep=True) as bench:
            table = bench.table(blobs(10))
        return table, db.execute(f"SELECT min(tableoid), count(*) FROM {table}").fetchone()

    table, first = load()
    assert load()[1] == first
    db.execute(f"TRUNCATE {table}")
    assert load()[1][1] == 10


def test_a_schema_of_the_users_is_left_alone(dsn, db):
    db.execute("CREATE SCHEMA pgclust_bench; CREATE TABLE pgclust_bench.mine AS SELECT 1")
    with pytest.raises(BenchError, match="not made by"), Bench(dsn, Datasets(), keep=True):
        pass
    assert db.execute("TABLE pgclust_bench.mine").fetchall() == [(1,)]


def test_a_statement_is_prepared_repeated_and_watched(bench):
    runs = bench.scratch.name("runs")
    timing = bench.sql(
        "large",
        f"SELECT count(*), current_setting('work_mem') FROM {runs}",
        warm_up=f"CREATE TABLE {runs} ()",
        before=f"INSERT INTO {runs} DEFAULT VALUES",
        settings={"work_mem": "7MB"},
    )
    assert timing.value == (len(timing.runs), "7MB")
    assert timing.first_call is not None
    hold = "DO 'import time; held = b\"x\" * 2**27; time.sleep(0.3)' LANGUAGE plpython3u"
    assert bench.sql("hold", hold, once=True).peak_bytes > 2**27 > timing.peak_bytes


@pytest.mark.parametrize("layout", ["point", pytest.param("geometry", marks=pytest.mark.postgis)])
def test_the_baseline_join_uses_the_index_and_counts_the_pairs(bench, layout):
    data = blobs(1000)
    table = bench.table(data, layout, index=True)
    plan = bench.connection.execute(f"EXPLAIN {peers.self_join_query(table, 900)}").fetchall()
    assert "Index Cond" in str(plan)
    pairs = np.count_nonzero(np.linalg.norm(data.points[:, None] - data.points, axis=2) <= 900)
    assert peers.self_join(bench, table, 900).value == (pairs,)


def test_a_failing_case_keeps_its_rows_and_says_why(bench):
    def body(bench):
        yield agree("first", True)
        bench.sql("broken", "SELECT 1 / 0")

    outcome = runner.run(bench, Case("suite", "name", "title", body))
    assert [(row.what, row.verdict) for row in outcome.rows] == [
        ("first", "agree"),
        ("division by zero", "FAILED"),
    ]
    assert outcome.failed


def test_the_users_table_is_named_as_in_sql(db):
    db.execute("""
        CREATE TABLE "My %s" (n serial PRIMARY KEY, x numeric, "Y, z" integer, name text, a real[], c cube);
        INSERT INTO "My %s" VALUES (1, 1.5, 2, 'a', '{1}', '(1, 2)'), (2, NULL, 3, 'b', '{1, 2}', NULL)
    """)
    for features in (' X , "Y, z"', "*"):
        assert read_sample(db, '"My %s"', features, None).tolist() == [[1.5, 2]]
    assert read_sample(db, '"My %s"', "c", 5).tolist() == [[1, 2]]
    for features, cause in [("name", "must be numeric"), ("w", "does not exist"), ("a", "1 to 2 dimensions")]:
        with pytest.raises(BenchError, match=cause):
            read_sample(db, '"My %s"', features, None)
    with pytest.raises(psycopg.errors.InvalidName):
        read_sample(db, "t; DROP TABLE t", "x", None)
