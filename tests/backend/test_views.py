"""Materialized views, which PostgreSQL fills as a restricted operation and without the user's search_path."""

import subprocess

import pytest

from queries import labels, messages, refused
from stressing import TABLES, functions


@pytest.fixture(scope="module", autouse=True)
def _tables(module_db):
    module_db.execute(f"""{TABLES};
        CREATE INDEX ON t USING gist (p);
        CREATE TABLE lattice AS
        SELECT id, id % 100 + id % 100 / 50 AS x, id / 100 AS y FROM generate_series(0, 11999) id;
        GRANT SELECT ON t TO ordinary""")


def rows(connection, query):
    return sorted(map(repr, connection.execute(query)))


def materialized(connection, query):
    with connection.transaction(force_rollback=True):
        connection.execute(
            f"CREATE MATERIALIZED VIEW kept AS {query} WITH NO DATA; REFRESH MATERIALIZED VIEW kept"
        )
        return rows(connection, "TABLE kept")


def test_every_function_that_only_reads(sql):
    qualified = {"source": "'public.t'", "pairs": "'public.pairs'", "model": "'public.m'"}
    reading = [function for function in functions(sql) if function.is_public and not function.writes]
    assert len(reading) > 30
    for function in reading:
        query = function.query(**{name: value for name, value in qualified.items() if name in function.types})
        assert materialized(sql, query) == rows(sql, query), query


@pytest.mark.parametrize(
    ("call", "from_disk"),
    [
        ("dbscan('public.lattice', 'x, y', 1, 2)", " tiles"),
        ("birch('public.lattice', 'x, y', 2, max_entries => 100)", "pass in batches"),
    ],
)
def test_past_the_memory_limit(sql, call, from_disk):
    expected = rows(sql, f"SELECT * FROM {call}")
    sql.execute("SET LOCAL pgclust.max_memory = '1MB'")
    with messages(sql, "debug1") as received:
        assert materialized(sql, f"SELECT * FROM {call}") == expected
    assert any(from_disk in text for _, text, _ in received)


def test_the_tables_own_index_serves_where_a_copy_would_be_better(sql):
    query = "SELECT * FROM dbscan('public.t', 'p', 1, 3, 'gist', partition_by => 'g')"
    expected = rows(sql, query)
    assert materialized(sql, query) == expected
    sql.execute(f"REVOKE TEMPORARY ON DATABASE {sql.info.dbname} FROM PUBLIC; SET LOCAL ROLE ordinary")
    assert rows(sql, query) == expected
    with refused(sql, "42501", "temporary index, which a role without the TEMPORARY privilege cannot build"):
        labels(sql, "t", "v", 1, method="gist")


def test_what_postgresql_forbids_there_is_named(sql):
    with refused(sql, "42501", "temporary index, which a materialized view cannot build"):
        materialized(sql, "SELECT * FROM dbscan('public.t', 'v', 1, 3, 'gist')")
    with refused(sql, "0A000", "params cannot be used in a materialized view"):
        materialized(sql, "SELECT * FROM dbscan('SELECT * FROM public.t LIMIT $1', 'v', 1, params => '{9}')")
    no_placeholder = "SELECT * FROM dbscan('SELECT * FROM public.t WHERE name <> ''$1''', 'v', 1)"
    assert len(materialized(sql, no_placeholder)) == 90


@pytest.mark.parametrize("path", ["pg_catalog, pg_temp", ""])
@pytest.mark.parametrize(
    "call", ["dbscan('t', 'x', 1)", "dbscan('TABLE t', 'x', 1)", "cluster_predict('m', 'public.t')"]
)
def test_a_name_without_its_schema_gets_a_hint(sql, path, call):
    with refused(sql, "42P01", '"[tm]" does not exist\nHINT:  Qualify names with their schema'):
        sql.execute("SELECT set_config('search_path', %s, true)", [path])
        sql.execute(f"SELECT * FROM public.{call}")


@pytest.mark.parametrize("source", ['"Near"', 'SELECT * FROM "Near"'])
def test_so_does_a_cte_of_the_outer_query(sql, source):
    with refused(sql, "42P01", 'relation "Near" does not exist\nHINT: .* outer query\'s CTEs'):
        sql.execute("""WITH "Near" AS (TABLE t) SELECT * FROM dbscan(%s, 'x', 1)""", [source])


def test_a_restore_fills_it_again(server, db, dsn):
    db.execute(f"{TABLES}; CREATE MATERIALIZED VIEW kept AS SELECT * FROM dbscan('public.t', 'x, y', 1)")
    db.execute("CREATE DATABASE restored_view")
    dump = subprocess.run([server.bin / "pg_dump", "--format=custom", dsn], check=True, capture_output=True)
    restore = [server.bin / "pg_restore", "--exit-on-error", "-d", server.url("restored_view")]
    subprocess.run(restore, input=dump.stdout, check=True)
    with server.connect("restored_view") as restored:
        assert rows(restored, "TABLE kept") == rows(db, "SELECT * FROM dbscan('t', 'x, y', 1)")


def test_a_restore_fills_a_view_after_the_view_that_it_clusters(server, db, dsn):
    """By their names alone, they would be filled in the wrong order."""
    db.execute(f"""{TABLES}; CREATE MATERIALIZED VIEW z AS SELECT id, x, y FROM t;
        CREATE MATERIALIZED VIEW a AS SELECT * FROM dbscan('z'::regclass::text, 'x, y', 1);
        CREATE MATERIALIZED VIEW b AS SELECT * FROM cluster_predict(
            'm'::regclass::text, format('SELECT * FROM %s WHERE x < 15', 'z'::regclass))""")
    db.execute("CREATE DATABASE restored_pair")
    dump = subprocess.run([server.bin / "pg_dump", "--format=custom", dsn], check=True, capture_output=True)
    restore = [server.bin / "pg_restore", "--single-transaction", "-d", server.url("restored_pair")]
    subprocess.run(restore, input=dump.stdout, check=True)
    with server.connect("restored_pair") as restored:
        for view, count in (("a", 90), ("b", 60)):
            assert rows(restored, f"TABLE {view}") == rows(db, f"TABLE {view}")
            assert len(rows(restored, f"TABLE {view}")) == count
