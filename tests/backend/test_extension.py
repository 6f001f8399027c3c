"""The extension as a citizen of the database: schemas, rights, snapshots, limits and cancelling."""

import threading
import time

import psycopg
import pytest

from installations import OUTSIDE_DEPENDENCIES
from queries import METHODS, counts, labels, messages, refused

CORE0, NOISE = (0, "core"), (None, "noise")
LINE = "CREATE TABLE t AS SELECT id, id AS x, point(id, 0) AS p, 'hidden' AS secret FROM generate_series(1, 6) id"


def test_every_function_has_a_comment_and_runs_as_its_caller(sql):
    functions = sql.execute("""
        SELECT p.oid::regprocedure::text, obj_description(p.oid, 'pg_proc'), prosecdef FROM pg_proc p
        JOIN pg_depend d ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e'
        JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'pgclust'""").fetchall()
    assert len(functions) > 10
    assert [name for name, comment, definer in functions if not comment or definer] == []


@pytest.mark.parametrize("schema", ['"Odd name"', "pgclust"])
def test_any_schema_and_a_clean_drop(db, schema):
    db.execute("DROP EXTENSION pgclust; DROP EXTENSION cube")
    assert db.execute("SELECT to_regnamespace('pgclust'), to_regproc('dbscan')").fetchone() == (None, None)
    db.execute(f"CREATE SCHEMA {schema}; CREATE EXTENSION pgclust SCHEMA {schema} CASCADE; {LINE}")
    source = "SELECT id, x, 0 AS y, 0 AS z FROM t"
    assert labels(db, source, "x, y, z", 1, 2, method="gist", function=f"{schema}.dbscan") == [CORE0] * 6


def test_an_install_binds_to_nothing_of_another_roles_and_lives_beside_namesakes(db, role_db):
    db.execute("DROP EXTENSION pgclust")
    role_db.execute("""
        CREATE FUNCTION unnest(bigint[]) RETURNS SETOF bigint LANGUAGE sql AS 'SELECT 666::bigint';
        CREATE FUNCTION unnest(float8[]) RETURNS SETOF float8 LANGUAGE sql AS 'SELECT 666::float8';
        CREATE FUNCTION low_bits(bigint, integer) RETURNS bigint RETURN 0;
        CREATE OPERATOR & (FUNCTION = low_bits, LEFTARG = bigint, RIGHTARG = integer);
        CREATE FUNCTION format(text, text) RETURNS text RETURN '';
        CREATE FUNCTION kmeans(float8[], integer) RETURNS integer RETURN 1;
        CREATE FUNCTION cf_merge(integer) RETURNS integer RETURN 1""")
    db.execute(f"CREATE EXTENSION pgclust; {LINE}")
    assert db.execute(OUTSIDE_DEPENDENCIES).fetchall() == []
    assert labels(db, "t", "x", 1, 2) == [CORE0] * 6
    misplaced = """SELECT identity FROM pg_depend, pg_identify_object(classid, objid, 0)
                   WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pgclust') AND deptype = 'e'
                     AND schema NOT IN ('public', 'pgclust')"""
    assert db.execute(misplaced).fetchall() == []


def test_grants_and_row_level_security(db, role_db):
    db.execute(f"{LINE}; CREATE INDEX ON t USING gist (p)")
    with refused(role_db, "42501", "permission denied for table t"):
        labels(role_db, "t", "x", 1, 2)
    db.execute("GRANT SELECT (id, p) ON t TO ordinary")
    with refused(role_db, "42501", "permission denied for table t"):
        labels(role_db, "t", "p", 1, 2, partition_by="secret")
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY shown ON t USING (id NOT IN (3, 5))")
    for grant in ("SELECT 1", "GRANT SELECT ON t TO ordinary"):
        db.execute(grant)
        for method in METHODS:
            assert labels(role_db, "t", "p", 1, 2, method=method) == [CORE0, CORE0, NOISE, NOISE]


def test_a_read_only_transaction(sql):
    sql.execute(f"{LINE}; SET LOCAL transaction_read_only = on")
    for method in ("auto", "scan", "grid", "kdtree"):
        assert (
            labels(sql, "SELECT * FROM t WHERE id > $1", "x", 1, 2, method=method, params=["1"])
            == [CORE0] * 5
        )
    with refused(sql, "25006", "needs a temporary index"):
        labels(sql, "t", "x", 1, 2, method="gist")


@pytest.mark.parametrize("volatility", ["VOLATILE", "IMMUTABLE"])
def test_a_function_in_the_source_cannot_write(sql, volatility):
    sql.execute(f"""
        {LINE}; CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t RETURNING 1';
        CREATE FUNCTION masked() RETURNS int LANGUAGE plpgsql {volatility} AS 'BEGIN RETURN wipe(); END';
        CREATE VIEW v AS SELECT id, x + masked() AS x FROM t""")
    for source in ("v", "SELECT 1 AS id, masked() AS x"):
        with refused(sql, "25006", "read-only transaction"):
            labels(sql, source, "x", 1, 2)
    assert sql.execute("INSERT INTO t SELECT * FROM t").rowcount == 6


def test_a_call_leaves_the_session_as_it_was(sql):
    sql.execute(f"{LINE}; SET LOCAL search_path = pg_temp, public; SET LOCAL application_name = mine")
    state = "SELECT array_agg(setting ORDER BY name), (SELECT count(*) FROM pg_cursors) FROM pg_settings"
    labels(sql, "t", "x", 1, 2)
    before = sql.execute(state).fetchone()
    labels(sql, "SELECT * FROM t", "x", 1, 2, method="gist")
    assert sql.execute(state).fetchone() == before
    assert sql.execute("CREATE TABLE kept AS SELECT * FROM dbscan('t', 'x', 1, 2)").rowcount == 6


def test_a_source_may_call_dbscan_itself(sql):
    sql.execute(LINE)
    source = "SELECT id, cluster AS x FROM dbscan('t', 'x', 0.5, 1) WHERE id <> 3"
    assert labels(sql, source, "x", 1, 3) == [NOISE, NOISE, (0, "border"), CORE0, (0, "border")]


def test_ids_features_and_pairs_come_from_one_snapshot(db, dsn):
    db.execute(
        f"{LINE}; CREATE INDEX ON t USING gist (p); CREATE TABLE pairs AS SELECT id AS a, id + 1 AS b FROM t"
    )
    # The source waits for a lock, so the tables change after the call began and before it reads the pairs.
    source = "SELECT id FROM t WHERE pg_advisory_lock_shared(1)::text = ''"
    results = []
    with psycopg.connect(dsn, autocommit=True) as other:
        other.execute("SELECT pg_advisory_lock(1)")
        thread = threading.Thread(
            target=lambda: results.append(labels(db, source, "pairs", 2, function="dbscan_join"))
        )
        thread.start()
        while not other.execute(
            "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        ).fetchall():
            time.sleep(0.01)
        other.execute("DELETE FROM pairs; DELETE FROM t")
    thread.join()
    assert results == [[CORE0] * 6]


@pytest.mark.parametrize("method", METHODS)
def test_a_call_past_the_memory_limit_is_refused_with_the_need(sql, method):
    sql.execute(
        "CREATE TABLE t AS SELECT id, array_fill(id, ARRAY[12]) AS v FROM generate_series(1, 20000) id"
    )
    for limit, shown in (("1MB", "1024 kB"), ("2500 KB", "2500 kB")):
        sql.execute(f"SET LOCAL pgclust.max_memory = '{limit}'")
        with refused(sql, "53200", rf"needs at least \d+ kB of memory, but pgclust.max_memory is {shown}"):
            labels(sql, "t", "v", 1, method=method)


@pytest.mark.parametrize(
    "setting", ["max_memory = 'lots'", "max_memory = 100", "max_memory = '0MB'", "threads = 0"]
)
def test_a_bad_setting_is_named(sql, setting):
    sql.execute(f"{LINE}; SET LOCAL pgclust.{setting}")
    with refused(sql, "22023", f'invalid value for parameter "pgclust.{setting.split()[0]}"'):
        labels(sql, "t", "x", 1)


def test_debug1_shows_the_method_and_each_phase(sql):
    sql.execute(LINE)
    with messages(sql, "debug1") as received:
        labels(sql, "t", "x", 1, method="grid")
    lines = [text.split(" took ")[0] for _, text, _ in received]
    assert {"pgclust: method grid", "pgclust: reading", "pgclust: counting neighbours"} <= set(lines)


def test_forged_array_bytes_are_refused(sql):
    good = sql.execute("SELECT pgclust.bytes(ARRAY[1, 2]::bigint[])").fetchone()[0]
    assert sql.execute("SELECT pgclust.bigints(%s)", [good]).fetchone() == ([1, 2],)
    forged = [good[:place] + bytes([good[place] ^ 64]) + good[place + 1 :] for place in range(20)]
    for value in [*forged, b"", good[:20], good[:-8], good + b"x"]:
        with refused(sql, "23514", "violates check constraint"):
            sql.execute("SELECT pgclust.bigints(%s)", [value])


@pytest.fixture(scope="module")
def slow_table(module_db):
    """No method ends on it in less than several seconds."""
    module_db.execute("""
        CREATE UNLOGGED TABLE slow AS
        SELECT id, ARRAY(SELECT random() + 0 * id FROM generate_series(1, 24))::real[] AS v
        FROM generate_series(1, 100000) id""")
    return module_db


@pytest.mark.parametrize(
    ("source", "named", "phase"),
    [
        ("SELECT id, v, pg_sleep(0.0005) FROM slow", {}, "reading"),
        ("slow", {"method": "scan", "metric": "manhattan"}, "counting"),
        ("slow", {"method": "scan", "metric": "cosine", "min_points": 10**6}, "counting"),
        ("slow", {"method": "kdtree"}, "counting"),
        ("slow", {"method": "grid", "min_points": 1}, "joining"),
        ("slow", {"method": "gist"}, "indexing|counting"),
    ],
)
def test_a_cancel_takes_effect_at_once_and_the_session_goes_on(slow_table, server, source, named, phase):
    connection, cancelled = slow_table, []
    # The first call loads the kernels.
    counts(connection, "SELECT * FROM slow LIMIT 50", "v", 0.8, **named)

    def cancel_in_phase():
        with server.connect() as watcher:
            query = (
                "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = %s AND application_name ~ %s"
            )
            deadline = time.monotonic() + 60
            while not cancelled and time.monotonic() < deadline:
                if watcher.execute(
                    query, [connection.info.backend_pid, f"^pgclust dbscan: ({phase})"]
                ).fetchall():
                    cancelled.append(time.monotonic())
                time.sleep(0.02)

    thread = threading.Thread(target=cancel_in_phase)
    thread.start()
    with refused(connection, "57014", "canceling statement due to user request"):
        counts(connection, source, "v", 0.8, **named)
    ended = time.monotonic()
    thread.join()
    # Far above the half second that is promised, so that a busy machine does not fail the test.
    assert ended - cancelled[0] < 2
    assert counts(connection, "SELECT 1 AS id, 1 AS x", "x", 1, 1) == (1, 1, 0)
    assert connection.execute("SELECT FROM pg_class WHERE relname LIKE 'pgclust_copy%'").fetchall() == []


def test_a_cancel_that_arrives_while_a_notice_is_sent_is_a_cancel(db, server):
    columns = ", ".join(f"1 AS {'long_name_' * 5}{number}" for number in range(500))
    db.execute(f"CREATE TABLE t AS SELECT 1 AS id, {columns}")
    # Each call lists the features in a NOTICE. Nobody reads them, so the backend comes to wait in one.
    db.pgconn.send_query(b"SELECT count(*) FROM generate_series(1, 999) n, kmeans('t', '*', 1, seed => n)")
    cancel = (
        "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = %s AND wait_event = 'ClientWrite'"
    )
    with server.connect() as watcher:
        while not watcher.execute(cancel, [db.info.backend_pid]).fetchall():
            time.sleep(0.02)
    db.pgconn.nonblocking = 0
    results = list(iter(db.pgconn.get_result, None))
    assert results[-1].error_field(psycopg.pq.DiagnosticField.SQLSTATE) == b"57014"


def test_statement_timeout(slow_table):
    with refused(slow_table, "57014", "statement timeout"):
        slow_table.execute("SET LOCAL statement_timeout = '700ms'")
        counts(slow_table, "slow", "v", 0.8, method="kdtree")
