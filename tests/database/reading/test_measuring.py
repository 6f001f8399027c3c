"""Features are measured as they were meant, or the call is refused: axes, Z, spheroids, rounding and eps 0."""

import itertools

import numpy as np
import pytest

import oracles
from queries import METHODS, call, fill, fill_points, labels, messages, refused

pytestmark = pytest.mark.both_engines

CORE0, CORE1, NOISE, SKIPPED = (0, "core"), (1, "core"), (None, "noise"), (None, "skipped")
postgis = pytest.mark.postgis


def values(*rows, columns):
    listed = ", ".join(f"({number}, {row})" for number, row in enumerate(rows, 1))
    return f"SELECT * FROM (VALUES {listed}) v(id, {columns})"


@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        ("gpslat", "gpslon"),
        ("latitud", "longitud"),
        ('"LATDD"', '"LONDD"'),
        ("startlatdeg", "startlngdeg"),
        ("londonlat", "londonlon"),
        ("latitudine", "longitudine"),
        ("latdec", "long_dd"),
        ("breitengrad", "laengengrad"),
    ],
)
def test_coordinates_are_taken_by_name(sql, lat, lon):
    # At 80 degrees north, a degree of longitude is 19 km. Swapped, these are 111 km apart.
    source = values("80, 10", "80, 11", columns=f"{lat}, {lon}")
    for features in (f"{lat}, {lon}", f"{lon}, {lat}"):
        assert labels(sql, source, features, 20_000, 2, metric="geodesic") == [CORE0, CORE0]


def test_such_names_need_a_metric_but_look_alikes_do_not(sql):
    with refused(sql, "22023", "metric must be given"):
        labels(sql, values("1, 2", columns="gpslat, gpslon"), "gpslat, gpslon", 1)
    assert labels(sql, values("1, 2", columns="latency, longest"), "latency, longest", 1, 1) == [CORE0]
    flat = values("10, 80", "11, 80", columns="flat_x, flat_y")
    assert labels(sql, flat, "flat_x, flat_y", 20_000, 2, metric="geodesic") == [CORE0, CORE0]


@pytest.mark.parametrize("metric", ["geodesic", "haversine"])
@pytest.mark.parametrize(
    "place",
    ["{} AS lon, 0 AS lat", "point({}, 0) AS lon", pytest.param("ST_Point({}, 0) AS lon", marks=postgis)],
)
def test_a_longitude_beyond_a_full_turn_is_refused(sql, metric, place):
    features = "lon, lat" if "lat" in place else "lon"
    assert labels(sql, f"SELECT 1 AS id, {place.format(360)}", features, 1, 1, metric=metric) == [CORE0]
    with refused(sql, "22003", "longitude -9999 is out of range in the row with id 1"):
        labels(sql, f"SELECT 1 AS id, {place.format(-9999)}", features, 1, 1, metric=metric)


@postgis
@pytest.mark.parametrize("shape", ["POINT(0 0)", "LINESTRING(0 0, 1 1)"])
def test_metres_need_a_known_srid_on_the_wgs84_spheroid(sql, shape):
    sql.execute("""DELETE FROM spatial_ref_sys WHERE srid = 104903; INSERT INTO spatial_ref_sys VALUES
                   (104903, 'ESRI', 104903, 'GEOGCS["Moon",DATUM["D",SPHEROID["Moon_2000",1737400,0]]]',
                    '+proj=longlat +R=1737400 +no_defs')""")

    def cluster(srid, kind="geometry"):
        return labels(
            sql, f"SELECT 1 AS id, 'SRID={srid};{shape}'::{kind} AS g", "g", 1, 1, metric="geodesic"
        )

    assert cluster(4326) == cluster(4269) == cluster(4258) == [CORE0]
    for srid, kind in ((104903, "geography"), (4267, "geometry")):
        with refused(sql, "0A000", f"SRID {srid} has another"):
            cluster(srid, kind)
    with refused(sql, "22023", "SRID 987654 is unknown"):
        cluster(987654)


FLOORS = ["0 0 0", "1 0 0", "0 0 100", "1 0 100"]


def points(*coordinates, kind="geometry"):
    return values(*(f"'POINT Z({xyz})'::{kind}" for xyz in coordinates), columns="g")


@postgis
@pytest.mark.parametrize("function", ["kmeans", "dbscan", "hdbscan", "k_distance", "birch_centres"])
def test_points_whose_z_differs_need_a_choice(sql, function):
    named = {"k": 2} if function in ("kmeans", "birch_centres") else {}
    with refused(sql, "22023", 'option "z" must be given.*\\n.*\\nHINT: .*"z": true.*"z": false'):
        sql.execute(f"SELECT * FROM {call(function, points(*FLOORS), 'g', **named).as_string()}")


@postgis
def test_z_counts_or_not_as_told_and_a_model_remembers(sql):
    sql.execute(f"CREATE TABLE t AS {points(*FLOORS)}; CREATE INDEX ON t USING gist (g)")
    for z, expected in (("true", [0, 0, 1, 1]), ("false", [0, 1, 0, 1])):
        found = labels(sql, "t", "g", 2, function="kmeans", options=f'{{"z": {z}}}')
        assert [cluster for cluster, _ in found] == expected
        sql.execute(f"""SELECT cluster_fit('m', 't', 'g', 'kmeans', '{{"k": 2, "Z": {z}}}', true)""")
        assert labels(sql, "m", "t", function="cluster_predict") == found
    for method in METHODS:
        assert labels(sql, "t", "g", 1, 2, method=method, options='{"z": true}') == [
            CORE0,
            CORE0,
            CORE1,
            CORE1,
        ]
    sql.execute("INSERT INTO t VALUES (5, 'POINT(0 0)')")
    assert labels(sql, "t", "g", 1, 2, options='{"z": true}')[4] == SKIPPED


@postgis
def test_z_needs_no_choice_where_it_cannot_count(sql):
    assert labels(sql, points("0 0 7", "1 0 7"), "g", 1, 2) == [CORE0] * 2
    assert labels(sql, points(*FLOORS, kind="geography"), "g", 2e5, 2) == [CORE0] * 4
    assert labels(sql, points(*FLOORS), "g", 2e5, 2, metric="haversine") == [CORE0] * 4
    shapes = f"{points(*FLOORS)} UNION ALL SELECT 5, 'LINESTRING Z(0 0 0, 1 1 1)'"
    assert labels(sql, shapes, "g", 1, 2) == [CORE0] * 5
    for source, features, named in (
        (shapes, "g", {}),
        (points(*FLOORS), "g", {"metric": "geodesic"}),
        (points(*FLOORS), "id", {}),
    ):
        with pytest.raises(Exception, match='option "z"'), sql.transaction():
            labels(sql, source, features, 1, options='{"z": true}', **named)


@postgis
@pytest.mark.parametrize("kind", ["geometry", "geography"])
def test_a_value_with_one_point_is_a_point_and_one_with_none_is_missing(sql, kind):
    one = [
        "POINT(0 0)",
        "MULTIPOINT(0 0)",
        "GEOMETRYCOLLECTION(MULTIPOINT(0 0), LINESTRING EMPTY)",
        "MULTIPOINT M(5 5 1)",
    ]
    none = [f"{shape} EMPTY" for shape in ("GEOMETRYCOLLECTION", "POLYGON", "MULTIPOINT", "LINESTRING")]
    source = values(*(f"'{text}'::{kind}" for text in one + none), columns="g")
    sql.execute(f"CREATE TABLE t AS {source}; CREATE INDEX ON t USING gist (g)")
    found = labels(sql, "t", "g", 2, function="kmeans", metric="euclidean")
    assert found == [(0, "member")] * 3 + [(1, "member")] + [SKIPPED] * 4
    for method in METHODS:
        assert labels(sql, "t", "g", 1, 2, method=method) == [CORE0] * 3 + [NOISE] + [SKIPPED] * 4
    with refused(sql, "0A000", "cannot cluster lines or polygons"):
        labels(
            sql,
            f"SELECT 1 AS id, 'MULTIPOINT(0 0, 1 1)'::{kind} AS g",
            "g",
            1,
            function="kmeans",
            metric="euclidean",
        )


def stamps(step, kind="bigint"):
    return f"SELECT n AS id, (1700000000000000000 + {step} * n::bigint)::{kind} AS x FROM generate_series(1, 40) n"


@pytest.mark.parametrize(
    "query",
    [
        call("dbscan", stamps(20), "x", 1, 2),
        call("dbscan", stamps(20, "numeric"), "x", 1, 2),
        call("dbscan", f"SELECT id, ARRAY[x] AS x FROM ({stamps(20)}) s", "x", 1, 2),
        call("dbscan", stamps(1_000_020), "x", 1e6, 2),
        call("dbscan", stamps(1), "x", 0, 2),
        call("dbscan", stamps(20), "x", 0.01, 2, standardize=True),
        call("dbscan", "SELECT n AS id, 1e9 + n * 1e-9 AS x FROM generate_series(1, 40) n", "x", 1e-10, 2),
        call("single_linkage", stamps(20), "x", 1),
        call("dbscan_sweep", stamps(20), "x", "{1, 1e12}"),
        call("hdbscan", stamps(20), "x"),
        call("hdbscan", stamps("n % 2 * 100000000000000 + 20"), "x"),
        call("kmeans", stamps(20), "x", 3),
        call("clique_clusters", stamps(20), "x", 10),
    ],
    ids=lambda query: query.as_string()[:15],
)
def test_digits_that_a_float8_lacks_never_decide(sql, query):
    with refused(sql, "22003", 'column "x" has more digits than a float8 holds.*\\n.*\\nHINT:  Subtract'):
        sql.execute(f"SELECT * FROM {query.as_string()}")


def test_large_numbers_work_where_their_rounding_decides_nothing(sql):
    assert labels(sql, stamps(10**6), "x", 1, 2) == [NOISE] * 40
    assert labels(sql, stamps(10**6), "x", 10**5, 2) == [NOISE] * 40
    assert labels(sql, stamps(20), "x", 10**4, 2) == [CORE0] * 40
    assert len(set(labels(sql, stamps(10**9), "x", 4, function="kmeans"))) == 4
    assert (
        labels(sql, f"SELECT id, x - 1700000000000000000 AS x FROM ({stamps(20)}) s", "x", 1, 2)
        == [NOISE] * 40
    )


def test_nor_do_they_from_disk_or_in_a_prediction(sql):
    sql.execute(
        """SELECT cluster_fit('m', %s, 'x', 'dbscan', '{"eps": 1, "min_points": 1}')""",
        [stamps(20, "float8")],
    )
    with refused(sql, "22003", "more digits"):
        labels(sql, "m", stamps(20), function="cluster_predict")
    sql.execute("SET LOCAL pgclust.max_memory = '1MB'")
    with refused(sql, "22003", "more digits"):
        labels(sql, stamps(20).replace("40", "30000"), "x", 1, 2)


def beside(column):
    """Two groups along x, and a column with two values in each."""
    return f"SELECT n AS id, n % 2 * 10 AS x, CASE WHEN n % 4 < 2 THEN {column} END AS y FROM generate_series(1, 60) n"


@pytest.mark.parametrize(
    ("column", "clusters"),
    [
        ("0.3 ELSE 0.1::float8 + 0.2::float8", 2),
        ("3e30 ELSE 3.0000000000000004e30::float8", 2),
        ("0.3::real ELSE 0.30000004::real", 2),
        ("0 ELSE 1e-19::float8", 4),
        ("1e-19 ELSE 2e-19::float8", 4),
        ("4503599627370496 ELSE 4503599627370498", 4),
    ],
)
def test_a_spread_within_rounding_is_no_spread(sql, column, clusters):
    assert len(set(labels(sql, beside(column), "x, y", 0.3, 5, standardize=True))) == clusters


@pytest.mark.parametrize("function", ["clique", "gaussian_mixture", "grid_cluster", "sting", "wavecluster"])
def test_also_for_algorithms_that_scale_the_features_themselves(sql, function):
    named = {"k": 2} if function == "gaussian_mixture" else {}
    rounded, constant = (
        labels(
            sql,
            beside(f"0.3 ELSE {other}").replace("* 10", "* 10 + sin(n)"),
            "x, y",
            function=function,
            **named,
        )
        for other in ("0.1::float8 + 0.2::float8", "0.3::float8")
    )
    assert sorted(map(repr, rounded)) == sorted(map(repr, constant))


@pytest.mark.parametrize(
    ("deviations", "advised"),
    [
        ([1000, 1], True),
        ([20000, 3000, 10, 1], True),
        ([5000] + [5] * 40, True),
        ([6] * 40 + [3] * 14 + [0.03] * 7 + [0] * 3, False),
        ([5, 5, 5, 0.01], False),
    ],
)
def test_standardize_is_advised_only_where_a_few_features_decide(sql, deviations, advised):
    features = fill_points(sql, np.random.default_rng(0).normal(size=(80, len(deviations))) * deviations)
    with messages(sql) as received:
        labels(sql, "t", features, 3, function="kmeans")
    assert any("standardize => true" in (hint or "") for _, _, hint in received) == advised


def test_nor_for_a_spread_between_partitions_or_within_rounding(sql):
    apart = "SELECT n AS id, n % 2 AS g, n % 2 * 1e6 + n % 7 AS x, n % 5 AS y FROM generate_series(1, 60) n"
    with messages(sql) as received:
        labels(sql, apart, "x, y", 1, partition_by="g")
        labels(sql, beside("0.3 ELSE 0.1::float8 + 0.2::float8"), "x, y", 1)
    assert received == []


@pytest.mark.parametrize(
    ("metric", "dims"),
    [*itertools.product(oracles.METRICS, [2]), ("euclidean", 5), ("euclidean", 30), ("cosine", 30)],
)
def test_eps_0_groups_equal_rows(sql, metric, dims):
    rng = np.random.default_rng(dims)
    distinct = rng.uniform(1, 80, (40, dims))
    if metric in ("euclidean", "manhattan", "chebyshev"):
        distinct[:3] = distinct[0]
        distinct[:3, 0] = 0, 1e-300, 1e-200
    which = rng.integers(0, 40, 120)
    features = fill_points(sql, distinct[which])
    sql.execute("CREATE INDEX ON t USING gist (point(x0, x1))")
    expected = oracles.dbscan((which[:, None] != which).astype(float), 0, 3)
    for method in METHODS:
        assert labels(sql, "t", features, 0, 3, method=method, metric=metric) == expected, method
    assert labels(sql, "t", features, 3, eps=0, function="optics", metric=metric) == expected
    grouped = [cluster for cluster, _ in expected]
    for function, named in (
        ("single_linkage", {"distance": 0}),
        ("hdbscan", {"eps": 0, "min_cluster_size": 3}),
    ):
        found = labels(sql, "t", features, function=function, metric=metric, min_points=3, **named)
        assert [cluster for cluster, _ in found] == grouped, function
    options = f'{{"eps": 0, "min_points": 3, "metric": "{metric}"}}'
    sql.execute("SELECT cluster_fit('m', 't', %s, 'dbscan', %s)", [features, options])
    assert labels(sql, "m", "t", function="cluster_predict") == expected
    swept = sql.execute(
        "SELECT clusters FROM dbscan_sweep('t', %s, '{0}', 3, metric => %s)", [features, metric]
    )
    assert swept.fetchall() == [(len(set(grouped) - {None}),)]


def test_also_in_tiles(sql):
    sql.execute(
        "CREATE TABLE t AS SELECT id, id % 9000 / 10.0::float8 AS x FROM generate_series(1, 22000) id"
    )
    expected = labels(sql, "t", "x", 0, 3)
    assert expected.count(NOISE) == 10000
    sql.execute("SET LOCAL pgclust.max_memory = '2MB'")
    assert labels(sql, "t", "x", 0, 3) == expected


@postgis
@pytest.mark.parametrize("index", ["", "CREATE INDEX ON t USING gist (g)"])
def test_eps_0_groups_touching_polygons(sql, index):
    sql.execute(f"""CREATE TABLE t AS SELECT id, ST_MakeEnvelope(x, 0, x + 1, 1) AS g
                    FROM unnest('{{0, 1, 2, 3.000001}}'::float8[]) WITH ORDINALITY p(x, id); {index}""")
    assert labels(sql, "t", "g", 0, 2) == [CORE0] * 3 + [NOISE]
    assert labels(sql, "t", "g", 0, function="single_linkage") == [(0, "member")] * 3 + [(1, "member")]


@pytest.mark.parametrize("kind", ["float8", "real", "integer"])
@pytest.mark.parametrize("dims", [2, 70])
def test_an_array_that_once_held_a_null(sql, kind, dims):
    rows = [
        (1, [5, None] + [0] * (dims - 2)),
        (2, [5] + [0] * (dims - 1)),
        (3, [9, None] + [0] * (dims - 2)),
        (4, None),
    ]
    fill(sql, "t", f"id integer, v {kind}[]", rows)
    sql.execute("UPDATE t SET v[2] = 0 WHERE v[2] IS NULL AND v IS NOT NULL")
    assert labels(sql, "t", "v", 1, 2) == [CORE0, CORE0, NOISE, SKIPPED]


@pytest.mark.server_only
def test_an_old_cube_gets_a_hint_that_helps(db):
    db.execute("DROP EXTENSION cube CASCADE; CREATE EXTENSION cube VERSION '1.4'; CREATE EXTENSION pgclust")
    source = "SELECT 1 AS id, cube(ARRAY[1, 2]) AS c"
    with refused(db, "0A000", "HINT:  Run ALTER EXTENSION cube UPDATE"):
        labels(db, source, "c", 1, 1)
    db.execute("ALTER EXTENSION cube UPDATE")
    assert labels(db, source, "c", 1, 1) == [CORE0]


@pytest.mark.pgvector
def test_pgvector_in_pg_catalog(db):
    db.execute("DROP EXTENSION vector; CREATE EXTENSION vector SCHEMA pg_catalog")
    assert labels(db, "SELECT 1 AS id, '[1, 2]'::vector AS v", "v", 1, 1, metric="cosine") == [CORE0]


@pytest.mark.parametrize(
    ("function", "named", "expected"),
    [
        ("optics", {"eps": 1e-6}, "all 200 rows are noise"),
        ("optics", {"eps": 50}, "200 of 200 rows are in one cluster"),
        ("hdbscan", {"min_cluster_size": 150}, "all 200 rows are noise"),
        ("hdbscan", {"eps": 50}, "200 of 200 rows are in one cluster"),
        ("hdbscan", {"eps": 50, "partition_by": "g"}, "200 of 200 rows are in one cluster per partition"),
        ("denclue", {"sigma": 0.1, "xi": 1e6}, "all 200 rows are noise"),
        ("denclue", {"sigma": 50, "xi": 0}, "200 of 200 rows are in one cluster"),
        ("neural_gas", {"max_units": 4}, "200 of 200 rows are in one cluster"),
        ("single_linkage", {"distance": 50}, "200 of 200 rows are in one cluster"),
        ("sting", {"eps": 0.1, "min_points": 500}, "all 200 rows are noise"),
        ("wavecluster", {"threshold": 1e9}, "all 200 rows are noise"),
        ("grid_cluster", {"min_density": 1e9}, "all 200 rows are noise"),
        ("clique", {"density": 1}, "all 200 rows are noise"),
    ],
)
def test_all_noise_or_one_cluster_gets_a_notice(sql, function, named, expected):
    source = "SELECT n AS id, n % 2 AS g, sin(n) AS x, sin(n * 1.3) AS y FROM generate_series(1, 200) n"
    with messages(sql) as received:
        labels(sql, source, "x, y", function=function, **named)
    assert [bool(hint) for _, text, hint in received if text == expected] == [True]
