"""gaussian_mixture, clarans, som and neural_gas: their arguments, and their further tables against plain SQL."""

import numpy as np
import pytest

from queries import messages, refused

EVERYTHING = "'t', 'x, y', partition_by => 'part', weight_column => 'w', standardize => true"


@pytest.fixture(scope="module", autouse=True)
def _table(module_db):
    module_db.execute("""
        SELECT setseed(0.5);
        CREATE TABLE t AS
        SELECT id, id % 2 AS part, id % 3 * 1000 + random() * 90 * (1 + id % 2) AS x, id % 3 + random() / 9 AS y,
               id % 5 + 1 AS w
        FROM generate_series(1, 240) id""")


@pytest.mark.parametrize("covariance", ["full", " Diagonal"])
def test_components_are_in_the_original_units(sql, covariance):
    arguments = f"{EVERYTHING}, k => 3, covariance => '{covariance}', regularization => 1e-12"
    components = sql.execute(f"SELECT * FROM gaussian_mixture_components({arguments})").fetchall()
    assert len(components) == 6
    members = sql.execute(f"""SELECT cluster, part, w, log_density, x, y
                              FROM gaussian_mixture({arguments}) JOIN t USING (id)""").fetchall()
    members = np.array(members)
    for cluster, share, mean, deviation, matrix, n, log_likelihood, bic, _, partition in components:
        rows, peers = members[members[:, 0] == cluster], members[members[:, 1] == int(partition)]
        expected = np.cov(rows[:, 4:].T, aweights=rows[:, 2], bias=True)
        assert (n, share) == (len(rows), pytest.approx(rows[:, 2].sum() / peers[:, 2].sum()))
        assert mean == pytest.approx(np.average(rows[:, 4:], axis=0, weights=rows[:, 2]))
        assert deviation == pytest.approx(np.sqrt(expected.diagonal()))
        assert np.array(matrix) == pytest.approx(expected) if covariance == "full" else matrix is None
        assert log_likelihood == pytest.approx(peers[:, 2] @ peers[:, 3])
        free = 17 if covariance == "full" else 14
        assert bic == pytest.approx(free * np.log(peers[:, 2].sum()) - 2 * log_likelihood)


def test_medoids_are_rows_of_their_clusters(sql):
    medoids = sql.execute(f"SELECT * FROM clarans_medoids({EVERYTHING}, k => 3)").fetchall()
    expected = sql.execute(f"""
        SELECT cluster, min(id) FILTER (WHERE distance = 0), min(ARRAY[x, y]) FILTER (WHERE distance = 0), count(*),
               sum(w), sum(w * distance) / sum(w), part::text
        FROM clarans({EVERYTHING}, k => 3) JOIN t USING (id) GROUP BY cluster, part ORDER BY cluster""").fetchall()
    assert len(medoids) == 6
    assert medoids == [
        (c, row, None, pytest.approx(at), n, w, pytest.approx(mean), part)
        for c, row, at, n, w, mean, part in expected
    ]


def test_a_medoid_across_the_date_line_is_named_by_its_key(sql):
    source = (
        "SELECT * FROM (VALUES ('west', 179, 0), ('middle', -179.9, 0), ('east', -179, 0)) p(id, lon, lat)"
    )
    query = (
        "SELECT medoid_id, medoid_key, centre FROM clarans_medoids(%s, 'lon, lat', 1, metric => 'geodesic')"
    )
    assert sql.execute(query, [source]).fetchall() == [(None, "middle", [-179.9, 0])]


@pytest.mark.parametrize("function", ["som", "neural_gas"])
def test_units_and_edges_join_to_the_rows(sql, function):
    units = sql.execute(f"""SELECT partition, unit, cluster, n, weight, centre[1] FROM {function}_units({EVERYTHING})
                            WHERE n > 0""").fetchall()
    expected = sql.execute(f"""
        SELECT part::text, unit, cluster, count(*), sum(w), avg(x)
        FROM {function}({EVERYTHING}) JOIN t USING (id) GROUP BY 1, 2, 3 ORDER BY 1, 2""").fetchall()
    assert units == [(*row[:5], pytest.approx(row[5], abs=150)) for row in expected]
    spacings = sql.execute(f"""SELECT partition, unit, spacing FROM {function}_units({EVERYTHING})
                               WHERE spacing IS NOT NULL""").fetchall()
    expected = sql.execute(f"""SELECT partition, unit, avg(length)
                               FROM {function}_edges({EVERYTHING}), unnest(ARRAY[unit_a, unit_b]) unit
                               GROUP BY 1, 2 ORDER BY 1, 2""").fetchall()
    assert spacings == [(part, unit, pytest.approx(mean)) for part, unit, mean in expected] != []


@pytest.mark.parametrize("function", ["gaussian_mixture", "clarans", "som"])
def test_k_above_the_distinct_count(sql, function):
    source = "SELECT id, 2 + 6 * (id / 4) AS x FROM generate_series(1, 6) id"
    with messages(sql) as received:
        found = sql.execute(
            f"SELECT cluster FROM {function}(%s, 'x', k => 3) ORDER BY id", [source]
        ).fetchall()
    assert found == [(0,)] * 3 + [(1,)] * 3
    assert ["fewer clusters" in text for _, text, _ in received] == [True]


def test_a_mixture_that_is_cut_short_says_so(sql):
    with messages(sql) as received:
        sql.execute("SELECT FROM gaussian_mixture('t', 'x', 8, max_iterations => 1)")
    assert ["stopped at max_iterations, 1" in text for _, text, _ in received] == [True]


@pytest.mark.parametrize(
    ("function", "arguments", "sqlstate", "message"),
    [
        ("gaussian_mixture", "NULL", "22004", "k must not be null"),
        ("gaussian_mixture", "10001", "22023", "k must be at most 10000"),
        ("gaussian_mixture", "2, 'tied'", "22023", 'unrecognized covariance "tied"'),
        ("gaussian_mixture", "2, regularization => 0", "22023", "regularization must be at least 1e-12"),
        ("clarans", "2, num_local => 0", "22023", "num_local must be at least 1"),
        ("clarans", "2, max_neighbor => 0", "22023", "max_neighbor must be at least 1"),
        ("clarans", "5, sample_rows => 4", "22023", "sample_rows must be at least 5"),
        ("som", "200, 200", "54000", "at most 10000 units"),
        ("som", "2, 2, k => 5", "22023", "k must be at most the number of units"),
        ("som", "radius => 'NaN'", "22023", "radius must be finite"),
        ("som", "metric => 'manhattan'", "0A000", "does not take metric"),
        ("neural_gas", "1", "22023", "max_units must be at least 2"),
        ("neural_gas", """options => '{"winner_rate": 2}'""", "22023", "winner_rate must be at most 1"),
    ],
)
def test_bad_arguments(sql, function, arguments, sqlstate, message):
    with refused(sql, sqlstate, message):
        sql.execute(f"SELECT FROM {function}('t', 'x, y', {arguments})")
