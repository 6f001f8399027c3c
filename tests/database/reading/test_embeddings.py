import numpy as np
import pytest

import oracles
from queries import METHODS, counts, fill, labels, messages, refused

pytestmark = pytest.mark.both_engines

pgvector = pytest.mark.pgvector


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize(
    "kind", ["real[]", pytest.param("vector", marks=pgvector), pytest.param("halfvec", marks=pgvector)]
)
def test_wide_rows_equal_the_oracle_at_a_tied_eps(sql, kind, metric):
    rng = np.random.default_rng(8)
    vectors = (rng.normal(size=(6, 384)).repeat(25, axis=0) + rng.normal(size=(150, 384)) / 3).astype(
        np.float16
    )
    fill(sql, "t", "id int, v real[]", enumerate(vectors.astype(float).tolist()))
    matrix = oracles.distances(vectors, metric)
    tie = float(np.sort(matrix, axis=None)[700])
    for eps in (tie, float(np.nextafter(tie, 0))):
        found = labels(sql, f"SELECT id, v::{kind} FROM t", "v", eps, 2, metric=metric)
        assert found == oracles.dbscan(matrix, eps, 2)


@pytest.mark.parametrize("method", METHODS)
def test_the_most_dimensions_and_a_zero_vector(sql, method):
    source = "SELECT id, array_fill(id - 2, ARRAY[4096])::real[] AS v FROM generate_series(1, 4) id"
    with messages(sql) as received:
        found = labels(sql, source, "v", 1e-12, 2, metric="cosine", method=method)
    assert found == [(None, "noise"), (None, "skipped"), (0, "core"), (0, "core")]
    assert [text for _, text, _ in received] == ['skipped 1 row with a missing value in "v"']


@pgvector
def test_a_vector_needs_a_metric(sql):
    with refused(sql, "22023", "metric => 'cosine' or 'euclidean'"):
        labels(sql, "SELECT 1 AS id, '[1,2]'::vector AS v", "v", 1)


def test_embeddings_are_held_once_in_float4(sql):
    # 41 MB of input, out of id order and with a row to skip, so both rearrangements must work in place.
    source = """
        SELECT 2500 - n AS id, CASE WHEN n <> 7 THEN array_fill(1::real, ARRAY[4095]) || (n % 5 * 100)::real END AS v
        FROM generate_series(1, 2500) n"""
    sql.execute("SET LOCAL pgclust.max_memory = '56MB'")
    assert counts(sql, source, "v", 0.0001, 400, metric="cosine") == (5, 2499, 0)
