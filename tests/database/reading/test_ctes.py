"""A name that the running statement defines as a CTE is never silently taken for the table of that name."""

import pytest

from queries import refused

NEAR = "WITH t AS (SELECT * FROM t WHERE id < 3)"


@pytest.fixture(autouse=True)
def _tables(sql):
    sql.execute("""
        CREATE TABLE t AS SELECT id, id AS x FROM generate_series(1, 6) id; CREATE TABLE "Two" AS TABLE t;
        SELECT cluster_fit('m', 't', 'x', 'kmeans', '{"k": 1}');
        CREATE FUNCTION own(name text) RETURNS bigint LANGUAGE plpgsql
            AS $$ BEGIN RETURN (SELECT count(*) FROM dbscan(name, 'x', 1)); END $$;
        CREATE VIEW stored AS SELECT * FROM dbscan('t', 'x', 1)""")


@pytest.mark.parametrize(
    "statement",
    [
        f"{NEAR} SELECT * FROM dbscan('t', 'x', 1)",
        f"{NEAR} SELECT * FROM kmeans_centres(' T ', 'x', 1)",
        f"{NEAR} SELECT * FROM dbscan('SELECT * FROM t WHERE x > $1', 'x', 1, params => '{{0}}')",
        f"{NEAR} SELECT * FROM dbscan_join('public.t', 'SELECT id, x FROM t')",
        f"{NEAR} SELECT * FROM cluster_table('t', 'x', output_table => 'o')",
        f"{NEAR} SELECT * FROM cluster_table('public.t', 'x', filter => 'id IN (SELECT id FROM t)')",
        f"{NEAR} SELECT * FROM cluster_fit('new', 't', 'x')",
        f"{NEAR} SELECT own('t')",
        "WITH m AS (TABLE m) SELECT * FROM cluster_predict('m', 't')",
        """with recursive a as (values (1)), /* ' */ "Two"(id, x) AS NOT MATERIALIZED -- why
           ((TABLE t)) SELECT * FROM dbscan('"Two"', 'x', 1)""",
        f"SELECT ({NEAR} SELECT count(*) FROM dbscan(chr(116), 'x', 1))",
        f"CREATE TABLE kept AS {NEAR} SELECT * FROM dbscan('t', 'x', 1)",
        f"DO $$ DECLARE n bigint; BEGIN {NEAR} SELECT count(*) INTO n FROM dbscan('t', 'x', 1); END $$",
        f"DO $$ DECLARE r record; BEGIN FOR r IN {NEAR} SELECT * FROM dbscan('t', 'x', 1) LOOP END LOOP; END $$",
        f"SELECT * FROM dbscan($q${NEAR} SELECT id, cluster AS x FROM dbscan('t', 'x', 1)$q$, 'x', 1)",
    ],
)
def test_it_is_refused_with_both_ways_out(sql, statement):
    with refused(
        sql, "42P09", "both a table and a CTE.*\\n.*\\nHINT: .*write its query into the source.*qualify"
    ):
        sql.execute(statement)


def test_also_in_a_prepared_statement_and_with_a_bound_name(sql):
    sql.execute(f"PREPARE near AS {NEAR} SELECT * FROM dbscan('t', 'x', 1)")
    with refused(sql, "42P09", "both a table and a CTE"):
        sql.execute("EXECUTE near")
    with refused(sql, "42P09", "both a table and a CTE"):
        sql.execute(f"{NEAR} SELECT * FROM dbscan(%s, 'x', 1)", ["t"])


@pytest.mark.parametrize(
    "statement",
    [
        f"{NEAR} SELECT * FROM dbscan('public.t', 'x', 1)",
        f"{NEAR} SELECT * FROM dbscan('SELECT * FROM public.t AS t', 'x', 1)",
        f"{NEAR} SELECT * FROM dbscan('WITH t AS (TABLE public.t) SELECT * FROM t', 'x', 1)",
        f"{NEAR} SELECT * FROM stored",
        f"/* {NEAR} */ SELECT *, '{NEAR}', $a${NEAR}$a$, E'\\' {NEAR}' FROM dbscan('t', 'x', 1) -- {NEAR}",
        "WITH two AS (TABLE t) SELECT * FROM dbscan('\"Two\"', 'x', 1)",
        "SELECT rank() OVER t FROM dbscan('t', 'x', 1) WINDOW w AS (), t AS (ORDER BY id)",
        f"SELECT * FROM dbscan('t', 'x', 1); {NEAR} TABLE t",
        "WITH m AS (SELECT cluster_fit('m', 't', 'x', replace => true)) SELECT * FROM m, t",
    ],
)
def test_a_name_that_surely_means_the_table_works(sql, statement):
    assert sql.execute(statement).rowcount == 6
