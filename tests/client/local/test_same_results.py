"""The server's engine, the client's, and the client's on a frame give the same results, and read each other's."""

import datetime
import uuid
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import psycopg
import pytest

import pgclust
from labelling import FIRST, POINTS, add, clusters
from pgclust.api.in_client import frame_functions
from pgclust_engine.algorithms import algorithm_names, find_algorithm
from queries import fill

COLUMNS = ["id", "x", "y", "part", "w", "cluster", "at"]
NEED_K = ("birch", "clarans", "gaussian_mixture", "kmeans", "single_linkage")
WITH_MODEL = [name for name in algorithm_names() if find_algorithm(name).has_model]


@pytest.fixture(scope="module")
def frame(module_db):
    """Two partitions of three blobs, with a missing value, in no order. It is also the table `points`."""
    random, count = np.random.default_rng(0), 400
    blob = random.integers(3, size=count)
    x, y = (np.array([(10, 30), (30, 50), (50, 10)])[blob] + random.normal(size=(count, 2))).T
    x[7] = np.nan
    at = pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(random.integers(10**6, size=count), "s")
    columns = random.permutation(count) * 3, x, y, random.choice(["a", "b"], count), 1.0 + blob, blob, at
    made = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    types = "id integer PRIMARY KEY, x float8, y float8, part text, w float8, cluster integer, at timestamptz"
    fill(module_db, "points", types, made.astype(object).to_numpy().tolist())
    return made


@pytest.fixture
def engines(sql):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pgclust.ServerWarning)
        yield pgclust.connect(sql, engine="server"), pgclust.connect(sql, engine="client")


def contents(result, by_id=False):
    rows = sorted(result, key=lambda row: row["id"]) if by_id else list(result)
    return rows, {name: result[name].dtype for name in result.columns}, result.notices


def arguments_of(local):
    wanted = {"partition_by": "part"} | ({"k": 3} if local.task in NEED_K else {})
    return wanted | ({"time_column": "at"} if local.task == "cluster_summary" else {})


@pytest.mark.parametrize("name", frame_functions())
def test_every_function_gives_the_same_rows_types_and_messages(engines, frame, name):
    local = frame_functions()[name]
    arguments = {"features": ["x", "y"], **arguments_of(local)}
    expected, found = (engine.call(name, "points", **arguments) for engine in engines)
    assert len(expected)
    assert contents(found) == contents(expected)
    on_frame = getattr(pgclust, name)(frame, **arguments)
    assert contents(on_frame, "kind" in found.columns and "id" in found.columns) == contents(expected)


@pytest.mark.parametrize("name", WITH_MODEL)
def test_a_model_is_the_same_and_predicts_under_either_engine_and_for_a_frame(engines, sql, frame, name):
    arguments = {"partition_by": "part"} | ({"k": 3} if name in NEED_K else {})
    for number, engine in enumerate(engines):
        engine.fit(f"m{number}", "points", ["x", "y"], name, **arguments)
    engines[0].fit("m2", frame, ["x", "y"], name, **arguments)
    stored = [sql.execute(f"SELECT * FROM m{number} ORDER BY 1, 2").fetchall() for number in range(3)]
    assert stored[0] == stored[1] == stored[2]
    expected = contents(engines[0].cluster_predict_measures("m1", "points"), by_id=True)
    assert contents(engines[1].cluster_predict_measures("m0", "points"), by_id=True) == expected
    predicted = engines[0].cluster_predict_measures("m0", frame)
    assert contents(predicted, by_id=True) == expected
    assert predicted.id.tolist() == frame.id.tolist()


@pytest.mark.parametrize("output", [None, "o"])
@pytest.mark.parametrize("source", ["t", "a domain as the key"])
def test_labels_keep_their_numbers_from_one_engine_to_the_other(engines, sql, output, source):
    sql.execute(POINTS)
    if source != "t":
        sql.execute("CREATE DOMAIN number AS smallint; ALTER TABLE t ALTER id TYPE number")
    table = pgclust.api.arguments.SqlNames("TABLE t") if output and source != "t" else "t"
    expected = dict(FIRST)
    for turn in range(4):
        named = {"output_table": output, "model": "m", "kind_column": "kind"}
        summary = engines[1 - turn % 2].label(table, "x", eps=1, min_points=2, **named)
        assert clusters(sql, f"(SELECT id::integer, cluster FROM {output or 't'}) labelled") == expected
        assert summary.changed == (6 if turn else 14)
        new = list(range(100 + 10 * turn, 106 + 10 * turn))
        add(sql, *new)
        expected[3 + turn] = new


KEYS = {
    "uuid": ("md5(n::text)::uuid", uuid.UUID),
    "timestamptz": ("timestamptz '2020-03-01 00:00+00' + n * interval '1.25 s'", datetime.datetime),
    "timestamp": ("timestamp '2020-03-01' + n * interval '1 hour'", datetime.datetime),
    "date": ("date '2020-03-01' + n", datetime.date),
    "bytea": ("int4send(n)", bytes),
}
ODD_SETTINGS = """
    SET LOCAL TimeZone = 'Asia/Kolkata'; SET LOCAL DateStyle = 'SQL, DMY'; SET LOCAL bytea_output = escape;
    SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = -5"""


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize("key", [["id"], ["k"], ["n", "k"], ["k", "amount", "is_odd", "cluster"]])
def test_keys_come_in_their_own_types_whatever_the_settings(engines, sql, kind, key):
    value, python_type = KEYS[kind]
    sql.execute(f"""CREATE TABLE keyed AS SELECT {value} AS id, {value} AS k, n, n / 4.0 AS amount,
                    n % 2 = 1 AS is_odd, 'c' AS cluster, n / 3 * 10 AS x FROM generate_series(0, 5) n""")
    cursor = sql.execute("TABLE keyed")
    table = pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])
    sql.execute(ODD_SETTINGS)
    expected, found = (engine.dbscan("keyed", "x", 1, 2, id_column=key) for engine in engines)
    assert contents(found) == contents(expected)
    assert type(found["id" if key == ["id"] else "k"][0]) is python_type
    # A key's column that is named like one of the result's gets a prefix.
    own_names = [name.replace("cluster", "key_cluster") for name in key]
    merged = table.merge(found.to_pandas(), left_on=key, right_on=own_names, suffixes=("_table", ""))
    assert merged.groupby("cluster").x.unique().map(len).tolist() == [1, 1]
    assert len(merged) == 6


def test_a_model_and_a_medoid_give_typed_keys_too(engines, sql):
    sql.execute(
        """CREATE TABLE keyed AS SELECT md5(n::text)::uuid AS code, n AS x FROM generate_series(0, 2) n"""
    )
    middle = sql.execute("SELECT code FROM keyed WHERE x = 1").fetchone()[0]
    engines[0].fit("m", "keyed", "x", "kmeans", k=1, id_column="code")
    for engine in engines:
        assert engine.predict("m", query="SELECT * FROM keyed WHERE x = 1").one()["code"] == middle
        assert engine.clarans_medoids("keyed", "x", k=1, id_column="code").one()["medoid_code"] == middle


def test_the_callers_sql_keeps_the_callers_settings_beside_a_stable_key(engines, sql):
    sql.execute(
        f"CREATE TABLE days AS SELECT timestamptz '2020-03-01 20:00+00' AS at, 1 AS x; {ODD_SETTINGS}"
    )
    for engine in engines:
        found = engine.dbscan(query="SELECT at::date AS id, x FROM days", features="x", eps=1)
        assert found.one()["key"] == "2020-03-02"
        assert sql.execute("SHOW TimeZone").fetchone() == ("Asia/Kolkata",)


AWARE = datetime.datetime(2020, 1, 1, 12, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("n > $1", 1.5),
        ("n > $1", Decimal("1.5")),
        ("n / $1 = 1 AND n / 4.0 < 1 / $1 + 0.1", 2.0),
        ("n * 3000000000 = $1", 6_000_000_000),
        ("$1 IS NOT NULL AND n = 2", 7),
        ("n::text = $1", 2),
        ("n = ANY ($1)", [2, 2.5]),
        ("n = ANY ($1)", ["2"]),
        ("n IN (SELECT unnest($1))", np.array([2, 3])),
        ("timestamp '2020-01-01 08:00' + n * interval '1 hour' = $1", AWARE),
        ("date '2020-01-01' + n = $1 + 1", datetime.date(2020, 1, 2)),
        ("n = extract(day FROM $1)", datetime.timedelta(days=2)),
        ("n = ($1 -> 'n')::integer", {"n": 2}),
        pytest.param(
            "ARRAY[n, 0]::vector <-> $1 < 0.6", np.array([1.5, 0], np.float32), marks=pytest.mark.pgvector
        ),
        pytest.param("l2_distance(ARRAY[n]::vector, $1::vector) = 0", [2], marks=pytest.mark.pgvector),
    ],
    ids=str,
)
def test_params_keep_their_types(engines, sql, condition, value):
    sql.execute("SET LOCAL TimeZone = 'UTC'")
    query = f"SELECT n AS id, n AS x FROM generate_series(0, 2, 2) n WHERE {condition}"
    for number, engine in enumerate(engines):
        assert engine.dbscan(query=query, params=[value], features="x", eps=1).id.tolist() == [2]
        written = engine.label(
            pgclust.api.arguments.SqlNames(query), "x", eps=1, params=[value], output_table=f"o{number}"
        )
        assert written.rows == 1


@pytest.mark.parametrize(
    ("name", "positional", "named", "advice"),
    [
        ("dbscan", ("points", "x"), {"min_samples": 5}, "is called min_points"),
        ("kmeans", ("points", "x"), {"n_clusters": 5}, "is called k"),
        ("kmeans", ("points", "x"), {"k": 2, "random_state": 5}, "is called seed"),
        ("cluster_table", ("points", "x", "kmeans"), {"n_clusters": 5}, "is called k"),
        ("dbscan", ("points", "x, y"), {}, r'give \["x", "y"\]'),
        ("dbscan", ("public.points", "x"), {}, r"give \(schema, name\)"),
        ("cluster_predict", ("public.m", "points"), {}, r"give \(schema, name\)"),
        ("dbscan", ("SELECT p.x FROM points p", "x"), {}, "give it as query="),
        ("dbscan", ("\n  with p AS (TABLE points) TABLE p", "x"), {}, "give it as query="),
    ],
)
def test_a_common_slip_gets_the_same_error_with_our_way(engines, sql, frame, name, positional, named, advice):
    errors = []
    for engine in engines:
        with pytest.raises(psycopg.Error, match=advice) as caught, sql.transaction():
            engine.call(name, *positional, **named)
        error = caught.value
        errors.append((type(error), error.sqlstate, error.diag.message_primary, error.diag.message_hint))
    assert errors[0] == errors[1]


def test_limits_hold_for_one_client_and_leave_no_setting(sql, frame):
    sql.execute("SET LOCAL pgclust.max_memory = '1GB'")
    for engine in "server", "client":
        with pytest.raises(psycopg.errors.OutOfMemory, match="is 2 kB"), sql.transaction():
            pgclust.connect(sql, engine=engine, max_memory="2kB").hdbscan("points", "y")
        assert (
            len(pgclust.connect(sql, engine=engine, max_memory="64MB", threads=1).hdbscan("points", "y"))
            == 400
        )
        assert sql.execute("SHOW pgclust.max_memory").fetchone() == ("1GB",)


@pytest.mark.parametrize(
    "name", ["birch", "dbscan", "gaussian_mixture", "hdbscan", "kmeans", "neural_gas", "som"]
)
@pytest.mark.parametrize("dims", [7, 40])
def test_no_digit_depends_on_the_build_of_blas(engines, sql, name, dims):
    random = np.random.default_rng(dims)
    points = random.normal(size=(3, dims))[random.integers(3, size=600)] * 3 + random.normal(size=(600, dims))
    fill(sql, "wide", "id integer, v float8[]", enumerate(points.tolist()))
    arguments = {"k": 3} if name in NEED_K else {}
    expected, found = (contents(engine.call(name, "wide", "v", **arguments))[0] for engine in engines)
    assert found == expected == list(getattr(pgclust, name)(points, **arguments))
