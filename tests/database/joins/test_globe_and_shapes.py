"""Metres, lines and polygons, with PostGIS as the oracle."""

import numpy as np
import pytest

import oracles
from queries import METHODS, fill, fill_points, labels, refused

pytestmark = pytest.mark.both_engines

CORE0, NOISE, SKIPPED = (0, "core"), (None, "noise"), (None, "skipped")
postgis = pytest.mark.postgis


def postgis_matrix(connection, distance):
    rows = connection.execute(f"SELECT {distance} FROM g a, g b ORDER BY a.id, b.id").fetchall()
    return np.array(rows, float).reshape(round(len(rows) ** 0.5), -1)


@pytest.mark.parametrize("metric", ["geodesic", "haversine"])
@pytest.mark.parametrize("method", METHODS)
def test_the_antimeridian_and_the_poles(sql, metric, method):
    places = [(179.9999, 10), (-179.9999, 10), (-180, 10), (0, 90), (123, 90), (-60, 89.9999), (0, -90)]
    fill_points(sql, places)
    found = labels(sql, "t", "x0, x1", 30, 3, metric=metric, method=method)
    assert found == [CORE0] * 3 + [(1, "core")] * 3 + [NOISE]


@pytest.mark.parametrize("names", [("lat", "lon"), ("Latitude", "Longitude"), ("pickup_lat", "pickup_lng")])
def test_latitude_and_longitude_are_taken_by_name(sql, names):
    lat, lon = (f'"{name}"' for name in names)
    # 0.01 degrees of longitude are 558 m at this latitude; taken for latitude they would be 1,106 m.
    fill(sql, "t", f"id int, {lat} float8, {lon} float8", [(1, 60, 0), (2, 60, 0.01)])
    for features in (f"{lat}, {lon}", f"{lon}, {lat}"):
        assert labels(sql, "t", features, 600, 2, metric="geodesic") == [CORE0] * 2
        with refused(sql, "22023", "'geodesic' for metres, or metric => 'euclidean' for degrees"):
            labels(sql, "t", features, 600, 2)
    assert labels(sql, "t", f"{lat}, {lon}", 0.001, 2, metric="euclidean") == [NOISE] * 2


@pytest.mark.parametrize(
    ("columns", "named", "sqlstate", "message"),
    [
        (
            "0 AS x, 91 AS y",
            {"metric": "haversine"},
            "22003",
            "latitude 91 is out of range in the row with id 7",
        ),
        ("0 AS x, 1 AS y, 2 AS z", {"metric": "geodesic"}, "22023", "not 3 features"),
        (
            "0 AS x, 1 AS y",
            {"metric": "geodesic", "standardize": True},
            "22023",
            "standardize cannot be used",
        ),
        ("0 AS lat, 1 AS end_lat", {"metric": "geodesic"}, "22023", "both named like a latitude"),
    ],
)
def test_what_cannot_be_metres(sql, columns, named, sqlstate, message):
    with refused(sql, sqlstate, message):
        labels(sql, f"SELECT 7 AS id, {columns}", "*", 1, **named)


@postgis
@pytest.mark.parametrize(
    ("value", "named", "sqlstate", "message"),
    [
        ("ST_Point(0, 0, 4326)", {}, "22023", "'geodesic' for metres"),
        ("ST_Buffer(ST_Point(0, 0, 4269), 1)", {}, "22023", "'geodesic' for metres"),
        ("ST_Point(0, 0, 3857)", {"metric": "geodesic"}, "22023", "SRID 3857 is projected"),
        ("ST_Point(0, 0, 3856 + id)", {}, "22023", "row with id 2 has SRID 3858"),
        ("ST_Buffer(ST_Point(0, 0, 3856 + id), 1)", {}, "22023", "row with id 2 has SRID 3858"),
        ("ST_Point(0, 50 * id, 4326)", {"metric": "geodesic"}, "22003", "row with id 2"),
        ("ST_Buffer(ST_Point(0, 50 * id, 4326), 1)", {"metric": "geodesic"}, "22003", "row with id 2"),
        ("ST_Point(0, 0)::geography", {"standardize": True}, "22023", "standardize cannot be used"),
        ("ST_Buffer(ST_Point(0, 0), 1)", {"method": "grid"}, "0A000", 'method "grid" cannot cluster lines'),
        ("ST_Buffer(ST_Point(0, 0), 1)", {"metric": "manhattan"}, "0A000", "cannot measure lines"),
        ("ST_Buffer(ST_Point(0, 0), 1)", {"standardize": True}, "0A000", "cannot be standardized"),
    ],
)
def test_spatial_input_that_is_refused(sql, value, named, sqlstate, message):
    with refused(sql, sqlstate, message):
        labels(sql, f"SELECT id, {value} AS g FROM generate_series(1, 2) id", "g", 1, **named)


@postgis
@pytest.mark.parametrize("eps", [300_000, 3_000_000, 19_900_000])
def test_geography_defaults_to_the_distance_of_st_dwithin(sql, eps):
    rng = np.random.default_rng(eps)
    spread = min(eps / 25_000, 90)
    fill_points(sql, np.column_stack([rng.uniform(-2, 2, 80), rng.uniform(-1, 1, 80)]) * spread)
    sql.execute("CREATE TABLE g AS SELECT id, ST_Point(x0, x1)::geography AS g FROM t")
    matrix = postgis_matrix(sql, "ST_Distance(a.g, b.g)")
    assert ((matrix <= eps) == postgis_matrix(sql, f"ST_DWithin(a.g, b.g, {eps})")).all()
    min_points = int(np.median((matrix <= eps).sum(axis=1)))
    for method in METHODS:
        assert labels(sql, "g", "g", eps, min_points, method=method) == oracles.dbscan(
            matrix, eps, min_points
        )


@postgis
@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("kind", "named", "eps", "distance"),
    [
        ("geometry", {"metric": "euclidean"}, 0.45, "ST_Distance(a.g, b.g)"),
        ("geography", {}, 50_000, "ST_Distance(a.g, b.g)"),
        ("geometry", {"metric": "haversine"}, 50_000, "ST_Distance(a.g::geography, b.g::geography, false)"),
    ],
)
def test_mixed_shapes_by_their_true_distance(sql, indexed, kind, named, eps, distance):
    fill_points(sql, np.random.default_rng(5).uniform(0, 7, (90, 2)))
    sql.execute(f"""
        CREATE TABLE g AS SELECT id, 'k' || to_char(id, '00') AS name, id % 2 AS part,
            date '2020-01-01' + id % 3 AS day,
            ST_SetSRID(CASE id % 3 WHEN 0 THEN ST_Point(x0, x1) WHEN 1 THEN ST_Buffer(ST_Point(x0, x1), 0.2, 2)
                       ELSE ST_MakeLine(ST_Point(x0, x1), ST_Point(x0 + 1, x1 + 0.3)) END, 4326)::{kind} AS g FROM t""")
    if indexed:
        sql.execute("CREATE INDEX ON g USING gist (g)")
    matrix = postgis_matrix(sql, distance)
    expected = oracles.dbscan(matrix, eps, 5)
    assert {kind for _, kind in expected} == {"core", "border", "noise"}
    assert labels(sql, "g", "g", eps, 5, **named) == expected
    assert labels(sql, "g", "g", eps, 5, id_column="name", **named) == expected
    assert (
        labels(sql, "SELECT * FROM g ORDER BY random()", "g", eps, 5, id_column="name", **named) == expected
    )

    ids = np.arange(90)
    allowed = (ids[:, None] % 2 == ids % 2) & (abs(ids[:, None] % 3 - ids % 3) <= 1)
    roles = {"partition_by": "part", "time_column": "day", "time_eps": "1 day", **named}
    if indexed:
        sql.execute("SET LOCAL transaction_read_only = on")
    if not indexed or "haversine" not in named.values():
        assert labels(sql, "g", "g", eps, 2, **roles) == oracles.dbscan(matrix, eps, 2, allowed=allowed)


@postgis
@pytest.mark.parametrize("indexed", [False, True])
def test_a_border_shape_joins_the_nearer_cluster(sql, indexed):
    lines = [f"LINESTRING({x} 0, {x} 5)" for x in (0, 0.1, 0.2, 1, 3, 4.5, 5.3, 5.4, 5.5)]
    fill(sql, "g", "id int, g geometry", enumerate(lines))
    if indexed:
        sql.execute("CREATE INDEX ON g USING gist (g)")
    assert labels(sql, "g", "g", 2, 4) == [(1, "core")] * 4 + [(0, "border")] + [CORE0] * 4


@postgis
@pytest.mark.parametrize("second", ["POINT Z (1 0 900)", "LINESTRING Z (1 0 900, 2 0 900)"])
def test_z_can_be_ignored_and_empty_shapes_are_skipped(sql, second):
    empty = f"{second.split()[0]} EMPTY"
    fill(sql, "g", "id int, g geometry", enumerate(["POINT Z (0 0 0)", second, empty, None, "POINT(NaN 1)"]))
    assert labels(sql, "g", "g", 1, 2, options='{"z": false}') == [CORE0, CORE0, SKIPPED, SKIPPED, SKIPPED]


@postgis
def test_postgis_in_another_schema_and_installed_later(db):
    db.execute("""
        DROP EXTENSION postgis; CREATE SCHEMA "Far away"; CREATE EXTENSION postgis SCHEMA "Far away";
        CREATE TABLE g (id int, p "Far away".geography, l "Far away".geometry);
        INSERT INTO g VALUES (1, 'POINT(0 0)', 'LINESTRING(0 0, 1 1)'),
                             (2, 'POINT(0 0.001)', 'LINESTRING(0 1, 1 0)')""")
    for _ in ("copy", "own index"):
        assert labels(db, "g", "p", 120, 2, method="gist") == labels(db, "g", "l", 0.1, 2) == [CORE0] * 2
        db.execute("CREATE INDEX ON g USING gist (p); CREATE INDEX ON g USING gist (l)")
