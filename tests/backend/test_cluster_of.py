"""cluster_of with a stored model, and the models that a connection keeps."""

import json

import psycopg
import pytest

from queries import live_objects, refused
from stressing import WITH_MODELS, fit

TABLES = """
    SELECT setseed(0.75);
    CREATE TABLE t AS
    SELECT id, x, y, ARRAY[x, y] AS v FROM (
        SELECT id, id % 3 * 10 + 1 + random() * 3 AS x, id % 3 % 2 * 10 + 1 + random() * 3 AS y
        FROM generate_series(1, 240) id) s;
    CREATE TABLE new AS
    SELECT id, x, y, ARRAY[x, y] AS v FROM (
        SELECT id, x, y FROM t WHERE id <= 30
        UNION ALL SELECT id + 1000, x + random() * 5 - 2, y + random() * 5 - 2 FROM t WHERE id <= 90
        UNION ALL VALUES (2001, NULL::float8, 1::float8), (2002, 'NaN', 1), (2003, 0, 0), (2004, 80, -80)) s"""
# Two models of one shape, which give the point 0 different clusters.
FIT = """SELECT cluster_fit('m', 'SELECT unnest(ARRAY[0, 9, {}]) AS x', 'x', 'dbscan',
                            '{{"eps": 1, "min_points": 1}}', true)"""
AS_0, AS_1 = FIT.format(0), FIT.format(9)
ASK = "SELECT cluster_of('m', 0)"


@pytest.fixture(scope="module", autouse=True)
def _tables(module_db):
    module_db.execute(TABLES)


def column(connection, query):
    return [row[0] for row in connection.execute(query)]


def answer(connection):
    """Twice, as the second call finds the model open."""
    first, second = (column(connection, ASK)[0] for _ in range(2))
    assert first == second
    return first


def expect_as_cluster_predict(sql, point="v"):
    rows = f"SELECT id, {point} AS p FROM new"
    expected = column(sql, f"SELECT cluster FROM cluster_predict('m', $${rows}$$, 'p') ORDER BY id")
    assert len(set(expected) - {None}) > 1
    assert column(sql, f"SELECT cluster_of('m', p) FROM ({rows}) s ORDER BY id") == expected
    return expected


@pytest.mark.parametrize("algorithm", WITH_MODELS)
def test_every_algorithm_labels_as_cluster_predict_does(sql, algorithm):
    sql.execute(fit(algorithm, sql, "m", epochs=3, signals_per_unit=20))
    expect_as_cluster_predict(sql)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("dbscan", {"eps": 0.5, "min_points": 6, "borders": False}),
        ("dbscan", {"eps": 0, "min_points": 1, "metric": "geodesic"}),
        ("dbscan", {"eps": 90000, "metric": "haversine"}),
        ("dbscan", {"eps": 0.0001, "metric": "cosine"}),
        ("dbscan", {"eps": 1, "metric": "manhattan"}),
        ("dbscan", {"eps": 0.2, "standardize": True, "missing": "mean"}),
        ("kmeans", {"k": 9, "standardize": True}),
        ("kmeans", {"k": 9, "metric": "cosine"}),
        ("birch", {"k": 3, "outliers": True}),
    ],
)
def test_with_any_metric_and_preparation(sql, algorithm, options):
    sql.execute("SELECT cluster_fit('m', 't', 'x, y', %s, %s)", [algorithm, json.dumps(options)])
    expect_as_cluster_predict(sql)


@pytest.mark.parametrize(
    "point",
    [
        "v::real[]",
        "v::numeric[]",
        "point(x, y)",
        "CASE WHEN id < 2000 THEN cube(v) END",
        pytest.param("CASE WHEN id < 2000 THEN v::vector END", marks=pytest.mark.pgvector),
        pytest.param("ST_Point(x, y, 3857)", marks=pytest.mark.postgis),
        pytest.param("ST_MakePoint(x, y, id)", marks=pytest.mark.postgis),
    ],
)
def test_with_any_type_of_point(sql, point):
    sql.execute(fit("dbscan", sql, "m"))
    expect_as_cluster_predict(sql, point)


def test_an_array_lists_coordinates_as_the_fit_was_given_them(sql):
    rows = "SELECT id, y AS lat, x AS lon FROM t"
    sql.execute(fit("dbscan", sql, "m", rows, "lat, lon", eps=90000, metric="geodesic"))
    by_name = column(
        sql, f"SELECT cluster FROM cluster_predict('m', '{rows.replace('FROM t', 'FROM new')}') ORDER BY id"
    )
    assert expect_as_cluster_predict(sql, "ARRAY[y, x]") == by_name
    assert expect_as_cluster_predict(sql, "point(x, y)") == by_name


def test_nulls_and_spellings_of_the_name(sql):
    sql.execute(AS_1)
    names = "unnest(ARRAY['m', ' M ', 'public.\"m\"', NULL]) name"
    assert column(sql, f"SELECT cluster_of(name, 0) FROM {names}") == [1, 1, 1, None]
    assert column(
        sql, "SELECT cluster_of('m', p) FROM (VALUES (NULL::int[]), ('{}'), ('{0}'), (NULL)) v(p)"
    ) == [*(None, None, 1, None)]


@pytest.mark.parametrize(
    ("options", "call", "sqlstate", "message"),
    [
        ({}, "'nothing', v", "42P01", 'model "nothing" does not exist'),
        ({}, "'t', v", "42809", "not a pgclust model"),
        ({}, "'a b', v", "42601", "not a table name"),
        ({}, "'m', v[:2 - id / 200]", "22023", "the model has 2 features"),
        ({}, "'m', v::text", "42804", "cannot be a feature"),
        ({}, "'m', ARRAY[1, id / 200 * 2 ^ 60]::bigint[]", "22003", "more digits"),
        ({"metric": "geodesic"}, "'m', point(x, id)", "22003", "latitude 91 is out of range"),
        ({"missing": "error"}, "'m', ARRAY[x, nullif(id, 200)]", "22004", "missing value"),
        ({"partition_by": "id"}, "'m', v", "0A000", "a model with partitions"),
        pytest.param({}, "'m', ST_Buffer(ST_Point(x, y), 1)", "0A000", "polygons", marks=pytest.mark.postgis),
    ],
)
def test_bad_input_also_after_good_rows(sql, options, call, sqlstate, message):
    sql.execute(fit("dbscan", sql, "m", **options))
    with refused(sql, sqlstate, message):
        sql.execute(f"SELECT cluster_of({call}) FROM t")


@pytest.mark.postgis
def test_another_srid_is_refused(sql):
    sql.execute(fit("dbscan", sql, "m", "SELECT id, ST_Point(x, y, 3857) AS g FROM t", "g"))
    with refused(sql, "22023", "has SRID 2154, but the model has SRID 3857"):
        sql.execute("SELECT cluster_of('m', ST_Point(x, y, CASE WHEN id < 9 THEN 3857 ELSE 2154 END)) FROM t")


def test_in_a_row_trigger_and_an_update(sql):
    sql.execute(fit("kmeans", sql, "m"))
    expected = expect_as_cluster_predict(sql)
    sql.execute("""
        CREATE TABLE labelled (LIKE new, cluster integer);
        CREATE FUNCTION label_row() RETURNS trigger LANGUAGE plpgsql AS $$
            BEGIN NEW.cluster := cluster_of('m', ARRAY[NEW.x, NEW.y]); RETURN NEW; END $$;
        CREATE TRIGGER label_row BEFORE INSERT ON labelled FOR EACH ROW EXECUTE FUNCTION label_row();
        INSERT INTO labelled TABLE new""")
    assert column(sql, "SELECT cluster FROM labelled ORDER BY id") == expected
    sql.execute("UPDATE labelled SET cluster = -1; UPDATE labelled SET cluster = cluster_of('m', v)")
    assert column(sql, "SELECT cluster FROM labelled ORDER BY id") == expected


def test_a_replacement_shows_when_the_snapshot_sees_it(server, db, database_name):
    db.execute(AS_0)
    with server.connect(database_name) as other:
        assert answer(other) == 0
        with db.transaction():
            db.execute(AS_1)
            assert (answer(db), answer(other)) == (1, 0)
        assert answer(other) == 1
        other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute(AS_0)
        assert answer(other) == 1
        other.execute("COMMIT")
        assert answer(other) == 0
        other.execute(f"BEGIN; DECLARE old CURSOR FOR {ASK} FROM generate_series(1, 3)")
        db.execute(AS_1)
        assert [(answer(other), *column(other, "FETCH old")) for _ in range(3)] == [(1, 0)] * 3


def test_a_rollback_takes_a_model_back(db):
    db.execute(AS_0)
    with db.transaction(force_rollback=True):
        db.execute(AS_1)
        with db.transaction(force_rollback=True):
            db.execute(AS_0)
            assert answer(db) == 0
        assert answer(db) == 1
    assert answer(db) == 0


def test_within_one_statement_of_the_client(db):
    def expect(cluster):
        return f"FOR i IN 1..2 LOOP ASSERT cluster_of('m', 0) = {cluster}; END LOOP;"

    as_0, as_1 = (statement.replace("SELECT", "PERFORM", 1) + ";" for statement in (AS_0, AS_1))
    db.execute(f"""DO $$ BEGIN
        {as_0} {expect(0)} COMMIT; {as_1} {expect(1)} ROLLBACK; {expect(0)}
        BEGIN {as_1} {expect(1)} RAISE division_by_zero; EXCEPTION WHEN division_by_zero THEN {expect(0)} END;
        CREATE SCHEMA other; CREATE TABLE other.m AS TABLE m; {as_1} {expect(1)}
        SET LOCAL search_path = other, public; {expect(0)} SET LOCAL search_path = public; {expect(1)}
        TRUNCATE m; INSERT INTO m TABLE other.m; {expect(0)}
        {as_1} {expect(1)} DROP TABLE m; ALTER TABLE other.m SET SCHEMA public; {expect(0)}
    END $$""")
    db.execute(
        f"CREATE FUNCTION refit() RETURNS int LANGUAGE plpgsql AS $$ BEGIN {as_1} RETURN ({ASK}); END $$"
    )
    rows = db.execute("SELECT refit(), cluster_of('m', i * 0) FROM generate_series(1, 2) i").fetchall()
    assert rows == [(1, 0), (1, 0)]


@pytest.mark.parametrize("ask", [ASK, "SELECT cluster FROM cluster_predict('m', 'SELECT 1 AS id, 0 AS x')"])
def test_a_role_that_has_lost_its_right_gets_no_answer(db, role_db, ask):
    db.execute(AS_1)
    for grant in ("SELECT", "SELECT (pgclust_entry, piece, items, bytes)"):
        db.execute(f"GRANT {grant} ON m TO ordinary")
        assert column(role_db, ask) == column(role_db, ask) == [1]
        db.execute(f"REVOKE {grant} ON m FROM ordinary")
        with refused(role_db, "42501", "permission denied for table m"):
            role_db.execute(ask)
    asked = ask.replace("SELECT", "PERFORM", 1)
    with refused(db, "42501", "permission denied"):
        db.execute(f"DO $$ BEGIN {asked}; {asked}; SET LOCAL ROLE ordinary; {asked}; END $$")
    db.execute("""GRANT SELECT ON m TO ordinary; ALTER TABLE m ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY paid ON m USING (current_setting('app.paid')::boolean)""")
    role_db.execute("SET app.paid = on")
    assert column(role_db, ask) == [1]
    with pytest.raises(psycopg.Error, match="header is missing"):
        role_db.execute(
            f"DO $$ BEGIN {asked}; {asked}; PERFORM set_config('app.paid', 'off', true); {asked}; END $$"
        )


def test_a_view_and_an_edit_are_followed(sql):
    sql.execute(
        f"{AS_0}; ALTER TABLE m RENAME TO a; {AS_1}; ALTER TABLE m RENAME TO b; CREATE VIEW m AS TABLE a"
    )
    assert answer(sql) == 0
    sql.execute("CREATE OR REPLACE VIEW m AS TABLE b")
    assert answer(sql) == 1
    sql.execute("DROP VIEW m; ALTER TABLE b RENAME TO m")
    assert answer(sql) == 1
    sql.execute("UPDATE m SET bytes = a.bytes FROM a WHERE a.pgclust_entry = m.pgclust_entry")
    assert answer(sql) == 0
    sql.execute("ALTER TABLE m RENAME bytes TO other")
    with refused(sql, "42809", "not a pgclust model"):
        sql.execute(ASK)


def test_both_functions_share_the_open_models_within_a_quarter_of_max_memory(db):
    def blocks_read(query):
        """Of the first model's long values."""
        count = "SELECT pg_stat_get_xact_blocks_fetched(reltoastrelid) FROM pg_class WHERE relname = 'm1'"
        with db.transaction():
            (before,) = column(db, count)
            db.execute(query)
            return column(db, count)[0] - before

    db.execute(
        """SELECT cluster_fit('m1', 'SELECT generate_series(1, 8000) AS x', 'x', 'dbscan', '{"eps": 3}')"""
    )
    for number in range(2, 9):
        db.execute(f"CREATE TABLE m{number} AS TABLE m1")
    db.execute("SET pgclust.max_memory = '16MB'")
    predict = "SELECT cluster_predict('m1', 'SELECT 1 AS id, 5 AS x')"
    assert blocks_read("SELECT cluster_of('m1', 5)") > 0
    assert blocks_read(predict) == blocks_read("SELECT cluster_of('m1', 5)") == 0

    assert column(db, "SELECT cluster_of('m' || n, 5) FROM generate_series(1, 8) n") == [0] * 8
    assert 1 < live_objects(db, "OpenModel") < 6
    assert blocks_read(predict) > 0
    db.execute("SET pgclust.max_memory = '3MB'; SELECT cluster_of('m1', 5)")
    assert live_objects(db, "OpenModel") == 0
