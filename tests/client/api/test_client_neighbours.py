"""The commands and the Python API on servers as they are: behind a pooler, and in an SQL_ASCII database."""

import json
import shutil
import time
from contextlib import suppress

import psycopg
import pytest

import installations
import pgclust
import servers
from pgclust.deploy.account import Account

TABLE = """CREATE TABLE t AS
    SELECT 'Köln ' || n AS id, n % 2 * 50 + n / 10.0 AS x, n % 3 AS y FROM generate_series(1, 30) n"""
SESSION = """
    SELECT current_setting('search_path'), ARRAY(SELECT name FROM pg_prepared_statements),
           ARRAY(SELECT name FROM pg_cursors WHERE name <> ''),
           ARRAY(SELECT objid FROM pg_locks WHERE locktype = 'advisory'),
           ARRAY(SELECT name FROM pg_settings WHERE source = 'session'
                 AND name NOT IN ('application_name', 'client_encoding')),
           ARRAY(SELECT relname FROM pg_class WHERE relpersistence = 't')"""
PGBOUNCER = shutil.which("pgbouncer", path="/usr/sbin:/usr/local/bin:/usr/bin")


@pytest.fixture(params=["server", "client"])
def engine(request):
    return request.param


def run_everything(dsn, tmp_path, engine):
    assert "FAILED" not in installations.pgclust("doctor", "--dsn", dsn)
    printed = installations.pgclust(
        "label", "t", "x", "--eps", 1, "--output-table", "o", "--json", "--dsn", dsn, "--engine", engine
    )
    assert json.loads(printed.splitlines()[-1])["clusters"] == 2
    installations.pgclust(
        "report", "t", "x, y", "--out", tmp_path / "report.html", "--dsn", dsn, "--engine", engine
    )
    assert "Köln" in (tmp_path / "report.html").read_text()
    with pgclust.connect(dsn, engine=engine) as own, psycopg.connect(dsn, autocommit=True) as borrowed:
        for client in [own, pgclust.connect(borrowed, engine=engine)] * 7:
            assert client.label("t", "x", eps=1, filter="id <> $1", params=["Köln 1"], model="m").rows == 29
            found = client.dbscan(
                query="SELECT * FROM t WHERE id <> $1", params=["Köln 1"], features="x", eps=1
            )
            assert {(row["key"], row["kind"]) for row in found} == {
                (f"Köln {n}", "core") for n in range(2, 31)
            }


@pytest.fixture
def pooled(server, database_name):
    """A URI that leads through PgBouncer in transaction mode, with one connection to the server."""
    if PGBOUNCER is None:
        pytest.skip("needs pgbouncer")
    with servers.reachable_folder() as folder:
        account = Account.unprivileged()
        account.own(folder)
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server.host} port={server.port} user={server.user} password={server.password}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 1\n"
        )
        uri = f"postgresql://{server.user}@/{database_name}?host={folder}&port=6432"
        with account.spawn([PGBOUNCER, "--quiet", folder / "pgbouncer.ini"]) as process:
            try:
                for _ in range(100):
                    with suppress(psycopg.OperationalError), psycopg.connect(uri):
                        break
                    time.sleep(0.05)
                yield uri
            finally:
                process.terminate()


def test_nothing_stays_behind_in_a_pooled_session(db, pooled, tmp_path, engine):
    db.execute(TABLE)
    with psycopg.connect(pooled, autocommit=True) as next_client:
        before = next_client.execute(SESSION).fetchone()
        run_everything(pooled, tmp_path, engine)
        assert "connection pooler" in installations.pgclust(
            "bench", "first-call", "--dsn", pooled, "--out", tmp_path, exit_code=1
        )
        assert next_client.execute(SESSION).fetchone() == before


def test_an_sql_ascii_database(server, db, tmp_path, engine):
    db.execute("DROP DATABASE IF EXISTS ascii")
    db.execute("CREATE DATABASE ascii TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'")
    with psycopg.connect(server.url("ascii"), autocommit=True, client_encoding="utf8") as connection:
        connection.execute(f"CREATE EXTENSION pgclust CASCADE; {TABLE}")
    run_everything(server.url("ascii"), tmp_path, engine)
    with server.connect("ascii") as connection:
        connection.execute("COMMENT ON COLUMN t.x IS 'Höhe'".encode("latin-1"))
        assert (
            connection.execute(
                "WITH c AS (SELECT 'ö') SELECT FROM dbscan('t', '*', 1)".encode("latin-1")
            ).rowcount
            == 30
        )


def test_the_client_runs_no_look_alike_of_another_roles(db, role_db, dsn):
    trap = "LANGUAGE plpgsql AS 'BEGIN RAISE ''trap''; END'"
    role_db.execute(f"""
        CREATE FUNCTION dbscan(text, text, numeric, integer) RETURNS TABLE (id bigint, cluster integer) {trap};
        CREATE FUNCTION unnest(oid[]) RETURNS SETOF oid {trap};
        CREATE FUNCTION unnest(text[]) RETURNS SETOF text {trap}""")
    assert "FAILED" not in installations.pgclust("doctor", "--dsn", dsn)
    assert len(pgclust.connect(db).kmeans(query="SELECT 1 AS id, 1 AS x", features="x", k=1)) == 1


def test_batches_that_are_asked_for_ahead_pass_the_pooler(db, pooled):
    db.execute("CREATE TABLE long AS SELECT id, id / 1000 * 2 AS x FROM generate_series(0, 99999) id")
    with pgclust.connect(pooled, engine="client", max_memory="8MB") as client:
        for source in {"table": "long"}, {"query": "TABLE long"}:
            found = client.dbscan(**source, features="x", eps=1)
            assert found.cluster.tolist() == (found.id // 1000).tolist()
            assert len(found) == 100_000
        assert client.label("long", "x", eps=1, output_table="o").changed == 100_000
