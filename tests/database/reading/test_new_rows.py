"""cluster_predict reads new rows as the fit read its own, whatever their columns are called and typed."""

import json

import pytest

from queries import labels, refused

pytestmark = pytest.mark.both_engines

CORE = [(0, "core")]


def fit(sql, source, features, **options):
    options = json.dumps({"eps": 1, "min_points": 1, **options})
    sql.execute("SELECT cluster_fit('m', %s, %s, 'dbscan', %s, true)", [source, features, options])


def predict(sql, source, **named):
    return labels(sql, "m", source, function="cluster_predict", **named)


@pytest.mark.parametrize("metric", ["geodesic", "euclidean"])
@pytest.mark.parametrize("way", ["fit", "label"])
@pytest.mark.parametrize(("given", "other"), [("lat, lon", "a, b"), ("lon, lat", "b, a")])
def test_other_names_go_by_the_order_that_the_fit_was_given_unless_they_name_an_axis(
    sql, metric, way, given, other
):
    sql.execute("CREATE TABLE t AS SELECT 1 AS id, 48.1 AS lat, 11.6 AS lon")
    if way == "fit":
        fit(sql, "t", given, metric=metric)
    else:
        options = json.dumps({"eps": 1, "min_points": 1, "metric": metric})
        sql.execute("SELECT cluster_table('t', %s, 'dbscan', %s, model => 'm')", [given, options])
    assert predict(sql, "SELECT 1 AS id, 48.1 AS a, 11.6 AS b", features=other) == CORE
    for features in ("latitude, lng", "lng, latitude", "*"):
        assert predict(sql, "SELECT 1 AS id, 48.1 AS latitude, 11.6 AS lng", features=features) == CORE
    for features in ("lat, lon", "lon, lat", None):
        assert predict(sql, "t", features=features) == CORE
    with refused(sql, "42703", f'in the order of "{given[:3]}", "{given[5:]}"'):
        predict(sql, "SELECT 1 AS id")


@pytest.mark.postgis
def test_a_geometry_has_longitude_first(sql):
    fitted, new = (
        "SELECT 1 AS id, 48.1 AS lat, 11.6 AS lon",
        "SELECT 1 AS id, ST_Point(11.6, 48.1, 4326) AS g",
    )
    fit(sql, fitted, "lat, lon", metric="geodesic")
    assert predict(sql, new, features="g") == CORE
    fit(sql, fitted, "lat, lon", metric="euclidean")
    with refused(sql, "42702", "the model has latitude first"):
        predict(sql, new, features="g")


def test_one_of_the_models_names_in_anothers_place_is_ambiguous(sql):
    fit(sql, "SELECT 1 AS id, 1 AS x, 9 AS y", "x, y")
    source = "SELECT 1 AS id, 1 AS z, 9 AS y"
    assert predict(sql, source, features="z, y") == CORE
    with refused(sql, "42702", 'features has "y" where the model has "x"'):
        predict(sql, source, features="y, z")


def test_partition_columns_keep_their_places_too(sql):
    source = "SELECT 1 AS id, 1 AS x, 'a' AS shop, 'b' AS aisle"
    fit(sql, source, "x", partition_by="shop, aisle")
    assert predict(sql, source, options='{"partition_by": "aisle, shop"}') == CORE


@pytest.mark.parametrize("role", [{"time_column": "at", "time_eps": "1 minute"}, {"partition_by": "at"}])
@pytest.mark.parametrize("fitted", ["timestamptz", "timestamp", "date"])
@pytest.mark.parametrize("new", ["timestamptz", "timestamp", "date"])
def test_times_are_converted_as_postgresql_would(sql, role, fitted, new):
    sql.execute("SET LOCAL TimeZone = 'Asia/Tokyo'")
    fit(sql, f"SELECT 1 AS id, 1 AS x, {fitted} '2024-05-01' AS at", "x", **role)
    assert predict(sql, f"SELECT 1 AS id, 1 AS x, {new} '2024-05-01' AS at") == CORE
    assert predict(sql, f"SELECT 1 AS id, 1 AS x, {new} '2024-05-02' AS at") == [(None, "noise")]


@pytest.mark.parametrize("key", ["customer_id", "customer_id, name"])
def test_the_fits_key_serves_a_query(sql, key):
    sql.execute(
        f"CREATE TABLE t (customer_id int, name text, x int, PRIMARY KEY ({key})); INSERT INTO t VALUES (7, 'a', 1)"
    )
    fit(sql, "t", "x")
    found = sql.execute(
        "SELECT coalesce(id::text, key) FROM cluster_predict('m', 'SELECT * FROM t WHERE x > 0')"
    )
    assert found.fetchall() == [("7" if key == "customer_id" else '[7, "a"]',)]
    assert predict(sql, "SELECT 1 AS id, 1 AS x") == CORE
