"""dbscan(), birch() and cf_tree() on three real servers give what one server gives, and move few features."""

import json
import re
import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import psycopg
import pytest

import servers
from queries import call, fill, labels, messages, refused
from shards import Tap, attach_shard, wrapped_step

ROWS = 9000
COLUMNS = "id int, x float8, y numeric, w real, day date"
BOUNDS = ["FOR VALUES FROM (MINVALUE) TO (-60)", "FOR VALUES FROM (-60) TO (60)", "DEFAULT"]
FETCHED = "the rows are fetched from the shards and clustered here"


@pytest.fixture(scope="module")
def running(programs):
    with ExitStack() as stack:
        yield [stack.enter_context(servers.running(programs)) for _ in BOUNDS]


@pytest.fixture(scope="module")
def shards(running, module_db):
    """Table t is sharded by x, and table whole has the same rows. Yields the taps."""
    rng = np.random.default_rng(0)
    centres = np.column_stack([rng.choice([-180, -60, 60, -120, 0, 100], 60), rng.uniform(-89, 89, 60)])
    points = centres[rng.integers(0, 60, ROWS)] * rng.choice([1, 1, 1, rng.random()], (ROWS, 1))
    points += rng.normal(size=(ROWS, 2)) * rng.choice([1, 6, 40], (ROWS, 1))
    points = np.column_stack([(points[:, 0] + 180) % 360 - 180, points[:, 1].clip(-90, 90)])
    rows = [
        (n, *points[n].tolist(), n % 4 / 2, f"2020-01-0{1 + n % 5}") for n in rng.permutation(ROWS).tolist()
    ]
    rows += [(-1, None, 0, 1, "2020-01-01"), (-2, "NaN", 0, 1, "2020-01-01"), (-3, 0, None, 1, "2020-01-01")]
    fill(module_db, "whole", COLUMNS, rows)
    module_db.execute(f"CREATE TABLE t ({COLUMNS}) PARTITION BY RANGE (x)")
    with ExitStack() as stack:
        taps = []
        for number, (shard, bounds) in enumerate(zip(running, BOUNDS, strict=True)):
            taps.append(stack.enter_context(closing(Tap(shard.port))))
            attach_shard(module_db, f"s{number}", shard, "t", COLUMNS, bounds, taps[-1].port)
        module_db.execute("INSERT INTO t SELECT * FROM whole")
        yield taps


@pytest.fixture(scope="module")
def hashed(running, shards, module_db):
    """Table h has five blobs and some bad rows, by hash on the three servers and at home. Table blobs has the same."""
    rng = np.random.default_rng(1)
    blob = rng.choice(5, ROWS, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    points = np.array([[90, 0], [0, 70], [-60, -60], [60, 60], [-80, 20]])[blob] + rng.normal(size=(ROWS, 2))
    rows = [(n, *points[n].tolist(), points[n].tolist(), n % 4 / 2) for n in rng.permutation(ROWS).tolist()]
    rows += [(-1, None, 0, None, 1), (-2, "NaN", 0, [0, None], 1), (-3, 90, 0.5, [0, 0], None)]
    columns = "id int, x float8, y float8, v float8[], w real"
    fill(module_db, "blobs", columns, rows)
    module_db.execute("ALTER TABLE blobs ADD p point, ADD r float4[], ADD c cube")
    module_db.execute("UPDATE blobs SET p = point(x, y), r = v, c = CASE WHEN id >= 0 THEN cube(v) END")
    columns += ", p point, r float4[], c cube"
    module_db.execute(f"CREATE TABLE h ({columns}) PARTITION BY HASH (id)")
    for number, shard in enumerate(running):
        attach_shard(
            module_db, f"s{number}", shard, "h", columns, f"FOR VALUES WITH (MODULUS 4, REMAINDER {number})"
        )
    module_db.execute("CREATE TABLE h_home PARTITION OF h FOR VALUES WITH (MODULUS 4, REMAINDER 3)")
    module_db.execute("INSERT INTO h SELECT * FROM blobs")
    return shards


def outcome(connection, source, *positional, function="dbscan", **named):
    with messages(connection) as received:
        query = f"SELECT * FROM {call(function, source, *positional, **named).as_string()} r ORDER BY r"
        return connection.execute(query).fetchall(), [text for _, text, _ in received]


def share_that_travels(connection, taps, table, action):
    """Of a table's values of x, the share that the shards send during an action, as text or as bytes."""
    for tap in taps:
        tap.received.clear()
    action()
    sent = b"".join(bytes(tap.received) for tap in taps).decode("latin1")
    values = [x for (x,) in connection.execute(f"SELECT x FROM {table} WHERE id >= 0 AND id % 15 = 0")]
    return np.mean([np.float64(x).tobytes().hex() in sent or repr(x) in sent for x in values])


def plans_with(connection, step, source, *positional, **named):
    connection.execute("LOAD 'auto_explain'")
    for setting in (
        "log_min_duration = 0",
        "log_level = notice",
        "log_nested_statements = on",
        "log_verbose = on",
    ):
        connection.execute(f"SET LOCAL auto_explain.{setting}")
    received = outcome(connection, source, *positional, **named)[1]
    return [text for text in received if "UNION ALL" in text and step in text]


@pytest.mark.parametrize("memory", ["2GB", "2MB"])
@pytest.mark.parametrize(
    ("features", "eps", "named"),
    [
        ("x, y", 0.7, {}),
        ("y, x", 1.0, {"metric": "chebyshev", "borders": False}),
        ("x, y", 70_000, {"metric": "geodesic"}),
        ("x, y", 1.5, {"min_points": 4, "weight_column": "w", "time_column": "day", "time_eps": "1 day"}),
    ],
)
def test_the_same_result_as_on_one_server(shards, sql, memory, features, eps, named):
    expected = outcome(sql, "whole", features, eps, **named)
    assert {row[2] for row in expected[0]} >= {"core", "noise", "skipped"}
    sql.execute(f"SET LOCAL pgclust.max_memory = '{memory}'")
    assert outcome(sql, "t", features, eps, **named) == expected


def test_only_the_features_of_the_halos_travel(shards, sql):
    assert 0 < share_that_travels(sql, shards, "whole", lambda: labels(sql, "t", "x, y", 0.1, 3)) < 0.05


def test_the_shards_work_at_the_same_time(shards, sql):
    plans = plans_with(sql, "tile_step", "t", "x, y", 0.7)
    assert [plan.count("Async Foreign Scan") for plan in plans] == [3, 3]


@pytest.mark.parametrize(
    ("change", "features", "named"),
    [
        ("SELECT 1", "y", {}),
        ("SELECT 1", "x, y", {"method": "scan"}),
        ("SELECT 1", "x, y", {"standardize": True}),
        ("ALTER SERVER s1 OPTIONS (DROP extensions)", "x, y", {}),
    ],
)
def test_other_layouts_are_read_as_usual(shards, sql, change, features, named):
    sql.execute(change)
    rows, received = outcome(sql, "t", features, 0.02, **named)
    assert rows == outcome(sql, "whole", features, 0.02, **named)[0]
    assert FETCHED in received


def test_grants_and_policies_of_the_table_hold(shards, sql):
    sql.execute("GRANT SELECT ON t_s0, t_s1, t_s2, whole TO ordinary; SET LOCAL ROLE ordinary")
    with refused(sql, "42501", "permission denied for table t"):
        labels(sql, "t", "x, y", 0.7)
    sql.execute("RESET ROLE; GRANT SELECT ON t TO ordinary")
    sql.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY even ON t USING (id % 2 = 0)")
    sql.execute("SET LOCAL ROLE ordinary")
    assert labels(sql, "t", "x, y", 0.7) == labels(sql, "SELECT * FROM whole WHERE id % 2 = 0", "x, y", 0.7)


@pytest.mark.parametrize(
    ("row", "named", "sqlstate", "message"),
    [
        ("5, -100, 0, 1", {}, "23505", "Several rows have id 5"),
        ("NULL, -100, 0, 1", {}, "22004", "holds a null"),
        ("-5, -100, 91, 1", {"metric": "haversine"}, "22003", "row with id -5"),
        ("-5, -100, 0, -1", {"weight_column": "w"}, "22023", "row with id -5"),
        ("-5, -100, 0, 1", {"missing": "error"}, "22004", "has a missing value"),
    ],
)
def test_bad_rows_on_a_shard(shards, sql, row, named, sqlstate, message):
    sql.execute(f"INSERT INTO t VALUES ({row})")
    with refused(sql, sqlstate, message):
        labels(sql, "t", "x, y", 0.7, 4, **named)


@pytest.mark.parametrize(
    ("features", "memory", "named"),
    [
        ("x, y", "2GB", {}),
        ("x, y", "1MB", {"max_entries": 200, "refine": 2}),
        ("v", "2GB", {"weight_column": "w", "max_entries": 100}),
        ("p", "2GB", {}),
        ("r", "2GB", {}),
        ("c", "2GB", {}),
        ("v", "1MB", {"metric": "cosine", "max_entries": 100}),
        ("x, y", "1MB", {"standardize": True, "weight_column": "w", "max_entries": 100}),
        ("x, y", "2GB", {"outliers": True, "options": '{"outlier_radii": 9}'}),
    ],
)
def test_birch_finds_the_clusters_of_one_server(hashed, sql, features, memory, named):
    def run(source):
        return [
            outcome(sql, source, features, 5, function=name, **named) for name in ("birch", "birch_centres")
        ]

    (rows, warnings), (centres, _) = run("blobs")
    sql.execute(f"SET LOCAL pgclust.max_memory = '{memory}'")
    (found_rows, found_warnings), (found_centres, _) = run("h")
    assert found_warnings == warnings != []
    assert [row[:4] for row in found_rows] == [row[:4] for row in rows]
    assert [row[4] for row in found_rows] == pytest.approx([row[4] for row in rows], abs=1e-9)
    for found, expected in zip(found_centres, centres, strict=True):
        assert [*found[1], *found[2:5]] == pytest.approx([*expected[1], *expected[2:5]])


def test_birch_moves_trees_and_labels_but_no_features(hashed, sql):
    def share(source):
        return share_that_travels(
            sql, hashed, "blobs", lambda: labels(sql, source, "x, y", 5, function="birch", max_entries=50)
        )

    assert share("h") < 0.01
    assert share("SELECT * FROM h") > 0.6
    # The trees, one refinement, the sums and the labels.
    plans = plans_with(sql, "birch_step", "h", "x, y", 5, function="birch")
    assert [plan.count("Async Foreign Scan") for plan in plans] == [3] * 4


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("SELECT 1", {"partition_by": "w"}),
        ("SELECT 1", {"missing": "mean"}),
        ("SELECT 1", {"id_column": "id, w", "missing": "mean"}),
        ("ALTER SERVER s1 OPTIONS (DROP extensions)", {}),
    ],
)
def test_birch_says_when_it_fetches_the_rows(hashed, sql, change, named):
    sql.execute(f"DELETE FROM h WHERE w IS NULL; DELETE FROM blobs WHERE w IS NULL; {change}")
    rows, received = outcome(sql, "h", "x, y", 5, function="birch", **named)
    assert rows == outcome(sql, "blobs", "x, y", 5, function="birch", **named)[0]
    assert FETCHED in received


@pytest.mark.parametrize(
    ("row", "features", "named", "sqlstate", "message"),
    [
        ("5, 1, 1", "x, y", {}, "23505", "Several rows have id 5"),
        ("NULL, 1, 1", "x, y", {}, "22004", "holds a null"),
        ("-5, 1, 1, NULL, -1", "x, y", {"weight_column": "w"}, "22023", "row with id -5"),
        ("-5, 1, 1", "x, y", {"missing": "error"}, "22004", 'column "x" has a missing value'),
        ("-5, 1, 1, '{1}'", "v", {}, "2202E", "row with id -5 has 1 elements"),
    ],
)
def test_birch_meets_bad_rows_on_a_shard(hashed, sql, row, features, named, sqlstate, message):
    sql.execute(f"INSERT INTO h_s0 VALUES ({row})")
    with refused(sql, sqlstate, message):
        labels(sql, "h", features, 5, function="birch", **named)


@pytest.mark.parametrize(
    ("step", "function", "source", "named"),
    [
        ("birch_step", "birch", "h", {"k": 3, "max_entries": 20, "weight_column": "w", "standardize": True}),
        ("tile_step", "dbscan", "t", {"eps": 0.7}),
    ],
)
def test_damaged_orders_rows_and_answers(running, hashed, sql, step, function, source, named):
    """One shard changes a byte in some of what it gets and sends. Any result will do, or any error but a bug's."""
    with running[0].connect() as shard:
        shard.execute("""
            CREATE SEQUENCE IF NOT EXISTS lots;
            CREATE OR REPLACE FUNCTION lot(size int) RETURNS int RETURN abs(hashint8(nextval('lots')) % size);
            CREATE OR REPLACE FUNCTION damaged(b bytea) RETURNS bytea RETURN CASE WHEN lot(12) > 0 THEN b ELSE
                set_byte(b, lot(least(length(b), 32 << lot(9))), 47 + 16 * lot(14)) END""")
    states = set()
    with wrapped_step(
        running[0], step, "damaged(pgclust.honest(damaged(m), c[:2] || damaged(c[3]) || c[4:]))"
    ):
        for _ in range(15):
            try:
                with sql.transaction():
                    sql.execute(f"SELECT count(*) FROM {call(function, source, 'x, y', **named).as_string()}")
                states.add("00000")
            except psycopg.Error as error:
                states.add(error.sqlstate or "08000")
    assert {"22P03", "00000"} <= states
    assert not [state for state in states if state.startswith(("XX", "08"))]


@pytest.mark.parametrize(
    ("table", "algorithm", "named", "model"),
    [
        ("h", "birch", {"k": 5, "max_entries": 50, "standardize": True}, "m"),
        ("t", "dbscan", {"eps": 0.1}, None),
    ],
)
def test_cluster_table_works_on_the_shards(hashed, sql, table, algorithm, named, model):
    def label(**where):
        sql.execute(
            f"SELECT {call('cluster_table', table, 'x, y', algorithm, json.dumps(named), **where).as_string()}"
        )

    whole = {"h": "blobs", "t": "whole"}[table]
    assert share_that_travels(sql, hashed, whole, lambda: label(output_table="o", model=model)) < 0.05
    stored = sql.execute("SELECT id, cluster FROM o ORDER BY id").fetchall()
    assert stored == [row[:2] for row in outcome(sql, whole, "x, y", function=algorithm, **named)[0]]
    if model:
        assert stored == [row[:2] for row in outcome(sql, model, whole, function="cluster_predict")[0]]
    with refused(sql, "42809", "has foreign partitions"):
        label()


def test_cf_tree_runs_on_the_shards(running, hashed, sql):
    columns = "region int, x float8, y float8"
    sql.execute(f"CREATE TABLE visits ({columns}) PARTITION BY LIST (region)")
    for number, shard in enumerate(running):
        attach_shard(sql, f"s{number}", shard, "visits", columns, f"FOR VALUES IN ({number})")
        sql.execute(f"ALTER SERVER s{number} OPTIONS (fdw_tuple_cost '0.2')")
    sql.execute("INSERT INTO visits SELECT n % 3, n, n FROM generate_series(1, 900) n")
    tree = """cf_tree(ARRAY[x, y], 1, '{"max_entries": 50}')"""
    partitions = " UNION ALL ".join(
        f"SELECT {tree} AS tree FROM h_{name}" for name in ("s0", "s1", "s2", "home")
    )
    by_key = f"SELECT {tree} AS tree FROM visits GROUP BY region"
    sql.execute("SET LOCAL enable_partitionwise_aggregate = on")
    for trees in (partitions, by_key):
        plan = "\n".join(
            line for (line,) in sql.execute(f"EXPLAIN VERBOSE SELECT cf_merge(tree) FROM ({trees}) s")
        )
        assert plan.count("Async Foreign Scan") == len(re.findall(r"Remote SQL: SELECT .*cf_tree", plan)) == 3

    def merge():
        merged = f"SELECT n FROM cf_describe((SELECT cf_merge(tree) FROM ({partitions}) s))"
        assert sql.execute(merged).fetchone() == (ROWS + 1,)

    assert share_that_travels(sql, hashed, "blobs", merge) < 0.01


@pytest.mark.parametrize(
    ("step", "stage", "statement"),
    [
        ("tile_step", '"cluster": true', "CREATE TABLE result AS SELECT * FROM dbscan('lost', 'x, y', 1, 2)"),
        ("birch_step", '"grow"', """SELECT cluster_fit('model', 'lost', 'x, y', 'birch', '{"k": 2}')"""),
        (
            "birch_step",
            '"label"',
            """SELECT cluster_table('lost', 'x, y', 'birch', '{"k": 2}', output_table => 'result', model => 'model')""",
        ),
    ],
)
def test_a_shard_that_stops_mid_run(db, programs, running, step, stage, statement):
    db.execute(f"CREATE TABLE lost ({COLUMNS}) PARTITION BY RANGE (x)")
    for number, (shard, bounds) in enumerate(zip(running, BOUNDS, strict=True)):
        attach_shard(db, f"s{number}", shard, "lost", COLUMNS, bounds)
    db.execute("INSERT INTO lost SELECT n, n, 0 FROM generate_series(-100, 100) n")

    def stop_once_it_waits():
        with running[1].connect() as watcher:
            while not watcher.execute("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'").fetchall():
                time.sleep(0.02)
        running[1].cluster.stop("immediate")
        running[1].cluster.start({"listen_addresses": "127.0.0.1", **servers.QUICK, **programs.settings})

    waiting = (
        f"CASE WHEN position('{stage}' IN m) > 0 THEN pg_sleep(60)::text::bytea ELSE pgclust.honest(m, c) END"
    )
    with wrapped_step(running[1], step, waiting):
        thread = threading.Thread(target=stop_once_it_waits, daemon=True)
        thread.start()
        with pytest.raises(psycopg.OperationalError) as lost:
            db.execute(statement)
        thread.join()
    assert lost.match(r'lost a shard of public.lost(.|\n)*"s1"')
    left = "SELECT to_regclass('result'), to_regclass('model'), (SELECT count(*) FROM pg_ls_tmpdir())"
    assert db.execute(left).fetchone() == (None, None, 0)


def test_a_shard_refuses_a_longitude_beyond_a_full_turn(shards, sql):
    sql.execute("INSERT INTO t VALUES (-9, -9999, 0, 1, '2020-01-01')")
    with refused(sql, "22003", "longitude -9999 is out of range in the row with id -9"):
        sql.execute("SELECT * FROM dbscan('t', 'x, y', 1000, metric => 'geodesic')")


def test_digits_that_a_float8_lacks_never_decide_on_the_shards(running, db):
    columns = "id int, x bigint"
    db.execute(f"CREATE TABLE stamps ({columns}) PARTITION BY RANGE (x)")
    attach_shard(db, "s0", running[0], "stamps", columns, "DEFAULT")
    db.execute("INSERT INTO stamps SELECT n, 1700000000000000000 + 20 * n FROM generate_series(1, 40) n")
    for function in ("dbscan", "birch"):
        with messages(db) as received, refused(db, "22003", "more digits than a float8 holds"):
            db.execute(f"SELECT * FROM {function}('stamps', 'x', 2)")
        assert received == []
