import time

import pytest
from psycopg import errors
from psycopg.types.json import Jsonb

both = pytest.mark.parametrize("function", ["kmeans", "birch"])


def source(*values):
    return (
        f"SELECT id, x FROM unnest(ARRAY[{', '.join(map(str, values))}]::float8[]) WITH ORDINALITY t(x, id)"
    )


def labelled(sql, function, rows, arguments):
    query = f"SELECT cluster, kind, distance FROM {function}(%s, 'x', {arguments}) ORDER BY id"
    return sql.execute(query, [rows]).fetchall()


@both
def test_k_above_the_distinct_count(sql, function):
    found = labelled(sql, function, source(2, 2, 2, 8, 8, 8), "3")
    assert found == [(0, "member", 0)] * 3 + [(1, "member", 0)] * 3


@both
def test_null_rows_are_skipped(sql, function):
    found = labelled(sql, function, source("NULL", 1, 9), "2")
    assert found == [(None, "skipped", None), (0, "member", 0), (1, "member", 0)]


@both
def test_no_rows(sql, function):
    assert labelled(sql, function, source(1) + " WHERE false", "2") == []


@both
def test_centres_are_the_weighted_means_of_each_partition_in_original_units(sql, function):
    sql.execute("""CREATE TABLE t AS
                   SELECT id, id % 2 AS part, id % 3 * 1000 + id AS x, id % 3 * 0.5 AS y, id % 4 + 1 AS w
                   FROM generate_series(1, 60) id""")
    arguments = "'t', 'x, y', 3, partition_by => 'part', weight_column => 'w', standardize => true"
    centres = sql.execute(f"SELECT * FROM {function}_centres({arguments})").fetchall()
    expected = sql.execute(f"""
        SELECT cluster, ARRAY[sum(w * x)::float8 / sum(w), sum(w * y) / sum(w)], count(*), sum(w),
               sqrt(sum(w * distance ^ 2) / sum(w)), part::text
        FROM {function}({arguments}) JOIN t USING (id) GROUP BY cluster, part ORDER BY cluster""").fetchall()
    assert len(centres) == 6
    assert centres == [
        (c, pytest.approx(at), n, w, pytest.approx(r), part) for c, at, n, w, r, part in expected
    ]


def test_birch_without_k_and_with_outliers(sql):
    rows = source(*[0, 0.1, 0.2, 5, 5.1] * 8, 99)
    assert [row[0] for row in labelled(sql, "birch", rows, "threshold => 0.5")] == [0, 0, 0, 1, 1] * 8 + [2]
    assert labelled(sql, "birch", rows, "2, outliers => true")[-1] == (None, "noise", pytest.approx(93.95))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("kmeans", "NULL", "k must not be null"),
        ("kmeans", "0", "k must be at least 1"),
        ("kmeans", "100001", "k must be at most 100000"),
        ("kmeans", "2, starts => 0", "starts must be at least 1"),
        ("kmeans", "2, metric => 'manhattan'", "does not take metric"),
        ("birch", "2, -1", "threshold must be at least 0"),
        ("birch", "5, max_entries => 4", "max_entries must be at least k"),
        ("birch", "2, branching => 257", "branching must be at most 256"),
        ("birch", """2, options => '{"outlier_radii": 3}'""", "needs outliers"),
    ],
)
def test_bad_arguments(sql, function, arguments, message):
    with pytest.raises((errors.DataError, errors.FeatureNotSupported), match=message):
        labelled(sql, function, source(1, 2), arguments)


@both
def test_a_long_run_can_be_cancelled(sql, function):
    labelled(sql, function, source(1, 2, 3), "2")
    sql.execute("SET LOCAL statement_timeout = 700")
    started = time.monotonic()
    with pytest.raises(errors.QueryCanceled):
        labelled(sql, function, "SELECT id, random() AS x FROM generate_series(1, 200000) id", "50000")
    assert time.monotonic() - started < 10


@both
@pytest.mark.parametrize("options", [{"k": 4, "standardize": True}, {"k": 4, "metric": "cosine"}])
def test_a_stored_model_repeats_the_fit(sql, function, options):
    sql.execute(
        "CREATE TABLE t AS SELECT id, sin(id) * 9 AS x, cos(id * 7) AS y FROM generate_series(1, 200) id"
    )
    sql.execute("SELECT cluster_fit('m', 't', 'x, y', %s, %s)", [function, Jsonb(options)])
    arguments = ", ".join(f"{name} => {value!r}" for name, value in options.items())
    fitted = sql.execute(
        f"SELECT id, cluster FROM {function}('t', 'x, y', {arguments}) ORDER BY id"
    ).fetchall()
    assert sql.execute("SELECT id, cluster FROM cluster_predict('m', 't') ORDER BY id").fetchall() == fitted
