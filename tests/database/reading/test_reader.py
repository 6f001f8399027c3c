"""Sources, features, keys, missing values and the common arguments."""

import numpy as np
import pytest

import oracles
from queries import METHODS, call, fill, fill_points, labels, messages, refused

pytestmark = pytest.mark.both_engines

CORE0, CORE1, NOISE, SKIPPED = (0, "core"), (1, "core"), (None, "noise"), (None, "skipped")
PAIR_AND_NOISE = [CORE0, CORE0, NOISE]
postgis, pgvector = pytest.mark.postgis, pytest.mark.pgvector


@pytest.fixture
def t(sql):
    sql.execute(
        "CREATE TABLE t (id int, x int, y int); INSERT INTO t VALUES (1, 0, 0), (2, 3, 4), (3, 20, 0)"
    )
    return sql


@pytest.mark.parametrize(
    "value",
    [
        "x::smallint AS a, y::numeric(4, 1) AS b",
        "x::real AS a, y::bigint AS b",
        "x::positive AS a, y::nested AS b",
        "ARRAY[x, y] AS a",
        "ARRAY[x, y]::real[] AS a",
        "ARRAY[x, y]::numeric[] AS a",
        "ARRAY[x, y]::positive[] AS a",
        "ARRAY[x, y]::pair AS a",
        "format('[0:1]={%s,%s}', x, y)::float8[] AS a",
        "point(x, y) AS a",
        "cube(ARRAY[x, y]) AS a",
        pytest.param("ST_Point(x, y, 3857) AS a", marks=postgis),
        pytest.param("ST_PointZM(x, y, 100, id * 100) AS a", marks=postgis),
        pytest.param("PostGIS_AddBBox(ST_PointZ(x, y, 7)) AS a", marks=postgis),
        pytest.param("ARRAY[x, y]::vector AS a", marks=pgvector),
        pytest.param("ARRAY[x, y]::halfvec AS a", marks=pgvector),
    ],
)
def test_every_feature_type(t, value):
    t.execute("""
        CREATE DOMAIN positive AS numeric CHECK (VALUE >= 0); CREATE DOMAIN nested AS positive;
        CREATE DOMAIN pair AS float8[]""")
    t.execute(f"CREATE TABLE typed AS SELECT id, {value} FROM t; INSERT INTO typed (id) VALUES (0)")
    features = "a, b" if "AS b" in value else "a"
    for source in ("typed", "SELECT * FROM typed ORDER BY id"):
        for method in ("auto", "gist"):
            assert labels(t, source, features, 5, 2, metric="euclidean", method=method) == [
                SKIPPED,
                *PAIR_AND_NOISE,
            ]


def test_input_as_people_type_it(t):
    t.execute('CREATE SCHEMA "My; Schema"')
    t.execute('CREATE VIEW "My; Schema"."a ""b""" AS SELECT id AS "Id %s", x AS "X, 1", y AS größe FROM t')
    source, named = (
        ' "My; Schema" . "a ""b""" ',
        {"id_column": '"Id %s"', "method": " KdTree ", "missing": "SKIP"},
    )
    assert labels(t, source, ' "X, 1" ,GRößE ', 5, 2, metric="Euclidean", **named) == PAIR_AND_NOISE
    for source in (
        "T",
        "public.t",
        "table t;",
        "(select * from t)",
        "/* ; */ SELECT * FROM t ; -- done; really",
    ):
        assert labels(t, source, "X,Y", 5, 2) == PAIR_AND_NOISE
    assert (
        labels(t, "WITH c AS (SELECT *, ';' AS s FROM t) SELECT * FROM c -- end", "*", 5, 2) == PAIR_AND_NOISE
    )


def test_star_leaves_out_columns_with_another_role(t):
    source = "SELECT id * 100 AS id, x, y, 'a' AS name, id * 50 AS w, 7 AS part FROM t"
    assert labels(t, source, "*", 5, 150, weight_column="w", partition_by="part") == [CORE0, CORE0, CORE1]


def test_params_are_bound_in_the_types_that_the_query_needs(t):
    source = "SELECT * FROM t WHERE id = ANY ($1) AND x < $2 AND NOT $3 AND $4 <> 'a' AND $5::date IS NULL"
    params = ["{1,2,3}", "10", "false", "'); DROP TABLE t; --", None]
    assert labels(t, source, "x, y", 5, 2, params=params) == [CORE0, CORE0]
    assert t.execute("SELECT FROM pg_prepared_statements WHERE name LIKE 'pgclust%'").fetchall() == []


def test_eps_keeps_every_digit_under_any_setting(sql):
    fill_points(sql, [[0.0], [0.1 + 0.2]])
    sql.execute("SET LOCAL extra_float_digits = -10")
    assert labels(sql, "t", "x0", 0.1 + 0.2, 2) == [CORE0, CORE0]
    assert labels(sql, "t", "x0", 0.3, 2) == [NOISE, NOISE]


def test_empty_input_gives_no_rows(t):
    for method in METHODS:
        for features in ("x, y", "a"):
            source = "SELECT id::text, x, y, ARRAY[x] AS a FROM t WHERE false"
            assert labels(t, source, features, 1, method=method, partition_by="x", standardize=True) == []
    t.execute("TRUNCATE t")
    assert labels(t, "t", "x, y", 1) == []


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("id::bigint - 9223372036854775807 - 2", (-(2**63), None)),
        ("id::numeric(30, 2) + 9223372036854775800", (2**63 - 7, None)),
        ("id::float8", (1, None)),
        ("'a \"\\' || id", (None, 'a "\\1')),
        ("lpad(id::text, 32, '0')::uuid", (None, "00000000-0000-0000-0000-000000000001")),
        ("date '2020-01-31' + id", (None, "2020-02-01")),
        ("timestamptz '2020-01-01 00:00Z' + id * interval '1 hour'", (None, "2020-01-01 01:00:00+00")),
        ("int4send(id)", (None, "\\x00000001")),
        ("point(id, 0)", (None, "(1,0)")),
        ("ARRAY[id]", (None, "{1}")),
    ],
)
def test_any_key_type_whatever_the_settings(t, key, expected):
    t.execute(
        "SET LOCAL DateStyle = 'German'; SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL bytea_output = escape"
    )
    query = call("dbscan", f"SELECT {key} AS id, x, y FROM t ORDER BY x DESC", "x, y", 5, 2).as_string()
    rows = t.execute(f"SELECT id, key, cluster FROM {query} ORDER BY 1, 2").fetchall()
    assert rows[0] == (*expected, 0)
    assert [row[2] for row in rows] == [0, 0, None]


def test_a_key_of_several_columns_is_a_json_array_and_breaks_ties_in_its_own_order(sql):
    sql.execute("SET LOCAL TimeZone = 'Asia/Tokyo'")
    rows = [(10, "2020-01-01Z", 0), (9, "2020-01-01Z", 50)]
    fill(sql, "t", "n int, at timestamptz, x int, PRIMARY KEY (n, at)", rows)
    assert sql.execute("SELECT id, key, cluster FROM dbscan('t', 'x', 1, 1) ORDER BY cluster").fetchall() == [
        (None, '[9, "2020-01-01T00:00:00+00:00"]', 0),
        (None, '[10, "2020-01-01T00:00:00+00:00"]', 1),
    ]


def test_rows_keep_their_keys_across_many_batches(sql):
    sql.execute(
        "CREATE TABLE t AS SELECT md5(n::text) AS id, n, n / 2 * 10 AS x FROM generate_series(0, 69999) n"
    )
    source = "SELECT id, nullif(x, 50) AS x FROM t"
    query = f"SELECT count(DISTINCT (n / 2, cluster)), count(cluster) FROM dbscan('{source}', 'x', 1, 2) c"
    assert sql.execute(f"{query} JOIN t ON t.id = c.key").fetchone() == (35000, 69998)


def test_missing_values_are_skipped_with_one_warning(sql):
    rows = [(1, 0, 0), (2, None, 0), (3, 1, "NaN"), (4, "-Infinity", 0), (5, 1, 0)]
    fill(sql, "t", "id int, x float8, y numeric", rows)
    with messages(sql) as received:
        assert labels(sql, "t", "x, y", 1, 2) == [CORE0, SKIPPED, SKIPPED, SKIPPED, CORE0]
    assert [entry[:2] for entry in received] == [
        ("WARNING", 'skipped 3 rows with a missing value in "x", "y"')
    ]
    with refused(sql, "22004", 'column "x" has a missing value in the row with id 2'):
        labels(sql, "t", "x, y", 1, 2, missing="error")


def test_missing_arrays_weights_and_times(sql):
    good = ("{0,0}", 1, "2020-01-01")
    bad = [(None, *good[1:]), ("{}", *good[1:]), ("{0,NULL}", *good[1:]), (good[0], None, good[2])]
    bad += [(*good[:2], None), (*good[:2], "infinity")] + [bad[0]] * 300
    fill(
        sql,
        "t",
        "id int, v float8[], w int, at timestamp",
        [(n, *row) for n, row in enumerate([*bad[::-1], good])],
    )
    found = labels(sql, "t", "v", 1, 1, weight_column="w", time_column="at", time_eps="1 day")
    assert found == [SKIPPED] * len(bad) + [CORE0]
    assert labels(sql, "SELECT 1 AS id, NULL::int[] AS v", "v", 1, 1, missing="mean") == [SKIPPED]


def test_the_mean_is_that_of_the_rows_partition(sql):
    rows = [
        (1, 0, "a"),
        (2, 10, "a"),
        (3, None, "a"),
        (4, 5.5, "a"),
        (5, 100, "b"),
        (6, None, "b"),
        (7, None, "c"),
    ]
    fill(sql, "t", "id int, x float8, part text", rows)
    found = labels(sql, "t", "x", 1, 2, missing="mean", partition_by="part")
    assert found == [NOISE, NOISE, CORE0, CORE0, CORE1, CORE1, SKIPPED]


@pytest.mark.parametrize("magnitude", [1, 1e300, 1e-300])
def test_standardize_equals_scaling_each_partition_by_hand(sql, magnitude):
    rng = np.random.default_rng(3)
    points, groups = rng.normal(size=(200, 3)) * [1, 1000, 0] + 5, np.arange(200) % 2
    points[groups == 1] *= 7
    rows = [(i, *(points[i] * magnitude).tolist(), int(groups[i])) for i in rng.permutation(200).tolist()]
    fill(sql, "t", "id int, x float8, y float8, constant float8, part int", rows)
    scaled = points[:, :2].copy()
    for group in (0, 1):
        own = scaled[groups == group]
        scaled[groups == group] = (own - own.mean(axis=0)) / own.std(axis=0)
    expected = oracles.dbscan(oracles.distances(scaled), 0.35, 4, allowed=groups[:, None] == groups)
    assert labels(sql, "t", "x, y, constant", 0.35, 4, standardize=True, partition_by="part") == expected


def test_uneven_scales_raise_a_notice(t):
    for factor, expected in ((1, 0), (1000, 1)):
        with messages(t) as received:
            labels(t, f"SELECT id, x * {factor} AS x, y FROM t", "x, y", 5, 2)
        assert sum("standardize => true" in (hint or "") for _, _, hint in received) == expected


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("1.0", "1.00"),
        ("0::float8", "'-0'::float8"),
        ("interval '1 day'", "interval '24 hours'"),
        ("'{\"a\": 1.0}'::jsonb", "'{\"a\": 1}'::jsonb"),
        ("NULL::int", "NULL"),
        ("point(1, 2)", "point(1, 2)"),
    ],
)
def test_equal_values_are_one_partition(sql, a, b):
    source = (
        f"SELECT * FROM (VALUES (1, 0, {a}, 'a'), (2, 0, {b}, 'a'), (3, 0, {b}, 'b')) v(id, x, part, other)"
    )
    assert labels(sql, source, "x", 1, 2, partition_by="part, other") == PAIR_AND_NOISE


def test_a_weight_counts_as_that_many_rows(sql):
    rows = [(1, 0, 1 / 3), (2, 0, 1 / 3), (3, 0, 1 / 3), (4, 9, 1e300), (5, 10, 0), (6, 20, 0.999999)]
    fill(sql, "t", "id int, x int, w float8", rows)
    assert labels(sql, "t", "x", 1, 1, weight_column="w") == [CORE1] * 3 + [CORE0] * 2 + [NOISE]


def test_years_of_rows_at_one_place(sql):
    sql.execute("""
        CREATE TABLE t AS SELECT id, 1 AS x, timestamptz '2000-01-01Z' + (id + id / 100) * interval '1 hour' AS at
        FROM generate_series(0, 29999) id""")
    for method in ("auto", "grid", "gist"):
        found = labels(sql, "t", "x", 1, 2, time_column="at", time_eps="1 hour", method=method)
        assert found == [(row // 100, "core") for row in range(30000)]


def test_time_is_compared_to_the_microsecond(sql):
    rows = [(1, 0, "2020-03-29 00:00Z"), (2, 0, "2020-03-29 01:00Z"), (3, 0, "2020-03-29 02:00:00.000001Z")]
    fill(sql, "t", "id int, x int, at timestamptz", rows)
    sql.execute("SET LOCAL TimeZone = 'Europe/Berlin'; SET LOCAL IntervalStyle = sql_standard")
    for method in METHODS:
        assert (
            labels(sql, "t", "x", 1, 2, time_column="at", time_eps="1 hour", method=method) == PAIR_AND_NOISE
        )


@pytest.mark.parametrize(
    ("source", "features", "named", "sqlstate", "message"),
    [
        ("nowhere", "x", {}, "42P01", 'relation "nowhere" does not exist'),
        ('"public.t"', "x", {}, "42P01", "A dot inside quotes is part of the name"),
        ("SELECT * FROM nowhere", "x", {}, "42P01", 'relation "nowhere" does not exist'),
        ("pg_class_oid_index", "x", {}, "42809", "is not a table or a view"),
        ("t; DROP TABLE t", "x", {}, "42601", "neither a table name nor a SELECT"),
        ("", "x", {}, "42601", "neither a table name nor a SELECT"),
        ("SELECT * FROM t; DROP TABLE t", "x", {}, "42601", "must be a single SELECT"),
        ("SELECT * FROM t) a, (SELECT 1", "x", {}, "42601", "syntax error"),
        ("SELECT id, 1 / (id - 3) AS x FROM t", "x", {}, "22012", "division by zero"),
        ("DELETE FROM t RETURNING *", "x", {}, "25006", "source must not write"),
        ("WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d", "x", {}, "25006", "source must not write"),
        ("WITH c AS (SELECT 1) DELETE FROM t RETURNING *", "x", {}, "25006", "source must not write"),
        ("SELECT * FROM t FOR UPDATE", "x", {}, "25006", "source must not write"),
        (None, "x", {}, "22004", "source must not be null"),
        ("t", None, {}, "22004", "features must not be null"),
        ("t", "z", {}, "42703", 'column "z" does not exist'),
        ("t", '"X"', {}, "42703", 'Perhaps you meant "x"'),
        ("t", "x + 1", {}, "42601", "not a list of column names"),
        ("t", "x,", {}, "42601", "not a list of column names"),
        ("t", "x, X", {}, "22023", "named twice"),
        ("SELECT id, x, y AS x FROM t", "x", {}, "42702", 'column "x" is ambiguous'),
        ("SELECT id, x::text FROM t", "x", {}, "42804", "of type text cannot be a feature"),
        ("SELECT id, x, ARRAY[y] AS v FROM t", "x, v", {}, "42804", "must be the only feature"),
        ("SELECT id FROM t", "*", {}, "22023", "matches no column"),
        ("SELECT id, array_fill(1, ARRAY[id]) AS v FROM t", "v", {}, "2202E", "row with id 2 has 2 elements"),
        ("SELECT id, ARRAY[[x], [y]] AS v FROM t", "v", {}, "2202E", "several dimensions"),
        ("SELECT id, array_fill(1, ARRAY[4097]) AS v FROM t", "v", {}, "54000", "limit of 4096"),
        ("SELECT id, cube(x, y) AS c FROM t", "c", {}, "22023", "not a point in the row with id"),
        ("SELECT x FROM t", "x", {}, "42703", "no primary key and no column"),
        ("SELECT nullif(id, 2) AS id, x FROM t", "x", {}, "22004", "holds a null"),
        ("SELECT nullif(id, 2)::text AS id, x FROM t", "x", {}, "22004", "holds a null"),
        ("SELECT nullif(id, 2) AS id, x FROM t", "x", {"id_column": "x, id"}, "22004", "holds a null"),
        ("t", "x", {"id_column": "y"}, "23505", "Several rows have id 0"),
        ("SELECT y::text AS id, x FROM t", "x", {}, "23505", 'Several rows have key "0"'),
        ("SELECT id / 2.0 AS id, x FROM t", "x", {}, "22003", "not a whole number"),
        ("SELECT id * 1e19::float8 AS id, x FROM t", "x", {}, "22003", "not a whole number"),
        ("t", "x", {"eps": -1}, "22023", "eps must be at least 0, not -1"),
        ("t", "x", {"eps": float("nan")}, "22023", "not NaN"),
        ("t", "x", {"eps": float("inf")}, "22023", "not Infinity"),
        ("t", "x", {"min_points": 0}, "22023", "min_points must be at least 1"),
        ("t", "x", {"rho": -1}, "22023", "rho must be at least 0"),
        ("t", "x", {"borders": None}, "22004", "borders must not be null"),
        (
            "t",
            "x",
            {"metric": "euclid"},
            "22023",
            'unrecognized metric "euclid"\nHINT:  Use one of euclidean, man',
        ),
        ("t", "x", {"method": "rtree"}, "22023", 'unrecognized method "rtree"'),
        ("t", "x", {"missing": "drop"}, "22023", 'unrecognized missing "drop"'),
        ("t", "x", {"options": '{"speed": 1}'}, "22023", 'unrecognized option "speed"'),
        ("t", "x", {"options": "[]"}, "22023", "must be a JSON object"),
        ("t", "x", {"params": ["1"]}, "22023", "which no query uses"),
        ("SELECT * FROM t WHERE x > $1", "x", {}, "22023", "params has 0 values"),
        ("SELECT * FROM t WHERE x > $1", "x", {"params": ["0 OR true"]}, "22P02", "invalid input syntax"),
        ("t", "x", {"weight_column": "y"}, "22023", "min_points must be given"),
        ("SELECT id, x, -y AS w FROM t", "x", {"weight_column": "w", "min_points": 2}, "22023", "with id 2"),
        ("t", "x", {"time_column": "y", "time_eps": "1 day"}, "42804", "must be a date or a timestamp"),
        ("t", "x", {"time_eps": "1 day"}, "22023", "time_column must be given"),
        ("SELECT *, now() AS at FROM t", "x", {"time_column": "at"}, "22023", "time_eps must be given"),
        (
            "SELECT *, now() AS at FROM t",
            "x",
            {"time_column": "at", "time_eps": "-1 s"},
            "22023",
            "not negative",
        ),
    ],
)
def test_bad_input_gets_a_clean_error(t, source, features, named, sqlstate, message):
    with refused(t, sqlstate, message):
        labels(t, source, features, **{"eps": 1, **named})
    assert t.execute("SELECT count(*) FROM t").fetchone() == (3,)


def test_a_primary_key_and_another_id_column_need_a_choice(t):
    t.execute("ALTER TABLE t ADD PRIMARY KEY (x)")
    with refused(t, "42702", "Choose one with id_column"):
        labels(t, "t", "x, y", 5, 2)
    assert labels(t, "t", "x, y", 5, 2, id_column="id") == PAIR_AND_NOISE


def test_a_table_of_many_columns_and_emptied_pages(sql):
    columns = ", ".join(f"id / 2 * 9 AS c{number}" for number in range(300))
    sql.execute(f"CREATE TABLE t AS SELECT id, {columns} FROM generate_series(0, 2999) id")
    sql.execute("DELETE FROM t WHERE id BETWEEN 100 AND 2499")
    assert labels(sql, "t", "*", 1, 2) == [(row // 2, "core") for row in range(600)]
