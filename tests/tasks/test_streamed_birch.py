"""birch() on more rows than fit pgclust.max_memory gives what it gives in memory, to the last digit."""

import json

import numpy as np
import pytest

from queries import call, fill, labels, messages, refused

pytestmark = pytest.mark.both_engines

ROWS = 16_000
LEFT_BEHIND = "SELECT name FROM pg_cursors WHERE name <> '' UNION SELECT name FROM pg_ls_tmpdir()"


@pytest.fixture(scope="module", autouse=True)
def table(module_db):
    """Partition 0 has half of the rows, the others few, and partition 40 none that is usable."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-60, 60, (9, 12))[rng.integers(0, 9, ROWS)] + rng.normal(size=(ROWS, 12))
    points[rng.integers(0, ROWS, 50), 0] = np.nan
    points[rng.integers(0, ROWS, 5)] = 0
    parts = rng.integers(1, 12, ROWS) * rng.integers(0, 2, ROWS)
    rows = [(-1, "k", None, None, None, 1, 40)]
    rows += [
        (
            n,
            f'k"{n}',
            *points[n, :2].tolist(),
            points[n].tolist(),
            [0, 0.1, 0.7, 3, None][n % 5],
            int(parts[n]),
        )
        for n in rng.permutation(ROWS).tolist()
    ]
    fill(module_db, "t", "id int, name text, x float8, y float8, v float4[], w float8, part int", rows)


def run(connection, memory, function, *positional, **named):
    """The result, whether it was streamed, and the messages to the user."""
    connection.execute(f"SET LOCAL pgclust.max_memory = '{memory}'")
    with messages(connection, "debug1") as received:
        query = f"SELECT * FROM {call(function, *positional, **named).as_string()} r ORDER BY r"
        result = connection.execute(query).fetchall()
    streamed = any("pass in batches" in text for _, text, _ in received)
    return result, streamed, sorted(text for level, text, _ in received if level != "DEBUG")


@pytest.mark.parametrize(
    ("source", "features", "named"),
    [
        ("t", "x, y", {"k": 9, "refine": 3, "outliers": True}),
        ("t", "x, y", {"threshold": 0.5, "id_column": "name"}),
        ("t", "v", {"k": 20, "metric": "cosine", "weight_column": "w"}),
        ("t", "v", {"k": 4, "metric": "cosine", "standardize": True, "id_column": "part, id"}),
        ("t", "x, y", {"k": 3, "partition_by": "part", "weight_column": "w", "standardize": True}),
        ("t", "v", {"k": 3, "partition_by": "part", "missing": "mean"}),
        ("SELECT id, x * 1e300 AS x, y, 0 AS w FROM t", "x", {"k": 5, "weight_column": "w"}),
        ("SELECT id, CASE WHEN id > 5000 THEN v END AS v FROM t ORDER BY id", "v", {"k": 5}),
    ],
)
def test_the_same_as_in_memory(sql, source, features, named):
    sql.execute("SET LOCAL transaction_read_only = on")
    for function in ("birch", "birch_centres"):
        expected, streamed, expected_messages = run(
            sql, "1GB", function, source, features, max_entries=150, **named
        )
        assert not streamed
        assert len(expected) >= 4
        found = run(sql, "1MB", function, source, features, max_entries=150, **named)
        assert found == (expected, True, expected_messages)
    assert sql.execute(LEFT_BEHIND).fetchall() == []


@pytest.mark.parametrize("common", [{}, {"partition_by": "part", "standardize": True, "missing": "mean"}])
def test_models_and_labelling_need_not_hold_the_rows(sql, common):
    options = json.dumps({"k": 4, "max_entries": 150, **common})

    def nightly(memory, suffix):
        fit = run(sql, memory, "cluster_fit", f"fitted{suffix}", "t", "v", "birch", options)
        names = {"output_table": f"labelled{suffix}", "model": f"kept{suffix}"}
        first, again = (
            run(sql, memory, "cluster_table", "t", "v", "birch", options, **names) for _ in range(2)
        )
        assert [result[1] for result in (fit, first, again)] == [memory == "1MB"] * 3
        predicted = [
            run(sql, "1GB", "cluster_predict", model + suffix, "t")[0] for model in ("fitted", "kept")
        ]
        stored = sql.execute(f"SELECT id, cluster FROM labelled{suffix} ORDER BY id").fetchall()
        assert stored == [row[:2] for row in predicted[0]] == [row[:2] for row in predicted[1]]
        return stored, [result[0][0][:-1] for result in (fit, first, again)]

    assert nightly("1MB", "_small") == nightly("1GB", "_large")


def test_a_streamed_model_skips_what_its_fit_skipped(sql):
    source = "SELECT id, x, y, CASE WHEN id % 1000 = 1 THEN -id ELSE part END AS part FROM t"
    named = {"k": 2, "max_entries": 150, "metric": "cosine", "standardize": True, "partition_by": "part"}
    assert run(sql, "1MB", "cluster_fit", "m", source, "x, y", "birch", json.dumps(named))[1]
    fitted = run(sql, "1GB", "birch", source, "x, y", **named)[0]
    assert {row[2] for row in fitted if row[0] % 1000 == 1} == {"skipped"}
    assert run(sql, "1GB", "cluster_predict", "m", source)[0] == [row[:4] for row in fitted]


def test_dbscan_labels_a_table_in_tiles_but_its_model_must_fit(sql):
    expected = run(sql, "1GB", "dbscan", "t", "x, y", 0.3)[0]
    for changed in (sum(row[1] is not None for row in expected), 0):
        assert run(sql, "1MB", "cluster_table", "t", "x, y", "dbscan", '{"eps": 0.3}')[0][0][4] == changed
    assert sql.execute("SELECT id, cluster FROM t ORDER BY id").fetchall() == [row[:2] for row in expected]
    with refused(sql, "53200", "(?s)pgclust.max_memory is 1024 kB.*A model of dbscan holds rows"):
        sql.execute("""SELECT cluster_table('t', 'x, y', 'dbscan', '{"eps": 0.3}', model => 'm')""")


@pytest.mark.server_only
def test_the_blocks_are_sorted_on_disk(sql):
    sql.execute("SET LOCAL pgclust.max_memory = '1MB'; SET LOCAL trace_sort = on")
    with messages(sql, "log") as received:
        labels(sql, "t", "x, y", 3, function="birch", max_entries=100)
    assert any("switching to external sort" in text for _, text, _ in received)


def test_nothing_but_nulls(sql):
    source = "SELECT id, NULL::float8[] AS v FROM generate_series(1, 90000) id"
    rows, streamed, _ = run(sql, "700kB", "birch", source, "v", 3)
    assert (streamed, len(rows), {row[2] for row in rows}) == (True, 90000, {"skipped"})


@pytest.mark.parametrize(
    ("key", "x", "named", "sqlstate", "message"),
    [
        ("least(n, 29999)", "n", {}, "23505", "Several rows have id 29999"),
        ("'k' || least(n, 29999)", "n", {}, "23505", 'Several rows have key "k29999"'),
        ("1", "n", {}, "23505", "Several rows have id 1"),
        ("'k' || n", "nullif(n, 9999)", {"missing": "error"}, "22004", 'row with key "k9999"'),
        ("n", "1 / (n - 29000)", {}, "22012", "division by zero"),
        ("n", "n", {"max_entries": 30000}, "53200", "pgclust.max_memory is 1024 kB"),
    ],
)
def test_errors_are_those_of_memory_and_leave_nothing_behind(sql, key, x, named, sqlstate, message):
    sql.execute("SET LOCAL pgclust.max_memory = '1MB'")
    source = f"SELECT {key} AS id, {x} AS x FROM generate_series(1, 30000) n"
    with refused(sql, sqlstate, message):
        labels(sql, source, "x", 3, function="birch", **{"max_entries": 100, **named})
    assert sql.execute(LEFT_BEHIND).fetchall() == []


@pytest.mark.parametrize(
    ("setting", "sqlstate"),
    [("temp_file_limit = '200kB'", "53400"), ("statement_timeout = '400ms'", "57014")],
)
@pytest.mark.server_only
def test_temporary_files_are_limited_and_go_away_on_cancel(sql, setting, sqlstate):
    with refused(sql, sqlstate, "temp_file_limit|statement timeout"):
        sql.execute(f"SET LOCAL pgclust.max_memory = '700kB'; SET LOCAL {setting}")
        labels(sql, "t", "v", 9, function="birch", max_entries=100, refine=1000, partition_by="part")
    assert sql.execute(LEFT_BEHIND).fetchall() == []
