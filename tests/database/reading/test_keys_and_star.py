"""Sources without a key, keys of several columns, and what "*" stands for."""

import pytest

from queries import labels, messages, refused

pytestmark = pytest.mark.both_engines

GROUPS = "SELECT array_agg(x::int ORDER BY x) FROM {} WHERE cluster IS NOT NULL GROUP BY cluster ORDER BY 1"
EXPECTED = [([0, 0, 1],), ([10, 11],)]
LABEL = """SELECT changed FROM cluster_table(%s, %s, 'dbscan', '{"eps": 1, "min_points": 2}'"""


@pytest.fixture(params=["plain", "partitioned", "inherited"])
def keyless(sql, request):
    sql.execute(
        {
            "plain": "CREATE TABLE t (x float8)",
            "partitioned": """CREATE TABLE t (x float8) PARTITION BY RANGE (x);
                              CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (11);
                              CREATE TABLE high PARTITION OF t DEFAULT""",
            "inherited": "CREATE TABLE t (x float8); CREATE TABLE high () INHERITS (t)",
        }[request.param]
    )
    sql.execute(f"""INSERT INTO t VALUES (10), (0), (1), (0);
                    INSERT INTO {"t" if request.param == "plain" else "high"} VALUES (50), (11), (NULL)""")
    return request.param


def test_ctid_names_the_rows_of_a_table(sql, keyless):
    with refused(sql, "42703", "no primary key.*\\nHINT: .*id_column => 'ctid'"):
        labels(sql, "t", "x", 1, 2)
    same = "t.ctid = c.key::tid"
    if keyless != "plain":
        same = "(t.tableoid, t.ctid) = ((c.key::jsonb ->> 0)::oid, (c.key::jsonb ->> 1)::tid)"
    for method in ("auto", "gist"):
        joined = f"dbscan('t', 'x', 1, 2, '{method}', id_column => 'CTID') c JOIN t ON {same}"
        assert sql.execute(GROUPS.format(joined)).fetchall() == EXPECTED


def test_a_table_without_a_key_is_labelled_in_place(sql, keyless):
    assert [sql.execute(f"{LABEL}, model => 'm')", ["t", "*"]).fetchone() for _ in range(2)] == [(5,), (0,)]
    assert sql.execute(GROUPS.format("t")).fetchall() == EXPECTED
    assert sql.execute(f"{LABEL}, filter => 'x > 5')", ["t", "x"]).fetchone() == (3,)
    assert sql.execute(GROUPS.format("t")).fetchall() == EXPECTED[1:]
    assert labels(sql, "m", "SELECT 1 AS id, 10.5 AS x", function="cluster_predict") == [(1, "border")]
    with refused(sql, "22023", "ctid cannot be the key of an output_table"):
        sql.execute(
            """SELECT cluster_table('t', 'x', options => '{"id_column": "ctid"}', output_table => 'o')"""
        )


def test_a_rerun_on_a_table_without_a_key_changes_nothing_though_its_rows_have_moved(sql):
    sql.execute(
        "SELECT setseed(0); CREATE TABLE t AS SELECT random() AS x, random() AS y FROM generate_series(1, 500)"
    )
    rerun = """SELECT changed FROM cluster_table('t', 'x, y', 'kmeans', '{"k": 20}')"""
    assert sql.execute(rerun).fetchone() == (500,)
    sql.execute("UPDATE t SET x = x WHERE y < 0.5")
    assert sql.execute(rerun).fetchone() == (0,)


@pytest.mark.parametrize(
    "call",
    [
        "kmeans_centres(%s, '*', 3)",
        "birch_centres(%s, '*', 3, partition_by => 'g')",
        "clarans_medoids(%s, 'p', 3)",
        "dbscan_sweep(%s, 'x, y', '{0.05, 0.2}')",
        "dbscan_suggest(%s, 'x, y')",
        "cluster_score(%s, 'x, y', 'g')",
        "cluster_score(%s, label_column => 'g', truth_column => 'g')",
        "cluster_summary(%s, 'x, y', 'g')",
        "clique_clusters(%s, 'x, y')",
    ],
)
def test_a_function_that_returns_no_id_needs_none_and_ignores_the_order_of_the_rows(sql, call):
    sql.execute("""SELECT setseed(0); CREATE TABLE t AS
                   SELECT *, point(x, y) AS p FROM (SELECT random() ^ 2 AS x, random() AS y, (n % 2)::text AS g
                                                    FROM generate_series(1, 300) n) s""")
    found = sql.execute(f"SELECT * FROM {call}", ["t"]).fetchall()
    assert found
    assert sql.execute(f"SELECT * FROM {call}", ["SELECT * FROM t ORDER BY y"]).fetchall() == found


def test_a_model_needs_no_key_but_a_table_of_rows_does(sql, keyless):
    assert sql.execute("SELECT rows FROM cluster_fit('m', 't', 'x', 'kmeans', '{\"k\": 2}')").fetchone() == (
        7,
    )
    with refused(sql, "42703", "no primary key"):
        sql.execute("SELECT * FROM hdbscan_tree('t', 'x')")


@pytest.fixture
def labelled(sql):
    sql.execute("""
        CREATE TABLE owners (number integer PRIMARY KEY); INSERT INTO owners VALUES (7), (900);
        CREATE TABLE t (id serial, shop integer PRIMARY KEY, name text, owner integer REFERENCES owners,
                        line bigint GENERATED ALWAYS AS IDENTITY, x float8);
        INSERT INTO t (shop, name, owner, x) VALUES (100, 'a', 7, 0), (200, 'b', 900, 1), (300, 'c', 7, 9);
        SELECT cluster_table('t', 'x', options => '{"eps": 0.5, "min_points": 1, "id_column": "shop"}',
                             label_column => 'area');
        SELECT cluster_table('t', 'x', options => '{"eps": 0.5, "min_points": 1, "id_column": "shop"}',
                             label_column => 'zone', output_table => 'o');
        CREATE VIEW v AS SELECT name, x, area AS "Segment", shop AS number FROM t;
        CREATE VIEW fenced WITH (security_barrier) AS SELECT * FROM t WHERE x < 100;
        CREATE MATERIALIZED VIEW kept AS TABLE t""")
    return sql


@pytest.mark.parametrize(
    "source",
    [
        "t",
        "v",
        "fenced",
        "kept",
        "SELECT * FROM t",
        "SELECT * FROM v ORDER BY x",
        "SELECT * FROM v ORDER BY -x LIMIT 5",
        "SELECT *, (rank() OVER (ORDER BY x))::text AS place FROM v",
        "SELECT name, x, area::bigint AS c, coalesce(area, -1) AS area FROM t",
        "SELECT t.name, t.x, o.zone AS z FROM t JOIN o USING (shop)",
        "SELECT * FROM v WHERE x < 5 UNION ALL SELECT * FROM v WHERE x >= 5",
        "WITH c AS MATERIALIZED (TABLE t) SELECT * FROM c",
        pytest.param(
            "SELECT name, x, c.cluster FROM t JOIN dbscan('t', 'x', 0.5, 1, id_column => 'id') c USING (id)",
            marks=pytest.mark.server_only,
        ),
    ],
)
def test_a_star_leaves_out_labels_and_keys_and_says_so_once(labelled, source):
    with messages(labelled) as received:
        assert labels(labelled, source, "*", 1, 2, id_column="name") == [
            (0, "core"),
            (0, "core"),
            (None, "noise"),
        ]
    ((severity, text, _),) = received
    assert severity == "NOTICE"
    assert text.startswith('features "*" takes "x", and leaves out ')
    assert '"name" (the id)' in text
    assert "(a label)" in text
    labelled.execute(
        """SELECT cluster_fit('m', %s, '*', options => '{"eps": 1, "id_column": "name"}')""", [source]
    )
    header = "SELECT items -> 0 -> 'arguments' ->> 'features' FROM m WHERE pgclust_entry = 'header'"
    assert labelled.execute(header).fetchone() == ('"x"',)


def test_a_star_takes_what_only_shares_a_name_or_an_origin_with_them(labelled):
    with messages(labelled) as received:
        labels(labelled, "SELECT id, id AS n, shop / 100 AS size, x AS area FROM t", "*", 1, 2)
    assert received[0][1] == 'features "*" takes "n", "size", "area", and leaves out "id" (the id)'
