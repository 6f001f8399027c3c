"""Standbys, other encodings, parallel workers, and a kernel cache that several backends fill at once."""

import re
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from queries import counts, labels, messages, refused
from stressing import TABLES, crashes, functions

LATTICE = """CREATE TABLE lattice AS
    SELECT id, id % 100 + id % 100 / 50 AS x, id / 100 AS y FROM generate_series(0, 11999) id"""


def test_all_that_only_reads_works_on_a_hot_standby(start_server):
    primary = start_server()
    with primary.connect() as connection:
        connection.execute(
            f"CREATE EXTENSION pgclust CASCADE; {TABLES}; {LATTICE}; CREATE INDEX ON t USING gist (p)"
        )
        public = [function for function in functions(connection) if function.is_public]
        queries = [function.query() for function in public if not function.writes]
        queries += [
            "SELECT * FROM dbscan('t', 'p', 1, method => 'gist')",
            "SELECT * FROM dbscan('SELECT * FROM t WHERE id > $1', 'v', 1, params => '{3}', id_column => 'name')",
        ]
        expected = [connection.execute(query).fetchall() for query in queries]
    standby = start_server(standby_of=primary)
    with standby.connect() as connection:
        assert connection.execute("SELECT pg_is_in_recovery()").fetchone() == (True,)
        assert [connection.execute(query).fetchall() for query in queries] == expected
        for function in (function for function in public if function.writes):
            with refused(connection, "25006", "read-only"):
                connection.execute(function.query())
        with refused(connection, "25006", "needs a temporary index"):
            labels(connection, "t", "v", 1, method="gist")

        connection.execute("SET pgclust.max_memory = '1MB'")
        with messages(connection, "debug1") as received:
            assert counts(connection, "lattice", "x, y", 1, 2) == (2, 12000, 0)
        assert any(re.match(r"pgclust: \d+ tiles", text) for _, text, _ in received)
        assert len(connection.execute("SELECT FROM cluster_predict('m', 'lattice')").fetchall()) == 12000
    assert crashes(primary) + crashes(standby) == []


@pytest.mark.parametrize(("encoding", "letter"), [("LATIN1", "ÿ"), ("EUC_JP", "あ"), ("SQL_ASCII", "é")])
def test_a_database_that_is_not_in_utf8(server, encoding, letter):
    name = f"in_{encoding.lower()}"
    with server.connect() as connection:
        connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} LOCALE 'C' TEMPLATE template0")
    # Each encoding cuts this name at another letter.
    long = letter * 70 if encoding != "SQL_ASCII" else letter * 31
    with psycopg.connect(server.url(name), autocommit=True, client_encoding="UTF8") as connection:
        connection.execute(f"""
            CREATE EXTENSION pgclust CASCADE;
            CREATE TABLE {letter} AS
            SELECT '{letter}' || n AS id, n / 10 * 9 + n % 10 / 10.0 AS {long}, '{letter}' AS g
            FROM generate_series(10, 29) n""")
        connection.execute(f"CREATE VIEW failing AS SELECT id, g::integer AS x FROM {letter}")
        with refused(connection, "22P02", f'invalid input syntax for type integer: "{letter}"'):
            labels(connection, "failing", "x", 1)
        expected = [(f"{letter}{n}", n // 10 - 1) for n in range(10, 30)]
        given = f"'{letter}', '{long}'"
        connection.execute(
            f"""SELECT cluster_fit('m{letter}', {given}, options => '{{"eps": 1, "partition_by": "g"}}')"""
        )
        for call in (
            f"dbscan({given}, 1)",
            f"dbscan({given}, 1, method => 'gist')",
            f"cluster_predict('m{letter}', '{letter}')",
        ):
            assert connection.execute(f"SELECT key, cluster FROM {call} ORDER BY 1").fetchall() == expected
        centres = f"SELECT partition FROM kmeans_centres({given}, 1, partition_by => 'g')"
        assert connection.execute(centres).fetchall() == [(letter,)]
        # After calls that ended well and badly, other PL/Python functions have Python's own error handler.
        with refused(connection, "42703", "does not exist"):
            labels(connection, letter, "nothing", 1)
        with pytest.raises(psycopg.errors.ExternalRoutineException, match="UnicodeDecodeError"):
            connection.execute("DO $$bytes([255]).decode()$$ LANGUAGE plpython3u")
        assert letter in str(connection.execute(f"SELECT * FROM clique_clusters({given}, 2, 0.2)").fetchone())
        chosen = f"SELECT * FROM {letter} WHERE g = ''{letter}'' AND id <> $1"
        count = f"SELECT count(*) FROM dbscan('{chosen}', '{long}', 1, params => '{{{letter}10}}')"
        assert connection.execute(count).fetchone() == (19,)
        with refused(connection, "42703", f'column "{letter}" does not exist'):
            connection.execute(f"SELECT dbscan('{letter}', '{letter}', 1)")


def test_a_function_that_is_wrongly_marked_parallel_safe(server, user):
    force = "debug_parallel_query" if user.info.server_version >= 160000 else "force_parallel_mode"
    calls = [
        "cf_predict((SELECT tree FROM trees), '{1, 2}')",
        "(SELECT length(cf_tree(v)) FROM t)",
        "(SELECT count(*) FROM dbscan('t', 'x, y', 1))",
        "(SELECT count(*) FROM cf_entries((SELECT tree FROM trees)))",
    ]

    def in_parallel(connection, workers):
        connection.execute(f"SET LOCAL {force} = on; SET LOCAL max_parallel_workers = {workers}")
        return connection.execute("SELECT wrapped()").fetchone()

    with server.connect(user.info.dbname, "ordinary") as connection:
        for call in calls:
            connection.execute(f"""
                CREATE OR REPLACE FUNCTION wrapped() RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE
                AS $$ BEGIN RETURN {call}; END $$""")
            expected = user.execute("SELECT wrapped()").fetchone()
            # Without workers the leader runs the plan: first before it has loaded the function, then after.
            for workers in (2, 0, 0):
                try:
                    with connection.transaction():
                        assert in_parallel(connection, workers) == expected
                except psycopg.Error as error:
                    if error.sqlstate != "25000" or "pgclust cannot run in a parallel query" not in str(
                        error
                    ):
                        raise
                if not workers:
                    assert connection.execute("SELECT wrapped()").fetchone() == expected


def test_every_function_loads_the_engine_behind_the_check_for_parallel_mode(user):
    loading = (
        "SELECT proname, prosrc ~ 'IsInParallelMode' FROM pg_proc WHERE strpos(prosrc, 'pgclust.load()') > 0"
    )
    assert {checked for _, checked in user.execute(loading)} == {True}


def test_a_timeout_during_the_first_import(server, user):
    endless = "SELECT dbscan('SELECT id, x FROM t, pg_sleep(9)', 'x', 1)"
    with server.connect(user.info.dbname, "ordinary") as connection:
        for milliseconds in (1, 5, 30):
            with pytest.raises(psycopg.errors.QueryCanceled):
                connection.execute(f"SET LOCAL statement_timeout = {milliseconds}; {endless}")
        assert counts(connection, "t", "x, y", 1) == (3, 90, 0)


def test_backends_that_fill_the_kernel_cache_at_once(server, user):
    folder = server.cluster.data / "raced_kernels"
    # These ids are sorted by a small kernel.
    source = "SELECT -id::bigint << 53 AS id FROM generate_series(0, 999) id"

    def cluster(_):
        with server.connect(user.info.dbname) as connection:
            connection.execute(f"""
                SELECT pgclust.load();
                DO $$from pgclust_engine.kernels import cache; cache.use_folder("{folder}")$$ LANGUAGE plpython3u""")
            failing = f"SELECT dbscan_join('{source} UNION ALL SELECT 0', 'pairs')"
            with pytest.raises(psycopg.errors.UniqueViolation, match="Several rows have id 0"):
                connection.execute(failing)

    def files():
        return {path: path.stat().st_mtime_ns for path in folder.glob("*/*")}

    with ThreadPoolExecutor() as pool:
        list(pool.map(cluster, range(2)))
    compiled = files()
    assert {path.suffix for path in compiled} == {".bin"}
    cluster(2)
    assert files() == compiled
