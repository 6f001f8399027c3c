"""The grid methods' tables, and above all that clique's descriptions select exactly their clusters."""

import numpy as np
import pytest
from psycopg import sql as compose

from grids import blobs
from queries import call, fill, fill_points, refused


def select(connection, columns, function, *positional, rest="", **named):
    query = compose.SQL(f"SELECT {columns} FROM {{}} {rest}").format(call(function, *positional, **named))
    return connection.execute(query).fetchall()


def check_descriptions(connection, features, **named):
    members = dict(
        select(
            connection,
            "cluster, array_agg(id ORDER BY id)",
            "clique",
            "t",
            features,
            rest="GROUP BY 1",
            **named,
        )
    )
    clusters = select(connection, "cluster, n, description", "clique_clusters", "t", features, **named)
    assert [row[0] for row in clusters] == list(range(len(members) - (None in members)))
    assert len(clusters) > 2
    for number, n, description in clusters:
        selected = connection.execute(
            f"SELECT array_agg(id ORDER BY id) FROM t WHERE {description}"
        ).fetchone()[0]
        assert (selected, n) == (members[number], len(members[number])), description
    return [row[2] for row in clusters]


@pytest.mark.parametrize(
    ("kind", "origin", "step"),
    [
        ("float8", 0, 0.1),
        ("float4", 0, 0.1),
        ("numeric", 0, 0.1),
        ("numeric(12, 2)", -3, 0.07),
        ("int", -5000, 1),
        ("bigint", 2**60, 1),
        ("float8", 0, 1e300),
        ("float4", 0, 1e-30),
    ],
)
def test_descriptions_select_exactly_the_rows_also_on_the_edges(sql, kind, origin, step):
    # The range is 10,000 steps, so that the edges of 10 intervals fall at multiples of 1,000.1.
    rng = np.random.default_rng(0)
    places = rng.choice([1, 2, 3, 6, 7, 9], (300, 2)) * 1000.1 + rng.choice(
        [0, 0, -0.001, 0.001, -1, 1], (300, 2)
    )
    rows = [(0, 0), (10_000, 10_000), *places.round(4).tolist()]
    fill(sql, "raw", "id int, a numeric, b numeric", ((n, *row) for n, row in enumerate(rows)))
    sql.execute(
        f"""CREATE TABLE t AS SELECT id, ({origin} + a * {step})::{kind} AS "Odd ""a"" %",
            ({origin} + b * {step})::{kind} AS "order" FROM raw"""
    )
    described = check_descriptions(sql, '"Odd ""a"" %", "order"', intervals=10, density=0.015)
    assert any(" OR " in description for description in described)


@pytest.mark.parametrize(
    "value",
    [
        "ARRAY[x0, x1]::float4[]",
        "ARRAY[x0, x1]::numeric[]",
        "point(x0, x1)",
        "cube(ARRAY[x0, x1])",
        pytest.param("ST_MakePoint(x0, x1)", marks=pytest.mark.postgis),
        pytest.param("ARRAY[x0, x1]::vector", marks=pytest.mark.pgvector),
    ],
)
def test_descriptions_reach_into_a_column_that_holds_all_features(sql, value):
    for extension, sign in (("postgis", "ST_"), ("vector", "vector")):
        if sign in value:
            sql.execute(f"CREATE EXTENSION IF NOT EXISTS {extension}")
    fill_points(sql, blobs(300, 2, 3, 0.1)[0], table="raw")
    sql.execute(f"CREATE TABLE t AS SELECT id, {value} AS v FROM raw UNION ALL SELECT -1, NULL")
    check_descriptions(sql, "v")


@pytest.mark.parametrize("missing", ["skip", "mean"])
def test_descriptions_mind_partitions_gaps_and_weights(sql, missing):
    fill_points(sql, blobs(900, 2, 3)[0], table="raw")
    sql.execute(
        r"""CREATE TABLE t AS SELECT id, CASE id % 29 WHEN 0 THEN NULL WHEN 1 THEN 'NaN' ELSE x0 END::float4 AS x,
            CASE id % 31 WHEN 0 THEN '-Infinity' ELSE x1 END AS y, nullif(id % 7, 3) AS w,
            (ARRAY['it''s \', NULL])[id % 2 + 1] AS shop, date '2020-01-02' + id / 450 AS day FROM raw"""
    )
    check_descriptions(
        sql, "x, y", missing=missing, weight_column="w", partition_by="shop, day", density=0.05
    )


def test_clique_returns_a_row_per_membership_and_one_for_every_other_row(sql):
    fill(sql, "t", "id int, x int, y int", [(1, 0, 0), (2, 0, 0), (3, 0, 9), (4, 9, 5), (5, None, 0)])
    assert select(sql, "id, cluster, kind, dimensions", "clique", "t", "x, y", density=0.5) == [
        *(
            (id_, cluster, "member", dimensions)
            for id_ in (1, 2)
            for cluster, dimensions in ((1, 2), (0, 1), (2, 1))
        ),
        (3, 0, "member", 1),
        (4, None, "noise", None),
        (5, None, "skipped", None),
    ]


@pytest.mark.parametrize(
    ("function", "table"),
    [("wavecluster", "levels"), ("sting", "cells"), ("sting", "regions"), ("grid_cluster", "blocks")],
)
def test_a_table_has_the_functions_cluster_numbers_and_the_sources_units(sql, function, table):
    features = fill_points(sql, blobs(1200, 2, 3, 0.05)[0] * [1, 1000] + 500)
    sql.execute("ALTER TABLE t ADD half bool; UPDATE t SET half = id < 500")
    named = {"standardize": True, "partition_by": "half"}
    rest = "WHERE cluster IS NOT NULL GROUP BY 1 ORDER BY 1"
    rows = select(
        sql, "cluster, count(*), avg(x1)", function, "t", features, rest=f"JOIN t USING (id) {rest}", **named
    )
    parts = select(
        sql,
        "cluster, sum(n), min(lower[2]), max(upper[2])",
        f"{function}_{table}",
        "t",
        features,
        rest=rest,
        **named,
    )
    assert len(rows) >= 6
    assert [row[:2] for row in rows] == [part[:2] for part in parts]
    assert all(part[2] < row[2] < part[3] for row, part in zip(rows, parts, strict=True))


def test_stings_root_has_the_tables_statistics_in_its_own_units(sql):
    features = fill_points(sql, blobs(300, 2, 3)[0] * [1, 1000])
    columns = "n, mean[2], deviation[2], minimum[2], maximum[2]"
    (root,) = select(
        sql, columns, "sting_cells", "t", features, standardize=True, rest="WHERE parent IS NULL"
    )
    expected = sql.execute("SELECT count(*), avg(x1), stddev_pop(x1), min(x1), max(x1) FROM t").fetchone()
    assert root == pytest.approx(expected)


def test_the_coefficients_add_up_to_the_rows_and_the_merges_end_with_all_of_them(sql):
    features = fill_points(sql, np.random.default_rng(0).uniform(size=(500, 2)))
    assert select(sql, "sum(value)", "wavecluster_cells", "t", features, wavelet=" CDF(2, 2)") == [(500,)]
    assert select(sql, "max(n)", "grid_cluster_merges", "t", features, block_size=30) == [(500,)]


@pytest.mark.parametrize(
    ("function", "named", "sqlstate", "message"),
    [
        ("wavecluster", {"wavelet": "db4"}, "22023", 'unrecognized wavelet "db4"'),
        ("wavecluster", {"cell_size": 0}, "22023", "cell_size must be positive"),
        ("sting", {"eps": 1, "cell_size": 1e-6}, "54000", "eps spans"),
        ("sting", {"eps": 5e-324}, "54000", "too small"),
        ("grid_cluster", {"block_size": 0}, "22023", "block_size must be at least 1"),
        ("clique", {"density": 5}, "22023", "density must be at most 1"),
        ("clique", {"min_dimensions": 3, "max_dimensions": 2}, "22023", "max_dimensions must be at least 3"),
    ],
)
def test_bad_arguments(sql, function, named, sqlstate, message):
    features = fill_points(sql, [[0, 0], [1, 1]])
    with refused(sql, sqlstate, message):
        select(sql, "*", function, "t", features, **named)
