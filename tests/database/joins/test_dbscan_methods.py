"""Every method, through SQL, against the brute-force oracle and the known hard cases."""

import json

import numpy as np
import pytest

import oracles
from queries import METHODS, counts, fill, fill_points, labels, messages, refused

pytestmark = pytest.mark.both_engines

NOISE = (None, "noise")
CORE0, CORE1, BORDER0 = (0, "core"), (1, "core"), (0, "border")


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_every_method_equals_the_oracle_on_shuffled_rows(sql, metric):
    for seed in range(5 if metric == "geodesic" else 14):
        rng = np.random.default_rng(500 + seed)
        points, eps, matrix = oracles.hard_input(rng, metric, 120)
        features = fill_points(sql, points, rng.permutation(len(points)))
        if points.shape[1] == 2 and abs(points).max() < 1e100 and seed % 2:
            sql.execute("CREATE INDEX ON t USING gist (point(x0, x1))")
        borders = seed % 5 > 0
        expected = oracles.dbscan(matrix, eps, 3, borders=borders)
        for method in METHODS:
            found = labels(sql, "t", features, eps, 3, method=method, metric=metric, borders=borders)
            assert found == expected, (seed, method)


@pytest.mark.parametrize("metric", oracles.METRICS)
def test_weights_time_and_partitions_equal_the_oracle(sql, metric):
    for seed in range(3):
        rng = np.random.default_rng(700 + seed)
        points, eps, matrix = oracles.hard_input(rng, metric, 120)
        count = len(points)
        weights, days, groups = rng.choice([0, 0.3, 0.7, 2], count), *rng.integers(0, [[6], [3]], (2, count))
        rows = [
            (i, points[i].tolist(), weights[i], f"2020-01-0{days[i] + 1}", [None, "a", ""][groups[i]])
            for i in rng.permutation(count).tolist()
        ]
        fill(sql, "t", "id int, v float8[], w numeric, day date, part text", rows)
        allowed = (groups[:, None] == groups) & (abs(days[:, None] - days) <= 2)
        expected = oracles.dbscan(matrix, eps, 2, weights=weights, allowed=allowed)
        roles = {"weight_column": "w", "partition_by": "part", "time_column": "day", "time_eps": "2 days"}
        for method in METHODS:
            assert labels(sql, "t", "v", eps, 2, method=method, metric=metric, **roles) == expected, (
                seed,
                method,
            )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("points", "eps", "min_points", "expected"),
    [
        ([3, 4], 5, 3, [NOISE] * 2),
        ([10, 11, 12], 5, 3, [CORE0] * 3),
        ([(0, 0), (3, 4)], 5, 2, [CORE0] * 2),
        ([0, 1, 2, 3, 6, 9, 10, 11, 12], 3, 4, [CORE0] * 4 + [BORDER0] + [CORE1] * 4),
        ([0, 2, 3, 4], 2, 3, [BORDER0] + [CORE0] * 3),
        ([1.8e9 + step for step in (0, 1, 2, 10, 11, 12)], 1.5, 2, [CORE0] * 3 + [CORE1] * 3),
        ([(0, 0), (1e7, 0), (2e7, 0)], 0.001, 2, [NOISE] * 3),
        ([0, 1, np.nan, 2], 1, 2, [CORE0, CORE0, (None, "skipped"), CORE0]),
        ([(-1.7e308, 0), (1.7e308, 0), (1.6e308, 0)], 2e307, 2, [NOISE, CORE0, CORE0]),
        ([(0, 1e300), (5e-324, 1e300), (2e-323, 1e300)], 5e-324, 2, [CORE0, CORE0, NOISE]),
        ([(0, 0), (1e-200, 5)], 1.7e308, 2, [CORE0, CORE0]),
    ],
)
def test_known_hard_cases(sql, method, points, eps, min_points, expected):
    features = fill_points(sql, np.array(points, float).reshape(len(points), -1))
    assert labels(sql, "t", features, eps, min_points, method=method) == expected


@pytest.mark.parametrize("method", METHODS)
def test_many_copies_of_one_point_need_little_memory(sql, method):
    sql.execute("CREATE TABLE t AS SELECT id, point(1.5, 2) AS p FROM generate_series(1, 200000) id")
    sql.execute("SET LOCAL pgclust.max_memory = '96MB'")
    assert counts(sql, "t", "p", 1, 5, method=method) == (1, 200000, 0)


@pytest.mark.parametrize("method", METHODS)
def test_an_eps_that_joins_all_pairs_needs_little_memory(sql, method):
    sql.execute("CREATE TABLE t AS SELECT id, id % 41 AS x, id / 41 AS y FROM generate_series(1, 1200) id")
    # The 719,400 pairs alone would take 11 MB.
    sql.execute("SET LOCAL pgclust.max_memory = '2MB'")
    assert counts(sql, "t", "x, y", 1000, 5, method=method) == (1, 1200, 0)


def test_a_decimal_lattice_has_one_answer_in_every_type_and_index(sql):
    points = np.array([(x / 10, y / 10) for x in range(30) for y in range(30)])
    fill_points(sql, points)
    sql.execute("""
        CREATE TABLE typed AS SELECT id, point(x0, x1) AS p, cube(ARRAY[x0, x1]) AS c FROM t;
        CREATE INDEX ON typed USING gist (p); CREATE INDEX ON typed USING gist (c)""")
    expected = oracles.dbscan(oracles.distances(points), 0.5, 78)
    assert len(set(expected)) > 2
    for column, method in (("p", "gist"), ("c", "gist"), ("p", "grid"), ("c", "kdtree"), ("p", "scan")):
        assert labels(sql, "typed", column, 0.5, 78, method=method) == expected


def test_threads_do_not_change_the_result(sql, placement):
    if placement == "server":
        sql.execute("SELECT pgclust.set_ceilings(threads => 8)")
    sql.execute("SELECT setseed(0.5)")
    sql.execute("CREATE TABLE t AS SELECT id, random() AS x, random() AS y FROM generate_series(1, 40000) id")
    results = []
    for threads, method in ((1, "grid"), (5, "grid"), (5, "kdtree")):
        sql.execute(f"SET LOCAL pgclust.threads = {threads}")
        results.append(labels(sql, "t", "x, y", 0.006, 5, method=method))
    assert results[0] == results[1] == results[2]
    assert len(set(results[0])) > 100


def test_default_min_points_is_twice_the_dimensions_within_limits(sql):
    for dims, min_points in ((1, 4), (3, 6), (15, 20)):
        for rows, kind in ((min_points, "core"), (min_points - 1, "noise")):
            assert {kind for _, kind in labels(sql, "t", fill_points(sql, np.zeros((rows, dims))), 1)} == {
                kind
            }


def test_rho_is_for_the_grid(sql):
    fill_points(sql, [[0], [1], [9]])
    assert labels(sql, "t", "x0", 1, 2, method="grid", rho=0.001) == [CORE0, CORE0, NOISE]
    with refused(sql, "22023", 'method "kdtree" does not take rho'):
        labels(sql, "t", "x0", 1, 2, method="kdtree", rho=0.001)


def index_searches(connection, *arguments, **named):
    """The indexes that the join's plan searches, and the result."""

    def walk(node):
        own = [node["Index Name"]] if "Index Cond" in node else []
        return own + [name for child in node.get("Plans", ()) for name in walk(child)]

    with messages(connection, "debug1") as received:
        result = labels(connection, *arguments, method="gist", **named)
    (plan,) = [text.partition("join plan ")[2] for _, text, _ in received if "join plan " in text]
    return walk(json.loads(plan)), result


@pytest.mark.parametrize(
    ("value", "key", "named"),
    [
        ("point(x0, x1)", "id", {}),
        ("point(x0, x1)", "to_char(id, '000')", {}),
        ("cube(ARRAY[x0, x1])", "id", {}),
        pytest.param("ST_Point(x0, x1)", "id", {}, marks=pytest.mark.postgis),
        pytest.param("ST_Point(x0, x1)::geography", "id", {"metric": "geodesic"}, marks=pytest.mark.postgis),
    ],
)
def test_the_plan_uses_the_tables_index_or_that_of_a_copy(sql, value, key, named):
    fill_points(sql, np.random.default_rng(1).integers(0, 40, (300, 2)))
    sql.execute(f"CREATE TABLE g AS SELECT {key} AS id, {value} AS v FROM t")
    arguments = ("g", "v", 250_000 if named else 2, 4)
    expected = labels(sql, *arguments, **named)

    (index,), result = index_searches(sql, *arguments, **named)
    assert index.startswith("pgclust_copy")
    assert result == expected
    assert sql.execute("SELECT FROM pg_class WHERE relname LIKE 'pgclust_copy%'").fetchall() == []

    sql.execute("CREATE INDEX own ON g USING gist (v); SET LOCAL transaction_read_only = on")
    assert index_searches(sql, *arguments, **named) == (["own"], expected)
    assert sql.execute("SELECT pg_stat_get_xact_numscans('own'::regclass)").fetchone()[0] >= 300


def test_a_partial_index_is_not_trusted(sql):
    fill_points(sql, [[0, 0], [1, 0], [2, 0]])
    sql.execute("CREATE INDEX ON t USING gist (point(x0, x1)) WHERE id > 1")
    (index,), result = index_searches(sql, "t", "x0, x1", 1, 2)
    assert index.startswith("pgclust_copy")
    assert result == [CORE0] * 3


def test_a_partitioned_table_uses_its_partitions_indexes(sql):
    sql.execute("""
        CREATE TABLE t (id int PRIMARY KEY, p point) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5); CREATE TABLE high PARTITION OF t DEFAULT;
        INSERT INTO t SELECT id, point(id, 0) FROM generate_series(0, 9) id; CREATE INDEX ON t USING gist (p)""")
    assert index_searches(sql, "t", "p", 1, 2) == (["low_p_idx", "high_p_idx"], [CORE0] * 10)
