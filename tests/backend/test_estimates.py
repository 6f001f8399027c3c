"""What the planner is told about a result, and that asking has no effect."""

import psycopg
import pytest

from queries import call, labels, messages, refused

ROWS = 100_000


@pytest.fixture(scope="module", autouse=True)
def _tables(module_db):
    module_db.execute(f"""
        CREATE TABLE big (id int PRIMARY KEY, x float8) WITH (autovacuum_enabled = off);
        INSERT INTO big SELECT id, id FROM generate_series(1, {ROWS}) id; ANALYZE big;
        CREATE TABLE fresh WITH (autovacuum_enabled = off) AS TABLE big;
        CREATE TABLE parted (LIKE big) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted TABLE big;
        CREATE VIEW viewed AS TABLE big;
        CREATE TABLE small AS SELECT * FROM big WHERE id <= 5;
        SET random_page_cost = 1.1""")


def plan(connection, query):
    return connection.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchone()[0][0]["Plan"]


def estimate(connection, source, **named):
    return plan(connection, f"SELECT * FROM {call('dbscan', source, 'x', **named).as_string()}")["Plan Rows"]


@pytest.mark.parametrize(
    "rest",
    [
        "dbscan('big', 'x', 1) c USING (id)",
        "dbscan('big', 'x', 1) c ON big.id = c.key::int",
        "dbscan('big', 'x', 1) c USING (id) WHERE kind = 'core' AND cluster = 0 AND key IS NULL",
        "dbscan('fresh', 'x', 1) c USING (id)",
        "dbscan('parted', 'x', 1) c USING (id)",
        "dbscan('viewed', 'x', 1) c USING (id)",
        "dbscan('SELECT * FROM big WHERE x > $1; -- all', 'x', 1, params => '{0}') c USING (id)",
        "dbscan('SELECT id, cluster AS x FROM kmeans(''big'', ''x'', 2)', 'x', 1) c USING (id)",
        "dbscan('big', 'x', (SELECT 1)) c USING (id)",
        "dbscan('big', 'x', 1) a USING (id) JOIN kmeans('big', 'x', 2) b USING (id) WHERE b.cluster = 1",
        "cluster_predict('a_model', 'big') c USING (id)",
        "hdbscan_tree('big', 'x') c USING (id)",
    ],
)
def test_a_large_result_is_not_joined_by_a_loop(sql, rest):
    join = plan(sql, f"SELECT * FROM big JOIN {rest}")
    assert join["Node Type"] in ("Hash Join", "Merge Join")
    assert join["Plan Rows"] > ROWS / 2


@pytest.mark.parametrize("source", ["small", "SELECT * FROM big WHERE id < 50"])
def test_a_small_result_uses_a_large_tables_index_and_stays_far_from_jit(sql, source):
    join = plan(sql, f"SELECT * FROM big JOIN dbscan('{source}', 'x', 1) c USING (id)")
    assert join["Node Type"] in ("Nested Loop", "Merge Join")
    assert "Index Scan" in [child["Node Type"] for child in join["Plans"]]
    assert join["Total Cost"] < 10_000


def test_a_prepared_statement_keeps_the_estimate(sql):
    sql.execute("PREPARE joined AS SELECT * FROM big JOIN dbscan($1, 'x', $2) c USING (id)")
    for _ in range(7):
        assert plan(sql, "EXECUTE joined('big', 1)")["Node Type"] == "Hash Join"
    sql.execute("DEALLOCATE joined")


@pytest.mark.parametrize(
    "source",
    [
        *(
            None,
            "",
            "absent",
            "a.b.c.d",
            "other.public.big",
            '"',
            "big_pkey",
            "SELECT WHERE 1 / 0 = 1",
            "SELECT $1",
        ),
        *("DELETE FROM small", "SELECT 1; DELETE FROM small", "ANALYZE TABLE small", "circular"),
        "WITH gone AS (DELETE FROM small RETURNING *) TABLE gone",
        *(f"SELECT WHERE {function}() IS NULL" for function in ("masked", "noisy", "redirected")),
        pytest.param("SELECT" + " " * 2**20, id="long"),
    ],
)
def test_planning_raises_nothing_and_changes_nothing(sql, source):
    sql.execute("""
        CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM small RETURNING 1';
        CREATE FUNCTION masked() RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN wipe(); END';
        CREATE FUNCTION noisy() RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'ran'; RETURN 1; END$$;
        CREATE FUNCTION redirected() RETURNS text LANGUAGE plpgsql IMMUTABLE
            AS $$BEGIN RETURN set_config('search_path', 'elsewhere', false); END$$;
        CREATE VIEW circular AS SELECT id, cluster AS x FROM dbscan('circular', 'x', 1)""")
    with messages(sql) as received:
        assert estimate(sql, source) >= 1000
    assert received == []
    # Without a schema, the table is found only if the search_path is as it was.
    assert sql.execute("SELECT count(*) FROM small").fetchone() == (5,)


def test_it_tells_a_role_no_more_than_explain_would(sql):
    sql.execute("CREATE SCHEMA closed; ALTER TABLE fresh SET SCHEMA closed; SET LOCAL ROLE ordinary")
    unknown = estimate(sql, "absent")
    for source in ("parted", "closed.fresh", "SELECT * FROM big WHERE x < 5000"):
        assert estimate(sql, source) == unknown


def test_a_timeout_while_planning_is_not_swallowed(sql):
    sql.execute("""CREATE FUNCTION slow() RETURNS int LANGUAGE plpgsql IMMUTABLE
                   AS 'BEGIN PERFORM pg_sleep(20); RETURN 1; END'""")
    labels(sql, "small", "x", 1)
    sql.execute("SET LOCAL statement_timeout = 100")
    with pytest.raises(psycopg.errors.QueryCanceled):
        estimate(sql, "SELECT WHERE slow() = 1")


def test_kept_plans_follow_changes_of_tables_roles_and_paths(sql):
    def ids():
        return [row[0] for _ in range(7) for row in sql.execute("SELECT id FROM dbscan('t', 'x', 1)")][-1:]

    sql.execute("CREATE TABLE t AS SELECT 1 AS id, 2 AS other, 0 AS x")
    assert ids() == [1]
    sql.execute(
        "ALTER TABLE t DROP id; ALTER TABLE t ADD PRIMARY KEY (other), ALTER x TYPE int[] USING ARRAY[x]"
    )
    assert ids() == [2]
    sql.execute("""CREATE SCHEMA first; CREATE TABLE first.t AS SELECT id, 0 AS x FROM generate_series(3, 5) id;
                   GRANT USAGE ON SCHEMA first TO ordinary; SET LOCAL search_path = first, public""")
    assert ids() == [5]
    with refused(sql, "42501", "permission denied for table t"):
        sql.execute("SET LOCAL ROLE ordinary")
        ids()
    sql.execute("GRANT SELECT ON t TO ordinary; SET LOCAL ROLE ordinary")
    assert ids() == [5]
    sql.execute("""RESET ROLE; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE FUNCTION tenant() RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS $$BEGIN RETURN current_setting('my.tenant'); END$$;
        CREATE POLICY own ON t USING (id = tenant()); SET LOCAL ROLE ordinary""")
    for tenant in (3, 4):
        sql.execute(f"SET LOCAL my.tenant = {tenant}")
        assert ids() == [tenant]
