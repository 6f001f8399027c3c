"""dbscan() on more rows than fit pgclust.max_memory gives what it gives in memory."""

import os
import re

import numpy as np
import pytest

import oracles
from queries import call, counts, fill, labels, messages, refused

pytestmark = pytest.mark.both_engines

ROWS = 12_000


def in_tiles(connection, *positional, memory="1MB", **named):
    """The whole result, the number of tiles, and the messages to the user."""
    connection.execute(f"SET LOCAL pgclust.max_memory = '{memory}'")
    with messages(connection, "debug1") as received:
        query = f"SELECT * FROM {call('dbscan', *positional, **named).as_string()} ORDER BY id, key"
        result = connection.execute(query).fetchall()
    tiles = [int(found[1]) for _, text, _ in received if (found := re.match(r"pgclust: (\d+) tiles", text))]
    return (
        result,
        sum(tiles),
        [text for level, text, _ in received if level != "DEBUG" and "the tiles" not in text],
    )


def assert_same_in_tiles(connection, *positional, **named):
    expected, no_tiles, expected_messages = in_tiles(connection, *positional, **{**named, "memory": "1GB"})
    found, tiles, found_messages = in_tiles(connection, *positional, **named)
    assert (no_tiles, tiles > 5) == (0, True)
    assert found == expected
    assert found_messages == expected_messages
    return {row[2] for row in found}


def blobs(rng, dims):
    centres = rng.uniform(0, 60, (30, dims))
    return (
        centres[rng.integers(0, 30, ROWS)] + rng.normal(size=(ROWS, dims)) * rng.choice([1, 1, 9], (ROWS, 1))
    ).round(1)


def store(connection, points, rng):
    fill(
        connection,
        "t",
        "id int, v float8[]",
        ((row, points[row].tolist()) for row in rng.permutation(ROWS).tolist()),
    )


@pytest.mark.parametrize(
    ("dims", "metric", "eps", "named"),
    [
        (1, "euclidean", 0.1, {"min_points": 40, "memory": "850kB"}),
        (2, "euclidean", 0.5, {}),
        (2, "chebyshev", 0.3, {"borders": False}),
        (3, "manhattan", 1.2, {"method": "kdtree"}),
        (8, "euclidean", 2.2, {"memory": "2MB"}),
        (3, "cosine", 1e-5, {}),
        (2, "geodesic", 40_000, {}),
    ],
)
def test_every_metric(sql, dims, metric, eps, named):
    rng = np.random.default_rng(dims)
    store(
        sql,
        np.add(blobs(rng, dims), [150, 20]).clip(None, [999, 90])
        if metric == "geodesic"
        else blobs(rng, dims),
        rng,
    )
    assert len(assert_same_in_tiles(sql, "t", "v", eps, metric=metric, **named)) >= 2


@pytest.mark.parametrize("min_points", [5, 3000, ROWS])
@pytest.mark.parametrize("skew", ["copies", "one crowded spot", "exponential", "a line"])
def test_skewed_rows(sql, skew, min_points):
    rng = np.random.default_rng(0)
    points = blobs(rng, 2)
    crowd = {
        "copies": np.full((10_000, 2), 30.0),
        "one crowded spot": 30 + rng.normal(size=(10_000, 2)) * 0.3,
        "exponential": 2.0 ** rng.uniform(-300, 300, (10_000, 2)),
        "a line": np.column_stack([np.zeros(10_000), np.arange(10_000) * 0.3]),
    }[skew]
    points[:10_000] = crowd
    store(sql, points, rng)
    assert_same_in_tiles(sql, "t", "v", 0.5, min_points)


@pytest.mark.parametrize(
    "named",
    [
        {"eps": 1.0, "min_points": 6, "weight_column": "w"},
        {"eps": 1.5, "partition_by": "part", "time_column": "day", "time_eps": "2 days"},
        {"eps": 0.05, "standardize": True, "missing": "mean", "partition_by": "part"},
        {"eps": 0.03, "min_points": 5, "standardize": True, "weight_column": "w"},
        {"eps": 0.5, "id_column": "name"},
        {"eps": 0.5, "id_column": "part, id", "missing": "mean", "min_points": 30000, "weight_column": "id"},
    ],
)
def test_the_common_arguments(sql, named):
    rng = np.random.default_rng(1)
    points = blobs(rng, 2)
    points[rng.integers(0, ROWS, 50), 0] = np.nan
    rows = [
        (
            row,
            f'k"{row}',
            *points[row].tolist(),
            [0, 0.1, 0.7, 3, None][row % 5],
            row % 7,
            f"2020-01-0{1 + row % 9}",
        )
        for row in rng.permutation(ROWS).tolist()
    ]
    fill(sql, "t", "id int, name text, x float8, y float8, w float8, part int, day date", rows)
    sql.execute("ANALYZE t; SET LOCAL transaction_read_only = on")
    assert {"core", "border", "noise"} <= assert_same_in_tiles(sql, "t", "x, y", **named)


def test_leading_nulls_and_nothing_but_nulls(sql):
    source = "SELECT id, CASE WHEN id > {} THEN ARRAY[id % 100, id / 100] END AS v FROM generate_series(1, 40000) id"
    assert assert_same_in_tiles(sql, source.format(30_000), "v", 1, 5) >= {"core", "skipped"}
    assert {row[2] for row in in_tiles(sql, source.format(40_000), "v", 1, metric="cosine")[0]} == {"skipped"}


@pytest.mark.parametrize(
    ("key", "x", "named", "sqlstate", "message"),
    [
        ("least(n, 29999)", "n", {}, "23505", "Several rows have id 29999"),
        ("'k' || least(n, 29999)", "n", {}, "23505", 'Several rows have key "k29999"'),
        ("1", "n", {}, "23505", "Several rows have id 1"),
        ("'k' || n", "nullif(n, 9999)", {"missing": "error"}, "22004", 'row with key "k9999"'),
        ("n", "1 / (n - 29000)", {}, "22012", "division by zero"),
        ("n", "array_fill(n, ARRAY[9])", {}, "53200", "pgclust.max_memory is 1024 kB"),
        ("n", "n", {"method": "scan"}, "53200", "(?s)is 1024 kB.*other than gist and scan"),
        ("n", "n * 2", {"min_points": 1}, "53200", "pgclust.max_memory is 1024 kB"),
    ],
)
def test_errors_are_those_of_memory_and_leave_nothing_behind(sql, key, x, named, sqlstate, message):
    sql.execute("SET LOCAL pgclust.max_memory = '1MB'")
    with refused(sql, sqlstate, message):
        labels(sql, f"SELECT {key} AS id, {x} AS x FROM generate_series(1, 30000) n", "x", 1, **named)
    assert (
        sql.execute(
            "SELECT name FROM pg_cursors WHERE name <> '' UNION SELECT name FROM pg_ls_tmpdir()"
        ).fetchall()
        == []
    )


@pytest.mark.server_only
def test_temporary_files_are_limited_and_go_away_on_cancel(sql):
    sql.execute(
        "CREATE TABLE t AS SELECT id, random() AS x, random() AS y FROM generate_series(1, 150000) id"
    )
    sql.execute("SET LOCAL pgclust.max_memory = '4MB'")
    for setting, sqlstate in (("temp_file_limit = '1MB'", "53400"), ("statement_timeout = '200ms'", "57014")):
        with refused(sql, sqlstate, "temp_file_limit|statement timeout"):
            sql.execute(f"SET LOCAL {setting}")
            counts(sql, "t", "x, y", 0.2, 50000)
        assert sql.execute("SELECT name FROM pg_ls_tmpdir()").fetchall() == []
    assert counts(sql, "t", "x, y", 0.01, 5) == (1, 150000, 0)


def test_random_inputs_and_arguments(sql):
    for seed in range(int(os.environ.get("PGCLUST_TILE_SEEDS", "4"))):
        rng = np.random.default_rng(seed)
        dims = int(rng.integers(2, 4))
        points = blobs(rng, dims) * rng.choice([1, 0.1], (ROWS, 1)) // rng.choice([0.01, 1])
        rows = [(n, points[n].tolist(), n % 4 / 2, n % 3, f"2020-01-0{1 + n % 9}") for n in range(ROWS)]
        fill(sql, "t", "id int, v float8[], w real, part int, day date", rows)
        gaps = np.abs(points[:200, None] - points[200:1200]).sum(axis=2)
        eps = float(np.quantile(gaps[gaps > 0], rng.choice([0.0005, 0.003, 0.03])))
        named = {"metric": str(rng.choice(oracles.FLAT_METRICS)), "memory": "1100kB"}
        for role in (
            {"weight_column": "w"},
            {"partition_by": "part"},
            {"time_column": "day", "time_eps": "1 day"},
        ):
            named |= role if rng.random() < 0.3 else {}
        assert_same_in_tiles(sql, "t", "v", eps, int(rng.choice([3, 10, 200])), **named)
