import json
import random
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg import errors
from psycopg.types.json import Jsonb

from pgclust_engine.algorithms import algorithm_names, find_algorithm
from queries import fill

pytestmark = pytest.mark.both_engines

SAMPLES = Path(__file__).parent / "stored_models"


@pytest.fixture(scope="module", autouse=True)
def _tables(module_db):
    module_db.execute("""
        SELECT setseed(0.25);
        CREATE TABLE p AS
        SELECT i AS id, md5(i::text)::uuid AS u, nullif(i % 4, 3) AS g, (i % 5 * 0.5)::numeric AS w,
               CASE WHEN i % 41 > 0 THEN round((i % 3 * 8 + random() * 6)::numeric, 1)::float8 END AS x,
               round((random() * 6)::numeric, 1)::float8 AS y, timestamptz '2020-01-01' + i % 7 * interval '1 day' AS t
        FROM generate_series(1, 600) i;
        UPDATE p SET w = NULL WHERE id % 97 = 0;
        ALTER TABLE p ADD PRIMARY KEY (id), ADD wide real[];
        UPDATE p SET wide = ARRAY(SELECT x * sin(k) + y * cos(k * k) + 1 FROM generate_series(1, 32) k) WHERE id > 1;
        CREATE TABLE line (id integer PRIMARY KEY, x float8);
        INSERT INTO line VALUES (1, 0), (2, 1), (3, 2), (4, 3), (5, 10), (6, 11), (7, 12), (8, 30)""")


def fit(db, source, features, options, model="m", algorithm="dbscan", replace=False):
    statement = "SELECT * FROM cluster_fit(%s, %s, %s, %s, %s, replace => %s)"
    return db.execute(statement, [model, source, features, algorithm, Jsonb(options), replace]).fetchone()


def direct(db, source, features, options):
    named = "".join(f", {name} => {psycopg.sql.quote(str(value))}" for name, value in options.items())
    return db.execute(f"SELECT * FROM dbscan(%s, %s{named}) ORDER BY id, key", [source, features]).fetchall()


def predict(db, source, more="", model="m"):
    return db.execute(
        f"SELECT * FROM cluster_predict(%s, %s{more}) ORDER BY id, key", [model, source]
    ).fetchall()


def labels(db, *values, more=""):
    listed = ", ".join(f"({place}, {value}::float8)" for place, value in enumerate(values))
    return [row[1:3] for row in predict(db, f"SELECT * FROM (VALUES {listed}) v(id, x)", more)]


@contextmanager
def refused(db, error, match):
    with pytest.raises(error, match=match), db.transaction():
        yield


LINE = {"eps": 1, "min_points": 3}


@pytest.mark.parametrize(
    ("features", "options"),
    [
        ("x, y", {"eps": 0.5}),
        ("x, y", {"eps": 0.5, "borders": False}),
        ("x, y", {"eps": 0.5, "rho": 0.2, "min_points": 6}),
        ("x, y", {"eps": 0.5, "method": "gist", "id_column": "u"}),
        ("x, y", {"eps": 0.5, "id_column": "id, t"}),
        ("x, y", {"eps": 0.5, "weight_column": "w", "min_points": 5}),
        ("x, y", {"eps": 0.8, "time_column": "t", "time_eps": "1 day"}),
        ("x, y", {"eps": 1, "partition_by": "g"}),
        (
            "x, y",
            {"eps": 0.3, "partition_by": "g, w", "standardize": True, "missing": "mean", "min_points": 3},
        ),
        ("x, y", {"eps": 0.5, "metric": "manhattan"}),
        ("x, y", {"eps": 0.4, "metric": "chebyshev"}),
        ("x, y", {"eps": 0.0001, "metric": "cosine", "standardize": True}),
        ("x, y", {"eps": 55000, "metric": "geodesic"}),
        ("x, y", {"eps": 55000, "metric": "haversine"}),
        ("wide", {"eps": 2, "missing": "mean", "min_points": 4}),
        (
            "wide",
            {"eps": 0.00005, "min_points": 4, "metric": "cosine", "partition_by": "g", "borders": False},
        ),
    ],
    ids=str,
)
def test_predicting_the_fitted_rows_repeats_the_fit(sql, features, options):
    expected = direct(sql, "p", features, options)
    kinds = [row[2] for row in expected]
    clusters = {row[1] for row in expected} - {None}
    assert len(clusters) > 1 and "noise" in kinds  # noqa: PT018
    summary = fit(sql, "p", features, options)
    assert summary[:4] == (600, len(clusters), kinds.count("noise"), kinds.count("skipped"))
    assert predict(sql, "p") == expected
    # Nothing is measured anew from the rows at hand.
    if "id_column" not in options:
        assert predict(sql, "SELECT * FROM p WHERE id <= 90 ORDER BY u") == expected[:90]


@pytest.mark.parametrize("missing", ["skip", "mean"])
@pytest.mark.parametrize(
    ("algorithm", "options"), [("dbscan", {"eps": 0.1, "min_points": 1}), ("kmeans", {"k": 2})]
)
@pytest.mark.parametrize("varying", [[], [(4, 2, 0, 0), (5, 2, 4, 4)]])
def test_a_partition_without_a_direction_is_skipped_again(sql, algorithm, options, missing, varying):
    """Standardized, the rows of a constant partition are zero vectors."""
    rows = [(1, 1, 5, 7), (2, 3, 2, 2), (3, 3, 2, 2), *varying]
    fill(sql, "flat", "id int, g int, x float8, y float8", rows)
    common = {"metric": "cosine", "standardize": True, "partition_by": "g", "missing": missing}
    assert fit(sql, "flat", "x, y", options | common, algorithm=algorithm)[:4] == (
        len(rows),
        len(varying),
        0,
        3,
    )
    sql.execute("INSERT INTO flat VALUES (6, 1, 2, 2), (7, 3, NULL, 9), (8, 9, 5, 7)")
    clustered = "core" if algorithm == "dbscan" else "member"
    assert [row[1:3] for row in predict(sql, "flat")] == [
        *[(None, "skipped")] * 3,
        *((cluster, clustered) for cluster in range(len(varying))),
        (None, "noise"),
        (None, "noise" if missing == "mean" else "skipped"),
        (None, "noise"),
    ]


def test_a_new_row_joins_the_nearest_core_row_within_eps(sql):
    fit(sql, "line", "x", LINE)
    assert labels(sql, 1, 1.5, 3, 3.01, 10, 12.5, "NULL") == [
        (0, "core"), (0, "border"), (0, "border"), (None, "noise"), (1, "border"), (None, "noise"), (None, "skipped"),
    ]  # fmt: skip
    fit(sql, "line", "x", LINE | {"borders": False}, replace=True)
    assert labels(sql, 1, 1.5, 3) == [(0, "core"), (0, "border"), (None, "noise")]


def test_partitions_are_matched_by_value_and_an_unseen_one_is_noise(sql):
    fit(sql, "SELECT *, interval '1 day' AS g FROM line", "x", LINE | {"partition_by": "g"})
    new = "SELECT * FROM (VALUES (1, 1, interval '24 hours'), (2, 1, '2 days'), (3, 1, NULL)) v(id, x, span)"
    found = predict(sql, new, """, options => '{"partition_by": "span"}'""")
    assert [row[1:3] for row in found] == [(0, "core"), (None, "noise"), (None, "noise")]


def test_features_may_have_other_names_and_the_models_own_keep_their_places(sql):
    fit(sql, "SELECT id, x, y FROM p", "*", {"eps": 0.5})
    expected = direct(sql, "p", "x, y", {"eps": 0.5})
    for features in ("NULL", "'*'", "'Y, X'"):
        assert predict(sql, "p", f", {features}") == expected
    assert predict(sql, "SELECT id AS n, point(x, y) AS at FROM p", ", 'at', 'n'") == expected
    with refused(sql, errors.UndefinedColumn, 'feature "y" does not exist'):
        predict(sql, "line")
    with refused(sql, errors.InvalidParameterValue, "the model has 2 features, but the source has 1"):
        predict(sql, "line", ", 'x'")


def test_options_are_read_as_the_sql_function_would(sql):
    options = {
        " EPS": "1",
        "Min_Points": 3.0,
        "BORDERS": "yes",
        "method": None,
        "options": {"id_column": ["ID"]},
    }
    fit(sql, "line", "x", options, algorithm=" DBSCAN ")
    assert predict(sql, "line") == direct(sql, "line", "x", LINE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LINE | {"epsilon": 1}, r'unrecognized option "epsilon"\nHINT:  Use one of eps, min_points'),
        (LINE | {"source": "p"}, 'unrecognized option "source"'),
        (LINE | {"EPS": 2}, "given twice"),
        (LINE | {"options": {"eps": 2}}, "given twice"),
        ({"eps": "near"}, 'option "eps" must be of type double precision, not "near"'),
        ({"eps": 1, "min_points": 2.5}, 'option "min_points" must be of type integer, not "2.5"'),
        (LINE | {"time_column": "x", "time_eps": 7}, "needs a unit"),
        ([1], "must be a JSON object"),
        ({"eps": -1}, "eps must be at least 0"),
    ],
)
def test_bad_options_are_named(sql, options, message):
    with pytest.raises(psycopg.DataError, match=message):
        fit(sql, "line", "x", options)


def test_a_model_holds_neither_the_query_nor_its_values(sql):
    query = "SELECT * FROM line WHERE x < $1 AND $2 <> 'private'"
    assert fit(sql, query, "x", LINE | {"params": [10.5, "secret"]})[0] == 5
    stored = sql.execute("SELECT string_agg(items::text, '') FROM m").fetchone()[0]
    assert "dbscan" in stored
    assert not [word for word in ("secret", "private", "10.5", "SELECT") if word in stored]


def test_only_a_model_is_replaced_and_only_when_asked(sql):
    fit(sql, "line", "x", LINE, model='public."My Model"')
    sql.execute('CREATE VIEW on_model AS SELECT * FROM "My Model"')
    with refused(sql, errors.DuplicateTable, "already exists"):
        fit(sql, "line", "x", {"eps": 50}, model='"My Model"')
    with refused(sql, errors.UndefinedColumn, "nope"):
        fit(sql, "line", "nope", {"eps": 50}, model='"My Model"', replace=True)
    assert predict(sql, "line", model="on_model") == direct(sql, "line", "x", LINE)
    fit(sql, "line", "x", {"eps": 50}, model='"My Model"', replace=True)
    assert {row[1] for row in predict(sql, "line", model='"My Model"')} == {0}
    for name in ("line", "on_model"):
        with refused(sql, errors.WrongObjectType, "not a pgclust model|not an ordinary table"):
            fit(sql, "line", "x", LINE, model=name, replace=True)
    with refused(sql, errors.SyntaxError, "not a table name"):
        fit(sql, "line", "x", LINE, model="a; DROP TABLE line")
    with refused(sql, errors.WrongObjectType, "not a pgclust model"):
        predict(sql, "line", model="line")
    with refused(sql, errors.UndefinedTable, 'model "absent" does not exist'):
        predict(sql, "line", model="absent")


@pytest.mark.parametrize("rows", ["false", "id = 8"])
def test_a_model_without_clusters_calls_everything_noise(sql, rows):
    fit(sql, f"SELECT * FROM line WHERE {rows}", "x", LINE | {"standardize": True, "missing": "mean"})
    assert labels(sql, 1, 30) == [(None, "noise")] * 2
    assert predict(sql, "SELECT * FROM line WHERE false") == []


def test_missing_values_can_be_made_an_error(sql):
    fit(sql, "line", "x", LINE | {"missing": "mean"})
    assert labels(sql, "NULL") == [(None, "noise")]
    with pytest.raises(errors.NullValueNotAllowed, match="missing value in the row with id 1"):
        labels(sql, 1, "'NaN'", more=""", options => '{"missing": "error"}'""")


def test_a_source_larger_than_memory_is_streamed_in_a_read_only_transaction(sql):
    fit(sql, "line", "x", LINE)
    sql.execute("SET LOCAL pgclust.max_memory = '2MB'; SET LOCAL transaction_read_only = on")
    source = "SELECT i * 7919 % 200003 AS id, i * 7919 % 200003 % 20 AS x FROM generate_series(1, 200000) i"
    counted = """SELECT count(*), count(*) FILTER (WHERE cluster IS DISTINCT FROM
                     CASE WHEN id %% 20 <= 3 THEN 0 WHEN id %% 20 BETWEEN 10 AND 12 THEN 1 END)
                 FROM cluster_predict('m', %s)"""
    assert sql.execute(counted, [source]).fetchone() == (200000, 0)
    with refused(sql, errors.UniqueViolation, "id 7919"):
        sql.execute(counted, [f"{source} UNION ALL SELECT 7919, 0"])
    with refused(sql, errors.ReadOnlySqlTransaction, "cannot execute cluster_fit"):
        fit(sql, "line", "x", LINE, model="other")
    sql.execute("SET LOCAL temp_file_limit = '1MB'")
    with pytest.raises(errors.ConfigurationLimitExceeded):
        sql.execute(counted, ["SELECT generate_series(1, 200000) AS id, 1 AS x"])


@pytest.mark.parametrize("ids", ["2, 1, 2", "1, 1", "'b', 'a', 'b'"])
def test_repeated_ids_are_an_error(sql, ids):
    fit(sql, "line", "x", LINE)
    with pytest.raises(errors.UniqueViolation, match="is not unique"):
        predict(sql, f"SELECT unnest(ARRAY[{ids}]) AS id, 1 AS x")


def test_a_large_model_is_split_over_rows(sql):
    source = """SELECT i AS id, array_fill(i / 2 * 10.0::float8 + i % 2 * 0.01, '{600}') AS v
                FROM generate_series(0, 999) i"""
    fit(sql, source, "v", {"eps": 1, "min_points": 2})
    assert sql.execute("SELECT max(piece), max(length(bytes)) FROM m").fetchone() == (1, 2**22)
    assert [row[1:3] for row in predict(sql, source)] == [(i // 2, "core") for i in range(1000)]


@pytest.mark.postgis
def test_geometry_keeps_its_srid_and_shapes_are_refused(sql):
    points = "SELECT id, ST_SetSRID(ST_Point(x, 0), {}) AS geom FROM line"
    fit(sql, points.format(3857), "geom", LINE)
    assert predict(sql, points.format(3857)) == direct(sql, "line", "x", LINE)
    with refused(sql, errors.InvalidParameterValue, "SRID 25832, but the model has SRID 3857"):
        predict(sql, points.format(25832))
    discs = "SELECT id, ST_Buffer(ST_Point(x, 0), 0.1) AS geom FROM line"
    with refused(sql, errors.FeatureNotSupported, "lines or polygons"):
        predict(sql, discs)
    with refused(sql, errors.FeatureNotSupported, "lines or polygons"):
        fit(sql, discs, "geom", LINE, model="other")


@pytest.mark.pgvector
def test_embeddings_keep_their_metric(sql):
    source, options = "SELECT id, wide::vector AS v FROM p WHERE x > 0", {"eps": 0.0001, "metric": "cosine"}
    fit(sql, source, "v", options)
    assert predict(sql, source) == direct(sql, source, "v", options)


def mutate_json(rng, value):
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.15:
            del value[key]
        else:
            value[key] = mutate_json(rng, value[key])
        return value
    odd = [
        None,
        -1,
        0,
        1,
        3,
        2**39,
        10**400,
        1e300,
        "",
        "x",
        "cosine",
        "geodesic",
        "int8",
        "mean",
        [],
        [[]],
        {},
        True,
    ]
    return rng.choice(odd)


def test_a_mutated_model_gives_an_error_or_a_valid_result(sql):
    options = {"eps": 0.4, "partition_by": "g", "standardize": True, "missing": "mean"}
    fit(sql, "p", "x, y", options | {"time_column": "t", "time_eps": "2 days"})
    stored = sql.execute("SELECT pgclust_entry, items::text, bytes FROM m").fetchall()
    rng, outcomes = random.Random(0), set()
    for _ in range(250):
        name, items, data = rng.choice(stored + [row for row in stored if row[0] == "header"] * 5)
        items, data = json.loads(items), bytearray(data)
        if data and rng.random() < 0.7:
            place = rng.randrange(len(data) // 8) * 8
            data[place : place + 8] = rng.choice(
                [rng.randbytes(8), b"\xff" * 8, bytes(8), b"\xef\x7f" * 4, b"\1"]
            )
        else:
            items = mutate_json(rng, items)
        try:
            with sql.transaction(force_rollback=True):
                change = "UPDATE m SET items = %s, bytes = %s WHERE pgclust_entry = %s"
                sql.execute(change, [Jsonb(items), data, name])
                if rng.random() < 0.05:
                    sql.execute("DELETE FROM m WHERE pgclust_entry = %s", [name])
                rows = predict(sql, "p")
        except psycopg.Error as error:
            assert error.sqlstate not in (None, "XX000"), (name, items, error)  # noqa: PT017
            outcomes.add(error.sqlstate)
        else:
            assert len(rows) == 600
            assert all((cluster is None) == (kind in ("noise", "skipped")) for _, cluster, kind, _ in rows)
            outcomes.add("valid")
    assert {"valid", "22000"} <= outcomes


def test_a_later_format_is_refused(sql):
    fit(sql, "line", "x", LINE)
    sql.execute("UPDATE m SET items = jsonb_set(items, '{0,format}', '999') WHERE pgclust_entry = 'header'")
    with pytest.raises(errors.FeatureNotSupported, match="model has format 999"):
        predict(sql, "line")


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.sql")), ids=lambda path: path.stem)
def test_models_of_every_released_format_still_open(sql, sample):
    sql.execute(sample.read_text())
    expected = sql.execute("SELECT id, cluster, kind, NULL FROM sample_rows ORDER BY id").fetchall()
    assert predict(sql, "sample_rows", model="sample_model") == expected


def test_the_current_format_has_a_sample_of_every_algorithm(sql):
    fit(sql, "line", "x", LINE)
    version = sql.execute("SELECT items -> 0 -> 'format' FROM m WHERE pgclust_entry = 'header'").fetchone()[0]
    with_models = {name for name in algorithm_names() if find_algorithm(name).has_model}
    assert {path.stem.split("_", 2)[2] for path in SAMPLES.glob(f"format_{version}_*.sql")} == with_models


def test_models_and_numbers_survive_dump_and_restore(server, fresh_database, db, dsn):
    db.execute("""
        SET extra_float_digits = -10; SET DateStyle = German; SET TimeZone = 'Asia/Kolkata'; SET bytea_output = escape;
        CREATE TABLE t AS SELECT i AS id, sqrt(i % 50) + i / 100 * 20 AS x,
                                 timestamptz '2020-03-04' + i % 2 * interval '1 day' AS day
        FROM generate_series(0, 299) i""")
    run = """SELECT changed FROM cluster_table('t', 'x', 'dbscan', model => 'm', kind_column => 'kind',
             options => '{"eps": 0.012345678901234, "partition_by": "day", "standardize": true}')"""
    db.execute(run)
    highest = db.execute("SELECT max(cluster) FROM t").fetchone()[0]
    db.execute("DELETE FROM t WHERE id >= 200")
    db.execute(run)
    expected = db.execute("SELECT id, cluster, kind, NULL FROM t ORDER BY id").fetchall()
    dump = [server.bin / "pg_dump", "--extra-float-digits=-10", "-t", "t", "-t", "m", dsn]
    script = subprocess.run(dump, check=True, capture_output=True).stdout
    with fresh_database() as name, server.connect(name) as restored:
        restore = [server.bin / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", server.url(name)]
        subprocess.run(restore, input=script, check=True, capture_output=True)
        assert predict(restored, "t") == expected
        assert restored.execute(run).fetchone() == (0,)
        restored.execute("INSERT INTO t SELECT i, 1, '2000-01-01' FROM generate_series(500, 509) i")
        restored.execute(run)
        assert restored.execute("SELECT cluster FROM t WHERE id = 500").fetchone()[0] > highest
