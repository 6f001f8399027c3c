"""dbscan_fit, hdbscan_fit and kmeans_fit cluster a query's own rows, and cluster_of reads the result."""

import json
import subprocess

import numpy as np
import psycopg
import pytest
from sklearn.cluster import DBSCAN

from queries import fill, live_objects, messages, refused

# Its ids follow the values, so that even ties fall as they do in the table function. It is stored in another order.
TABLE = """
    SELECT setseed(0.25);
    CREATE TABLE t AS
    SELECT row_number() OVER (ORDER BY x, y) AS id, g, x, y, ARRAY[x, y] AS v
    FROM (SELECT CASE WHEN i <= 400 THEN 0 ELSE i % 12 + 1 END AS g,
                 (i % 5 * 3 + 1 + floor(random() * 9) / 4)::float8 AS x, (1 + floor(random() * 17) / 4)::float8 AS y
          FROM generate_series(1, 760) i) s
    ORDER BY random()"""
LINE = "(SELECT i, i / 4 * 10 + i % 4 AS x FROM generate_series(0, 7) i) line"
BY_LINE = [0, 0, 0, 0, 1, 1, 1, 1]
POSTGIS, PGVECTOR = pytest.mark.postgis, pytest.mark.pgvector


@pytest.fixture(scope="module", autouse=True)
def _table(module_db):
    module_db.execute(TABLE)


def column(sql, query, *values):
    return [row[0] for row in sql.execute(query, values or None)]


def in_window(sql, fit, point, source="t", window="PARTITION BY g"):
    query = f"SELECT cluster_of({fit} OVER ({window}), p) FROM (SELECT *, {point} AS p FROM {source}) s ORDER BY id"
    return column(sql, query)


def from_table_function(sql, function, point, arguments, source="t"):
    """Each partition in a call of its own, which numbers its clusters from 0."""
    rows = f"SELECT id, {point} AS p FROM {source} WHERE g = "
    query = f"""SELECT cluster FROM (SELECT DISTINCT g FROM {source}) groups,
                {function}($rows${rows}$rows$ || g, 'p', {arguments}) ORDER BY id"""
    return column(sql, query)


def live_fits(connection):
    return live_objects(connection, "PendingFit", "Fit")


@pytest.mark.parametrize(
    ("function", "own", "options"),
    [
        ("dbscan", "0.5, 3", {}),
        ("dbscan", "0, 2", {}),
        ("dbscan", "NULL, NULL", {}),
        ("dbscan", "0.5, 4", {"metric": "chebyshev", "borders": False}),
        ("dbscan", "0.0005, 3", {"metric": "cosine"}),
        ("dbscan", "60000, 3", {"metric": "haversine"}),
        ("dbscan", "0.3, 3", {"standardize": True}),
        ("dbscan", "0.5, 3", {"method": "kdtree"}),
        ("hdbscan", "4", {}),
        ("hdbscan", "5", {"min_points": 2, "selection": "leaf"}),
        ("kmeans", "4", {}),
        ("kmeans", "3", {"seed": 7, "metric": "cosine"}),
    ],
)
def test_the_result_is_the_table_functions_for_any_row_order(sql, function, own, options):
    named = "".join(f", {name} => '{value}'" for name, value in options.items())
    expected = from_table_function(sql, function, "v", own + named)
    assert len(set(expected)) > 2
    fit = f"{function}_fit(p, {own}, '{json.dumps(options)}')"
    assert in_window(sql, fit, "v") == expected
    assert in_window(sql, fit, "v", "(SELECT * FROM t ORDER BY md5(id::text)) shuffled") == expected


def test_kmeans_agrees_whatever_the_ids_are(sql):
    """On rows without clusters, other random starts would end in another grouping."""
    sql.execute("""CREATE TABLE even AS SELECT id, (id > 60)::int + (id > 400)::int AS g, ARRAY[random(), random()] AS v
                   FROM generate_series(1, 35000) id""")
    found = in_window(sql, "kmeans_fit(p, 7)", "v", "even")
    expected = column(sql, "SELECT cluster FROM kmeans('even', 'v', 7, partition_by => 'g') ORDER BY id")
    groups = column(sql, "SELECT g FROM even ORDER BY id")
    assert len(set(zip(groups, found, expected, strict=True))) == len(set(expected)) == 3 * 7


def test_dbscan_agrees_with_scikit_learn(sql):
    random = np.random.default_rng(0)
    sizes = [1, 2, 20, 20, 20, 255, 256, 257, 3000]
    groups, points = np.repeat(np.arange(len(sizes)), sizes), random.normal(size=(sum(sizes), 3))
    fill(
        sql,
        "r",
        "id int, g int, v float8[]",
        zip(range(len(points)), groups.tolist(), points.tolist(), strict=True),
    )
    found = np.array(in_window(sql, "dbscan_fit(p, 0.9 - g * 0.08, 4)", "v", "r"), float)
    for group in range(len(sizes)):
        oracle, own = (
            DBSCAN(0.9 - group * 0.08, min_samples=4).fit(points[groups == group]),
            found[groups == group],
        )
        assert np.array_equal(np.isnan(own), oracle.labels_ < 0)
        pairs = set(
            zip(own[oracle.core_sample_indices_], oracle.labels_[oracle.core_sample_indices_], strict=True)
        )
        assert len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


@pytest.mark.parametrize(
    ("point", "options"),
    [
        ("v::real[]", {}),
        ("v::numeric[]", {}),
        ("v::pair", {}),
        ("array_fill(0::float8, '{0}') || ('[5:6]=' || v::text)::float8[]", {}),
        ("point(x, y)", {}),
        ("cube(v)", {}),
        ("cube(v, v)", {}),
        ("array_fill(0::float8, '{600}') || v", {}),
        pytest.param("v::vector", {"metric": "euclidean"}, marks=PGVECTOR),
        pytest.param("v::halfvec", {"metric": "euclidean"}, marks=PGVECTOR),
        pytest.param("ST_Point(x, y, 3857)", {}, marks=POSTGIS),
        pytest.param(
            "CASE id % 3 WHEN 0 THEN ST_Multi(ST_Point(x, y)) ELSE ST_Point(x, y) END", {}, marks=POSTGIS
        ),
        pytest.param("ST_MakePoint(x, y, id)", {"z": False}, marks=POSTGIS),
        pytest.param("ST_MakePoint(x, 0, y)", {"z": True}, marks=POSTGIS),
        pytest.param("ST_MakePointM(x, y, id)", {}, marks=POSTGIS),
    ],
)
def test_every_type_of_point_gives_the_same(sql, point, options):
    sql.execute("CREATE DOMAIN pair AS float8[]")
    expected = in_window(sql, "dbscan_fit(p, 0.5, 3)", "v")
    assert in_window(sql, f"dbscan_fit(p, 0.5, 3, '{json.dumps(options)}')", point) == expected


@POSTGIS
def test_a_geography_is_measured_in_metres(sql):
    point = "ST_Point(x + 150, y * 10, 4326)::geography"
    expected = from_table_function(sql, "dbscan", point, "290000, 3")
    assert len(set(expected)) > 3
    assert in_window(sql, "dbscan_fit(p, 290000, 3)", point) == expected


@pytest.mark.parametrize("kind", ["smallint", "bigint", "numeric", "real"])
def test_a_number_is_a_point(sql, kind):
    assert (
        column(sql, f"SELECT cluster_of(kmeans_fit(x::{kind}, 2) OVER (), x::{kind}) FROM {LINE}") == BY_LINE
    )


@pytest.mark.parametrize(
    ("point", "missing"),
    [
        ("v", ["NULL", "'{}'", "ARRAY[x, NULL]", "ARRAY[x, 'NaN']", "ARRAY['inf', y]"]),
        ("point(x, y)", ["NULL", "point(x, 'NaN')"]),
        pytest.param("ST_Point(x, y)", ["NULL", "'POINT EMPTY'", "'POLYGON EMPTY'"], marks=POSTGIS),
    ],
)
def test_a_missing_point_gives_null_and_counts_for_nothing(sql, point, missing):
    clean = iter(in_window(sql, "kmeans_fit(p, 3)", "v", "t WHERE id % 4 > 0 AND g <> 5"))
    is_kept = column(sql, "SELECT id % 4 > 0 AND g <> 5 FROM t ORDER BY id")
    expected = [next(clean) if kept else None for kept in is_kept]
    for value in missing:
        either = f"CASE WHEN id % 4 > 0 AND g <> 5 THEN {point} ELSE {value} END"
        with messages(sql) as sent:
            assert in_window(sql, "kmeans_fit(p, 3)", either) == expected
        assert sent == []
        with refused(sql, "22004", "missing value"):
            in_window(
                sql,
                """kmeans_fit(p, 3, '{"missing": "error"}')""",
                f"CASE WHEN g < 9 THEN {point} ELSE {value} END",
            )


def test_no_rows_and_no_fit_give_null(sql):
    assert column(sql, "SELECT cluster_of(dbscan_fit(v, 1, 1), ARRAY[1, 1]) FROM t WHERE false") == [None]
    assert column(sql, "SELECT cluster_of(dbscan_fit(NULL::float8[], 1, 1), ARRAY[1, 1]) FROM t") == [None]


@pytest.mark.parametrize(
    "window",
    [
        "",
        "ORDER BY i DESC ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
        "ORDER BY i / 100",
        "RANGE BETWEEN CURRENT ROW AND CURRENT ROW",
    ],
)
def test_a_frame_of_the_whole_partition(sql, window):
    assert (
        column(sql, f"SELECT cluster_of(dbscan_fit(x, 1, 2) OVER ({window}), x) FROM {LINE} ORDER BY i")
        == BY_LINE
    )


@pytest.mark.parametrize("point", ["x", "x + 0 * random()", "CASE WHEN i = 0 THEN x END"])
@pytest.mark.parametrize(
    "frame",
    [
        "",
        "ROWS UNBOUNDED PRECEDING",
        "ROWS BETWEEN UNBOUNDED PRECEDING AND 2 FOLLOWING",
        "ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
        "ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING",
        "RANGE BETWEEN 3 PRECEDING AND CURRENT ROW",
    ],
)
def test_a_frame_that_moves_is_refused(sql, point, frame):
    with (
        pytest.raises(psycopg.errors.WindowingError, match="needs the whole partition") as caught,
        sql.transaction(),
    ):
        sql.execute(
            f"SELECT cluster_of(dbscan_fit({point}, 1, 2) OVER (ORDER BY i {frame}), {point}) FROM {LINE}"
        )
    assert "Leave ORDER BY" in caught.value.diag.message_hint


@pytest.mark.parametrize(
    "frame",
    [
        "ORDER BY i ROWS CURRENT ROW",
        "ORDER BY i / 4 RANGE CURRENT ROW",
        *(
            f"ORDER BY i / 2 ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE {rows}"
            for rows in ("CURRENT ROW", "GROUP", "TIES")
        ),
    ],
)
def test_so_is_one_that_starts_anew(sql, frame):
    with refused(sql, "42P20", "needs the whole partition"):
        sql.execute(f"SELECT cluster_of(kmeans_fit(x, 2) OVER ({frame}), x) FROM {LINE}")


@pytest.mark.parametrize(
    ("fit", "options"),
    [
        ("dbscan_fit(v, 0.5, 6)", {"eps": 0.5, "min_points": 6}),
        ("hdbscan_fit(v, 9)", {"min_cluster_size": 9}),
        ("""kmeans_fit(v, 4, '{"standardize": true}')""", {"k": 4, "standardize": True}),
    ],
)
def test_other_points_are_labelled_as_by_a_model(sql, fit, options):
    stored = "SELECT cluster_fit('m', 'SELECT * FROM t WHERE g = 0', 'v', %s, %s)"
    sql.execute(stored, [fit.partition("_")[0], json.dumps(options)])
    expected = column(sql, "SELECT cluster FROM cluster_predict('m', 't') ORDER BY id")
    assert (
        column(sql, f"SELECT cluster_of((SELECT {fit} FROM t WHERE g = 0), v) FROM t ORDER BY id") == expected
    )
    assert (
        column(sql, f"SELECT cluster_of({fit} FILTER (WHERE g = 0) OVER (), v) FROM t ORDER BY id")
        == expected
    )


def test_several_fits_in_one_window_are_no_moving_frame(sql):
    query = f"""SELECT cluster_of(kmeans_fit(x, 2) OVER w, x), rank() OVER w, cluster_of(kmeans_fit(-x, 2) OVER w, -x)
                FROM {LINE}, generate_series(1, 3) copy WINDOW w AS (PARTITION BY copy) ORDER BY copy, i"""
    assert sql.execute(query).fetchall() == [(cluster, 1, 1 - cluster) for cluster in BY_LINE] * 3


def test_a_filter_in_each_of_several_partitions(sql):
    fit = "kmeans_fit(x, 2) FILTER (WHERE i % 4 > 0) OVER (PARTITION BY copy)"
    query = f"SELECT cluster_of({fit}, x) FROM {LINE}, generate_series(1, 3) copy ORDER BY copy, i"
    assert column(sql, query) == BY_LINE * 3


def test_beside_other_windows_and_as_a_plain_aggregate(sql):
    expected = in_window(sql, "dbscan_fit(p, 0.5, 3)", "v")
    several = """SELECT cluster_of(dbscan_fit(v, 0.5, 3) OVER (PARTITION BY g), v), rank() OVER (ORDER BY y),
                        cluster_of(kmeans_fit(v, 2) OVER (PARTITION BY id % 2), v), sum(x) OVER (PARTITION BY x)
                 FROM t ORDER BY id"""
    assert column(sql, several) == expected
    grouped = "SELECT g, dbscan_fit(v, 0.5, 3) AS fit FROM t GROUP BY g"
    for plan in ("enable_sort", "enable_hashagg"):
        sql.execute(f"RESET enable_sort; SET LOCAL {plan} = off")
        assert (
            column(sql, f"SELECT cluster_of(fit, v) FROM t JOIN ({grouped}) f USING (g) ORDER BY id")
            == expected
        )
    lateral = """SELECT c FROM generate_series(0, 12) n, LATERAL (
                     SELECT id, cluster_of(dbscan_fit(v, 0.5, 3) OVER (), v) AS c FROM t WHERE g = n) l ORDER BY id"""
    assert column(sql, lateral) == expected


@pytest.mark.parametrize(
    ("call", "sqlstate", "message"),
    [
        ("dbscan_fit(v, x, 3)", "22023", "must be the same for all rows of a partition"),
        ("dbscan_fit(v, CASE WHEN id <> 700 THEN 1 END, 3)", "22023", "must be the same"),
        ("kmeans_fit(v, 2, jsonb_build_object('seed', id / 750))", "22023", "must be the same"),
        ("dbscan_fit(v, -1, 3)", "22023", "eps must be at least 0"),
        ("kmeans_fit(v, NULL)", "22004", "k must not be null"),
        ("""kmeans_fit(v, 2, '{"k": 3}')""", "22023", "k is an argument of kmeans_fit"),
        ("""kmeans_fit(v, 2, '{"sead": 3}')""", "22023", 'unrecognized option "sead"'),
        ("""kmeans_fit(v, 2, '{"partition_by": "g"}')""", "0A000", "OVER .PARTITION BY"),
        ("""dbscan_fit(v, 2, 2, '{"method": "gist"}')""", "0A000", 'method "gist"'),
        ("dbscan_fit(v::text, 1, 3)", "42804", "type text cannot be a feature"),
        ("dbscan_fit(v[:1 + id / 700], 1, 3)", "2202E", "of one length"),
        ("dbscan_fit(ARRAY[v], 1, 3)", "2202E", "one-dimensional"),
        ("dbscan_fit(array_fill(x, '{9000}'), 1, 3) FILTER (WHERE id = 1)", "54000", "9000 dimensions"),
        ("dbscan_fit(cube(x, x + 1), 1, 3)", "22023", "not a point"),
        ("kmeans_fit(ARRAY[id + 2 ^ 60]::bigint[], 3)", "22003", "more digits than a float8"),
        ("""dbscan_fit(point(x, id), 1, 3, '{"metric": "geodesic"}')""", "22003", "latitude"),
        pytest.param("dbscan_fit(v::vector, 1, 3)", "22023", """'{"metric": "cosine"}'""", marks=PGVECTOR),
        pytest.param(
            "dbscan_fit(ST_Point(x, y, 4326), 1, 3)", "22023", '"metric": "geodesic"', marks=POSTGIS
        ),
        pytest.param(
            "dbscan_fit(ST_Point(x, y, 3000 + id::int), 1, 3)", "22023", "mixes SRIDs", marks=POSTGIS
        ),
        pytest.param("dbscan_fit(ST_MakePoint(x, y, id), 1, 3)", "22023", 'option "z"', marks=POSTGIS),
        pytest.param("dbscan_fit(ST_Buffer(ST_Point(x, y), 1), 1, 3)", "0A000", "polygons", marks=POSTGIS),
    ],
)
def test_bad_input(sql, call, sqlstate, message):
    with refused(sql, sqlstate, message):
        sql.execute(f"SELECT {call} OVER () FROM t")


@pytest.mark.parametrize(
    ("point", "options", "sqlstate"),
    [
        ("point(x, CASE g WHEN 9 THEN 91 ELSE y END)", {"metric": "geodesic"}, "22003"),
        ("ARRAY[id + (g = 9)::int * 2 ^ 60]::bigint[]", {}, "22003"),
        pytest.param("ST_Point(x, y, CASE g WHEN 9 THEN 4326 ELSE 3857 END)", {}, "22023", marks=POSTGIS),
        pytest.param("ST_MakePoint(x, y, CASE g WHEN 9 THEN id ELSE 0 END)", {}, "22023", marks=POSTGIS),
    ],
)
def test_a_later_small_group_is_checked_like_the_first(sql, point, options, sqlstate):
    with refused(sql, sqlstate, None):
        in_window(sql, f"hdbscan_fit(p, 3, '{json.dumps(options)}')", point)


def test_advice_comes_once_for_all_groups(sql):
    query = """SELECT dbscan_fit(i, 0.1, 2) OVER (PARTITION BY width_bucket(i, ARRAY[101, 250]))
               FROM generate_series(1, 500) i"""
    with messages(sql) as sent:
        sql.execute(query)
    assert [message for _, message, _ in sent] == ["all 100 rows are noise"]


def test_a_fit_ends_with_its_statement(sql):
    sql.execute("CREATE TABLE fits AS SELECT kmeans_fit(v, 2) AS fit FROM t")
    with refused(sql, "55000", "has ended with the statement that made it"):
        sql.execute("SELECT cluster_of(fit, v) FROM fits, t")
    with refused(sql, "55000", "has ended"):
        sql.execute("""DO $$ DECLARE fit pgclust.fit := (SELECT kmeans_fit(v, 2) FROM t);
                       BEGIN PERFORM cluster_of(fit, v) FROM t; END $$""")


def test_no_fit_outlives_its_query(module_db):
    db, window = module_db, "cluster_of(dbscan_fit(v, 1, 3) OVER (PARTITION BY g), v)"
    failing = "dbscan_fit(v || (1 / (id - 700))::float8, 1, 3) OVER (PARTITION BY g) FROM t"
    with db.transaction():
        for query in (f"SELECT {window} FROM t", f"SELECT {window} FROM t LIMIT 1"):
            db.execute(query)
            assert live_fits(db) == 0
        with pytest.raises(psycopg.errors.DivisionByZero), db.transaction():
            db.execute(f"SELECT {failing}")
        assert live_fits(db) == 0
        db.execute(f"""DO $$ BEGIN FOR i IN 1..3 LOOP
            PERFORM {window} FROM t;
            BEGIN PERFORM {window} FROM t; EXCEPTION WHEN division_by_zero THEN END;
            BEGIN PERFORM {failing}; EXCEPTION WHEN division_by_zero THEN END;
            ASSERT pg_temp.live_objects('{{PendingFit, Fit}}') = 0;
            ASSERT NOT EXISTS (SELECT FROM pg_backend_memory_contexts WHERE name = 'pgclust');
        END LOOP; END $$""")


def test_a_cursor_keeps_its_fit_over_other_statements_a_rollback_and_a_commit(module_db):
    db, rows = module_db, f"SELECT cluster_of(dbscan_fit(x, 1, 2) OVER (), x) FROM {LINE}"
    with db.transaction():
        db.execute(f"DECLARE labels NO SCROLL CURSOR WITH HOLD FOR {rows}")
        with db.transaction(force_rollback=True):
            found = column(db, "FETCH 2 FROM labels")
        db.execute(rows)
        found += column(db, "FETCH 3 FROM labels")
    assert found + column(db, "FETCH ALL FROM labels") == BY_LINE
    db.execute("CLOSE labels")


def test_all_fits_of_a_statement_share_max_memory(sql):
    sql.execute("SET LOCAL pgclust.max_memory = '1MB'")
    query = """SELECT count(c) FROM (SELECT cluster_of(dbscan_fit(i, 1, 2) OVER ({}), i) AS c
                                     FROM generate_series(1, {}) i) s"""
    assert column(sql, query.format("PARTITION BY i / 10", 999)) == [999]
    for window in ("PARTITION BY i / 10", ""):
        with refused(sql, "53200", "pgclust.max_memory is 1024 kB"):
            sql.execute(query.format(window, 100_000))


def test_views_triggers_and_a_restore(server, db, dsn, fresh_database):
    db.execute("""
        CREATE TABLE events (i integer, x float8);
        CREATE TABLE seen (i integer, cluster integer);
        CREATE FUNCTION label_new() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO seen SELECT i, cluster_of(hdbscan_fit(x, 3) OVER (), x) FROM new_rows;
            RETURN NULL;
        END $$;
        CREATE TRIGGER label_new AFTER INSERT ON events REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION label_new();
        CREATE VIEW live AS SELECT i, cluster_of(dbscan_fit(x, 1, 2) OVER (), x) AS cluster FROM events;
        CREATE MATERIALIZED VIEW stored AS TABLE live""")
    db.execute(f"INSERT INTO events SELECT * FROM {LINE}; REFRESH MATERIALIZED VIEW stored")
    dump = subprocess.run([server.bin / "pg_dump", dsn], capture_output=True, check=True).stdout
    with fresh_database() as name, psycopg.connect(server.url(name), autocommit=True) as restored:
        restored.execute("DROP EXTENSION pgclust")
        psql = [server.bin / "psql", "-X", "-v", "ON_ERROR_STOP=1", server.url(name)]
        subprocess.run(psql, input=dump, capture_output=True, check=True)
        for connection in (db, restored):
            for table in ("seen", "live", "stored"):
                assert column(connection, f"SELECT cluster FROM {table} ORDER BY i") == BY_LINE
