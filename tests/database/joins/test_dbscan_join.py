import numpy as np
import pytest

import oracles
from queries import fill, labels, messages, refused

pytestmark = pytest.mark.both_engines


def join_labels(connection, *positional, **named):
    return labels(connection, *positional, function="dbscan_join", **named)


@pytest.mark.parametrize("key", ["{}", "to_char({}, '000')", "date '2020-01-01' + {}"])
def test_any_direction_and_repeats_equal_the_oracle(sql, key):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        pairs = rng.integers(0, 100, (int(rng.choice([0, 90, 250])), 2))
        pairs = np.concatenate([pairs, pairs[::3, ::-1], pairs[::4]])
        fill(sql, "pairs", "a int, b int", pairs.tolist())
        matrix = np.ones((100, 100)) - np.eye(100)
        matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = 0
        source = f"SELECT {key.format('n')} AS id FROM generate_series(0, 99) n"
        found = join_labels(
            sql, source, f"SELECT {key.format('a')}, {key.format('b')} FROM pairs", 4, borders=seed > 0
        )
        assert found == oracles.dbscan(matrix, 0, 4, borders=seed > 0), seed


def test_composite_keys_weights_partitions_and_shared_params(sql):
    rows = [("a", 1, 2, 0), ("a", 2, 1, 0), ("b", 1, 1, 1), ("b", 2, None, 1), ("c", 1, 9, 0)]
    fill(sql, "t", "letter text, n int, w int, part int, PRIMARY KEY (letter, n)", rows)
    source, pairs = (
        "SELECT * FROM t WHERE letter < $1",
        "SELECT a.letter, a.n, b.letter, b.n FROM t a, t b WHERE $2",
    )
    named = {"id_column": "letter, n", "weight_column": "w", "partition_by": "part", "params": ["c", "yes"]}
    with messages(sql) as received:
        found = join_labels(sql, source, pairs, 3, **named)
    assert found == [(0, "core"), (0, "core"), (None, "noise"), (None, "skipped")]
    assert "ignored 4 pairs with an id that is not in the source" in [text for _, text, _ in received]


def test_pairs_are_streamed(sql):
    sql.execute(
        "CREATE TABLE t AS SELECT generate_series(1, 700) AS id; SET LOCAL pgclust.max_memory = '1MB'"
    )
    assert set(join_labels(sql, "t", "SELECT a.id, b.id FROM t a, t b", 700)) == {(0, "core")}


@pytest.mark.parametrize(
    ("pairs", "sqlstate", "message"),
    [
        ("SELECT 1, 2, 3", "42804", "pairs must have 2 columns, not 3"),
        ("SELECT 1, 'a'", "42804", "column 2 of pairs is of type text"),
        ("SELECT 1, 1.5", "22003", "not a whole number"),
        ("UPDATE t SET id = 1", "25006", "pairs must not write"),
    ],
)
def test_bad_pairs(sql, pairs, sqlstate, message):
    with refused(sql, sqlstate, message):
        join_labels(sql, "SELECT 1 AS id", pairs, 2)
