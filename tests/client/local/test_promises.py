"""What a call in the client promises, as an ordinary role in a database without the extension."""

import itertools
import json
import os
import subprocess
import sys
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import numpy as np
import psutil
import psycopg
import pytest
from psycopg import errors
from psycopg.rows import dict_row
from psycopg.types.numeric import FloatLoader

import installations
import pgclust
from labelling import FIRST, POINTS, Sessions, clusters, columns
from pgclust.local.link import Link
from pgclust.report import examine
from queries import interrupted_after

DBSCAN = {"eps": 1, "min_points": 2}
PAUSE = "(SELECT pg_advisory_xact_lock_shared(1)::text) = ''"
# What a call could leave behind, in the session or in the catalog.
LEFT = """
    SELECT ARRAY(SELECT name FROM pg_prepared_statements WHERE from_sql),
           ARRAY(SELECT name FROM pg_cursors WHERE name <> ''),
           ARRAY(SELECT name || setting FROM pg_settings WHERE name !~ '^plpgsql'), (SELECT count(*) FROM pg_proc),
           ARRAY(SELECT relname FROM pg_class WHERE relpersistence = 't')"""
COMMITTED = """SELECT ARRAY(SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY 1),
                      ARRAY(SELECT t::text FROM t ORDER BY id)"""


@pytest.fixture
def t(client):
    client.connection.execute(POINTS)
    return client.connection


@pytest.fixture
def sessions(db, t):
    with ThreadPoolExecutor() as pool:
        yield Sessions(db, [t], pool)


def everything(client):
    """One call of each kind."""
    client.dbscan(
        query="SELECT id::text, x FROM t WHERE x < $1", params=[40], features="x", method="gist", **DBSCAN
    )
    client.fit("m", "t", "x", replace=True, **DBSCAN).predict("t")
    client.label("t", "x", filter="x < $1", params=[40], output_table="o", **DBSCAN)
    client.label("t", "x", **DBSCAN)


pytestmark = pytest.mark.filterwarnings("ignore::pgclust.ServerWarning")


def test_auto_says_once_that_rows_are_read_and_only_without_the_extension(server, plain_dsn, db, t):
    with pgclust.connect(plain_dsn) as client, warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", pgclust.ClientEngineWarning)
        assert "dbscan" in client.functions()
        assert [len(client.dbscan("t", "x", **DBSCAN)) for _ in range(2)] == [14, 14]
        assert [(each.filename, "rows are read into" in str(each.message)) for each in warned] == [
            (__file__, True)
        ]
        with pytest.raises(pgclust.NotInstalledError, match="needs the pgclust extension; birch works"):
            client.cf_entries(b"")
        db.execute("CREATE EXTENSION pgclust CASCADE")
        assert "cf_entries" in client.functions()
    with pytest.raises(ValueError, match='engine must be "auto"'):
        pgclust.connect(plain_dsn, engine="local")


def test_nothing_stays_in_the_callers_transaction_which_decides_on_the_labels(client, db, t):
    with t.transaction(force_rollback=True):
        t.execute("INSERT INTO t VALUES (5, 5); SET LOCAL search_path = public, pg_catalog")
        before = t.execute(LEFT).fetchone()
        everything(client)
        with pytest.raises(errors.DivisionByZero):
            client.label("t", "x", filter="1 / (id - $1) > 0", params=[20], **DBSCAN)
        assert t.execute(LEFT).fetchone() == before
        assert clusters(t) == FIRST | {0: [0, 1, 2, 3, 4, 5]}
    assert columns(db) == ["id", "x", "note"]


def test_a_reading_in_the_callers_transaction_writes_nothing_at_all(client, t):
    client.fit("m", "t", "x", **DBSCAN)
    with t.transaction():
        client.dbscan("t", "x", **DBSCAN)
        client.predict("m", "t")
        assert t.execute("SELECT pg_current_xact_id_if_assigned()").fetchone() == (None,)


def test_a_connection_that_is_not_in_autocommit_is_never_committed(plain_dsn, db, t):
    with psycopg.connect(plain_dsn, row_factory=dict_row) as connection:
        connection.adapters.register_loader("numeric", FloatLoader)
        connection.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        client = pgclust.connect(connection, engine="client")
        client.dbscan(
            query="SELECT *, now() AS at FROM t", features="x", time_column="at", time_eps="1 day", **DBSCAN
        )
        locks = "SELECT FROM pg_locks WHERE mode = 'SIReadLock' AND relation = 't'::regclass"
        assert connection.execute(locks).rowcount == 1
        connection.rollback()
        connection.isolation_level = None
        client.label("t", "x", **DBSCAN)
        connection.rollback()
        assert columns(db) == ["id", "x", "note"]
        with connection.pipeline():
            connection.execute("DELETE FROM t WHERE id = 99")
            assert client.label("t", "x", output_table="o", **DBSCAN).rows == 13
            assert connection.execute("SELECT count(*) FROM o").fetchone() == {"count": 13}


@pytest.mark.parametrize("where", ["alone", "read committed", "repeatable read", "read committed, read only"])
def test_two_queries_see_one_snapshot_or_the_call_says_that_they_cannot(client, sessions, where):
    def cluster(connection):
        with nullcontext() if where == "alone" else connection.transaction():
            if where != "alone":
                connection.execute(f"SET TRANSACTION ISOLATION LEVEL {where}")
            pairs = "SELECT a.id, b.id FROM t a, t b WHERE abs(a.x - b.x) <= 1"
            return client.dbscan_join(query=f"SELECT id FROM t WHERE {PAUSE}", pairs=pairs, min_points=2)

    sessions.main.execute("SELECT pg_advisory_lock(1)")
    run = sessions.start(cluster)
    # The old rows with the new pairs would make a cluster of 50 alone, or warn of 51.
    sessions.main.execute("UPDATE t SET id = 51, x = 50 WHERE id = 0; INSERT INTO t VALUES (0, 49)")
    sessions.main.execute("SELECT pg_advisory_unlock(1)")
    if "only" in where:
        with pytest.raises(errors.SerializationFailure, match="Use REPEATABLE READ"):
            run.result()
        return
    found = run.result().to_pandas().groupby("cluster").id.apply(sorted).tolist()
    later = [[1, 2, 3, 4], FIRST[1], [0, 50, 51], FIRST[2]]
    assert found == (later if where == "read committed" else [FIRST[0], FIRST[1], FIRST[2]])


def test_a_table_read_in_many_batches_is_one_snapshot_even_in_a_read_only_transaction(client, db, sessions):
    db.execute(f"""
        CREATE TABLE long AS SELECT id, 0 AS x FROM generate_series(1, 30000) id; GRANT SELECT ON long TO ordinary;
        ALTER TABLE long ENABLE ROW LEVEL SECURITY;
        CREATE POLICY slow ON long USING (id % 2 = 0 AND (id <> 100 OR {PAUSE}));
        SELECT pg_advisory_lock(1)""")

    def cluster(connection):
        with connection.transaction():
            connection.execute("SET TRANSACTION READ ONLY; SET LOCAL pgclust.max_memory = '600kB'")
            return client.birch("long", "x", k=2, max_entries=10)

    run = sessions.start(cluster)
    db.execute("UPDATE long SET x = 1; SELECT pg_advisory_unlock(1)")
    assert run.result().id.tolist() == list(range(2, 30001, 2))
    assert set(run.result().cluster) == {0}


def test_a_source_cannot_write_even_in_a_call_that_does(client, t):
    t.execute("CREATE FUNCTION wipe() RETURNS boolean LANGUAGE sql AS 'DELETE FROM t; SELECT true'")
    for call in client.dbscan, lambda **named: client.fit("m", **named):
        with pytest.raises(errors.ReadOnlySqlTransaction):
            call(query="SELECT * FROM t WHERE id <> 50 OR wipe()", features="x", **DBSCAN)
    assert t.execute("TABLE t").rowcount == 14


def test_without_the_temporary_privilege(client, db, t, plain_dsn):
    db.execute(f"REVOKE TEMPORARY ON DATABASE {db.info.dbname} FROM PUBLIC")
    client.label("t", "x", output_table="o", model="m", **DBSCAN)
    assert clusters(t, "o") == FIRST
    assert len(client.predict("m", "t")) == 14
    with pytest.raises(errors.InsufficientPrivilege, match="temporary tables"):
        client.label("t", "x", **DBSCAN)
    assert "GRANT TEMPORARY" in installations.pgclust("doctor", "--dsn", plain_dsn)


def test_the_self_join_needs_no_cube(client, t):
    query = "SELECT id, x, x AS y, id % 2 AS z FROM t"
    found = [
        list(client.dbscan(query=query, features=["x", "y", "z"], eps=2, min_points=2, method=method))
        for method in ("gist", "scan")
    ]
    assert found[0] == found[1]
    assert {row["cluster"] for row in found[0]} == {0, 1, 2, None}


def fail_at(monkeypatch, step, failure):
    """Have `failure` happen after so many messages of a link."""
    steps, copy_in = [], Link.copy_in

    def take(value=None):
        steps.append(None)
        if len(steps) == step:
            failure()
        return value

    monkeypatch.setattr(Link, "send", lambda self, *given, send=Link.send: take(send(self, *given)))
    monkeypatch.setattr(
        Link, "copy_in", lambda self, statement, blocks: copy_in(self, statement, map(take, blocks))
    )


@pytest.mark.parametrize("output", [None, "o"])
@pytest.mark.parametrize("failure", ["lost", "Ctrl-C", "Ctrl-C in a transaction"])
def test_a_failure_at_any_step_leaves_all_or_nothing(plain_dsn, db, t, monkeypatch, output, failure):
    def fail():
        if failure != "lost":
            raise KeyboardInterrupt
        db.execute("SELECT pg_terminate_backend(%s)", [connection.info.backend_pid])

    untouched, aborted = db.execute(COMMITTED).fetchone(), []
    named = {"output_table": "o"} if output else {"filter": "id < $1", "params": [100]}
    for step in itertools.count(1):
        with psycopg.connect(plain_dsn, autocommit="transaction" not in failure) as connection:
            before = connection.execute(LEFT).fetchone()
            with monkeypatch.context() as patch:
                fail_at(patch, step, fail)
                with suppress(psycopg.OperationalError if failure == "lost" else KeyboardInterrupt):
                    pgclust.connect(connection, engine="client").label("t", "x", model="m", **named, **DBSCAN)
            if failure == "lost":
                connection.close()
            elif connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
                # Too late to go back to the savepoint. As after any cancel, the transaction can only roll back.
                aborted.append(step)
            else:
                assert connection.execute(LEFT).fetchone() == before
        if db.execute(COMMITTED).fetchone() != untouched:
            break
    assert step > 30
    assert aborted in ([], [step - 1])
    assert clusters(db, output) == FIRST
    assert db.execute("TABLE m").rowcount


def test_a_call_that_cannot_be_undone_cannot_be_committed(client, db, t, monkeypatch):
    def press_again(*_, **__):
        raise KeyboardInterrupt

    t.execute("""
        CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN NULL; END';
        CREATE TRIGGER slow AFTER UPDATE ON t EXECUTE FUNCTION slow()""")
    client.label("t", "x", output_table="warm", **DBSCAN)
    t.execute("BEGIN")
    monkeypatch.setattr(t, "cancel_safe", press_again)
    with interrupted_after(1):
        client.label("t", "x", **DBSCAN)
    with pytest.raises(psycopg.OperationalError):
        t.execute("COMMIT")
    assert columns(db) == ["id", "x", "note"]


def test_ctrl_c_stops_the_servers_work_too(client, db, t):
    client.dbscan("t", "x", **DBSCAN)
    started = time.monotonic()
    with interrupted_after(0.5):
        client.dbscan(query="SELECT id, x FROM t, pg_sleep(100)", features="x", **DBSCAN)
    assert time.monotonic() - started < 5
    assert db.execute("SELECT state FROM pg_stat_activity WHERE usename = 'ordinary'").fetchall() == [
        ("idle",)
    ]
    t.execute("SET statement_timeout = 200")
    with pytest.raises(errors.QueryCanceled, match="statement timeout"):
        client.dbscan(query="SELECT id, x FROM t, pg_sleep(100)", features="x", **DBSCAN)
    assert len(client.dbscan("t", "x", **DBSCAN)) == 14


def test_a_long_computation_is_not_taken_for_an_idle_transaction(client, t):
    t.execute("CREATE TABLE long AS SELECT id, random() AS x, random() AS y FROM generate_series(1, 5000) id")
    client.dbscan("long", ["x", "y"], 0.1, method="scan")
    t.execute("INSERT INTO long SELECT id, random(), random() FROM generate_series(5001, 200000) id")
    t.execute("SET idle_in_transaction_session_timeout = 1000")
    # Were the connection lost, the call would end with that error first.
    with interrupted_after(2.5):
        client.dbscan("long", ["x", "y"], 0.1, method="scan")
    assert t.execute("SELECT 1").fetchone() == (1,)


def test_tiles_wait_in_local_files_that_go_away(plain_dsn, db, t, monkeypatch):
    t.execute(
        "CREATE TABLE long AS SELECT id, random() AS x, random() AS y FROM generate_series(1, 200000) id"
    )
    arguments = {"table": "long", "features": ["x", "y"], "eps": 0.002, "min_points": 4}
    expected = pgclust.connect(t, engine="client").dbscan(**arguments)
    client = pgclust.connect(t, engine="client", max_memory="4MB")
    client.label(**arguments, output_table="warm")
    process, seen = psutil.Process(), []
    files = process.num_fds()
    client.preferences = type(client.preferences)("4MB", None, lambda _: seen.append(process.num_fds()))
    t.execute("SET pgclust.max_memory = '1GB'")
    tracemalloc.start()
    try:
        client.label(**arguments, output_table="o")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * 2**20
    # One is the wait for the connection.
    assert max(seen) > files + 1
    assert process.num_fds() == files
    stored = t.execute("SELECT array_agg(coalesce(cluster, -1) ORDER BY id) FROM o").fetchone()[0]
    assert np.array_equal(stored, expected.cluster)


def test_a_replica_serves_all_that_reads(start_server):
    primary = start_server()
    with pgclust.connect(primary.url(), engine="client") as client:
        client.connection.execute(f"{POINTS}; CREATE INDEX ON t USING gist (point(x, id))")
        client.fit("m", "t", "x", **DBSCAN)
        expected = list(client.dbscan("t", ["x", "id"], 1.5, 2))
    replica = start_server(standby_of=primary)
    with psycopg.connect(replica.url()) as connection:
        client = pgclust.connect(connection, engine="client")
        for _ in "on its own", "in a transaction":
            assert list(client.dbscan("t", ["x", "id"], 1.5, 2, method="gist")) == expected
            assert len(client.predict("m", query="SELECT * FROM t WHERE id < $1", params=[10])) == 5
            with pytest.raises(errors.ReadOnlySqlTransaction, match="cluster_table"):
                client.label("t", "x", **DBSCAN)
            connection.execute("SELECT")


def test_shards_are_fetched_with_a_notice(server, db):
    db.execute(f"""
        CREATE EXTENSION postgres_fdw; {POINTS}; CREATE TABLE sharded (LIKE t) PARTITION BY RANGE (x);
        CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{server.host}', port '{server.port}', dbname '{db.info.dbname}');
        CREATE USER MAPPING FOR CURRENT_USER SERVER own OPTIONS (user '{server.user}', password '{server.password}');
        CREATE FOREIGN TABLE shard PARTITION OF sharded DEFAULT SERVER own OPTIONS (table_name 't')""")
    client = pgclust.connect(db, engine="client")
    found = client.dbscan("sharded", "x", **DBSCAN)
    assert "needs the extension" in found.notices[0]
    assert list(found) == list(client.dbscan("t", "x", **DBSCAN))


def test_the_commands_and_the_reports_next_steps(client, plain_dsn, t, tmp_path):
    advice = installations.pgclust("doctor", "--dsn", plain_dsn)
    assert "FAILED" not in advice
    assert "Use the client engine" in advice
    printed = installations.pgclust(
        "label", "t", "x", "--eps", 1, "--min-points", 2, "--json", "--dsn", plain_dsn
    )
    assert "rows are read into" in json.loads(printed.splitlines()[-1])["warnings"][0]
    assert clusters(t) == FIRST
    assert "CREATE EXTENSION" in installations.pgclust(
        "label", "t", "x", "--engine", "server", "--dsn", plain_dsn, exit_code=1
    )
    page = tmp_path / "report.html"
    assert "rows are read into" in installations.pgclust(
        "report", "public.t", "X", "--out", page, "--dsn", plain_dsn
    )
    assert "db.dbscan(" in page.read_text()

    arguments = {"source": "public.T", "features": 'X, "id"', "id_column": "ID", "partition_by": "note"}
    for step in examine(client, arguments).next_steps.values():
        assert len(eval(step, {"db": client}))
    assert t.execute("TABLE clusters").rowcount == 14


def test_ctrl_c_while_kernels_compile_waits_for_the_one_at_hand(tmp_path):
    code = """if True:
        import signal, pgclust
        from numba.core import event

        class CtrlC(event.Listener):
            def on_start(self, _): signal.raise_signal(signal.SIGINT)
            def on_end(self, _): pass

        event.register("numba:compile", CtrlC())
        try:
            pgclust.dbscan([[0], [1], [9]], eps=1, min_points=2)
        except KeyboardInterrupt:
            print("stopped", signal.getsignal(signal.SIGINT) is signal.default_int_handler)"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PGCLUST_KERNELS": str(tmp_path)}
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    ended = subprocess.run(
        [sys.executable, "-c", start + code], env=environment, capture_output=True, text=True
    )
    assert ended.stdout == "stopped True\n", ended.stderr
    assert len(list(tmp_path.rglob("*.bin"))) == 1


def test_kernels_compile_once_into_the_users_cache_with_progress(tmp_path):
    code = "import pgclust; print(pgclust.dbscan([[0], [1], [9]], eps=1, min_points=2).cluster)"
    environment = {name: value for name, value in os.environ.items() if name != "PGCLUST_KERNELS"}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "HOME": str(tmp_path), "XDG_CACHE_HOME": ""}
    first, second = (
        subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "[ 0  0 -1]\n"
    assert str(tmp_path) in first.stderr
    assert first.stderr.count("compiling") == len(list(tmp_path.rglob("*.bin"))) > 0
    assert second.stderr == ""
