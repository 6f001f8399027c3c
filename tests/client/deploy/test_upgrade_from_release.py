"""A database that a release itself made is upgraded: everything opens, and its nightly job goes on."""

import gzip
import re
from pathlib import Path

import pytest

import servers
from installations import MEMBERS, OUTSIDE_DEPENDENCIES, clusters_correctly, describe_members
from pgclust.deploy import databases
from pgclust.deploy.release import Release

RELEASED = Path(__file__).parent / "released" / "0.1.0"
# Closer matches than pg_catalog's, and overloads of pgclust's own names.
LOOK_ALIKES = """
    CREATE FUNCTION public.unnest(bigint[]) RETURNS SETOF bigint LANGUAGE sql AS 'SELECT 666::bigint';
    CREATE FUNCTION public.jsonb_build_object(text, text, text, text, text, text) RETURNS jsonb RETURN NULL::jsonb"""
OVERLOADS = """
    CREATE FUNCTION public.kmeans(float8[], integer) RETURNS integer RETURN 1;
    CREATE FUNCTION public.dbscan(t regclass) RETURNS bigint RETURN (SELECT count(*) FROM dbscan(t::text, '*'))"""
# Each function that the manual shows: all of the extension's schema, and one of schema pgclust.
SIGNATURES = f"""{MEMBERS}
    SELECT p.oid::regprocedure::text, format('(%s) RETURNS %s; kind %s, volatility %s, strict %s, parallel %s',
        pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), prokind, provolatile, proisstrict, proparallel)
    FROM member JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
    WHERE pronamespace = 'public'::regnamespace OR proname = 'set_ceilings' ORDER BY 1"""
SINCE_THE_RELEASE = ("cluster_predict_measures", "cluster_of", "dbscan_fit", "hdbscan_fit", "kmeans_fit")
NUMBER = re.compile(r"-?\d+\.\d+(?:e-?\d+)?")


@pytest.fixture(scope="module")
def server(compiled_kernels):
    with servers.reachable_folder() as folder:
        programs = servers.private_programs(folder)
        script = gzip.decompress((RELEASED / "extension.sql.gz").read_bytes())
        (folder / "share" / "extension" / "pgclust--0.1.0.sql").write_bytes(script)
        with servers.running(programs) as running:
            yield running


@pytest.fixture(scope="module")
def upgraded(server):
    with server.connect() as connection:
        connection.execute(LOOK_ALIKES)
        connection.execute("CREATE EXTENSION pgclust VERSION '0.1.0' CASCADE")
        assert "function unnest(bigint[])" in dict(connection.execute(OUTSIDE_DEPENDENCIES).fetchall())
        connection.execute(OVERLOADS)
        connection.execute((RELEASED / "database.sql").read_text())
    with server.connect() as connection:
        databases.update_extension(connection, Release.current().version)
        yield connection


@pytest.mark.parametrize("version", ["0.1.0", Release.current().version])
def test_every_released_signature_default_and_result_column_is_as_in_the_snapshot(server, version):
    with server.connect() as connection:
        connection.execute(f'CREATE DATABASE "{version}" TEMPLATE template0')
    with server.connect(version) as connection:
        connection.execute(f"CREATE EXTENSION pgclust VERSION '{version}' CASCADE")
        found = dict(connection.execute(SIGNATURES).fetchall())
    released = dict(line.split(": ", 1) for line in (RELEASED / "signatures.txt").read_text().splitlines())
    if version != "0.1.0":
        found = {name: found.get(name) for name in released}
    assert found == released


@pytest.fixture
def db(upgraded):
    with upgraded.transaction(force_rollback=True):
        yield upgraded


def rounded(rows):
    """The last digits of a sum depend on the processor."""
    return sorted(NUMBER.sub(lambda number: f"{float(number[0]):.6f}", row) for row in rows)


def test_it_equals_a_fresh_install_and_is_bound_to_nothing_outside(server, upgraded):
    assert upgraded.execute(OUTSIDE_DEPENDENCIES).fetchall() == []
    assert clusters_correctly(upgraded)
    upgraded.execute("CREATE DATABASE fresh")
    with server.connect("fresh") as fresh:
        fresh.execute("CREATE EXTENSION pgclust CASCADE")
        assert describe_members(upgraded) == describe_members(fresh)


def test_every_view_model_and_tree_gives_what_it_gave(db):
    results = dict(db.execute("TABLE results").fetchall())
    functions = db.execute("""
        SELECT DISTINCT 'call_' || proname FROM pg_proc p JOIN pg_depend d ON (classid, objid) = (p.tableoid, p.oid)
        JOIN pg_extension e ON e.oid = refobjid AND extname = 'pgclust' WHERE pronamespace = 'public'::regnamespace""")
    assert {name for (name,) in functions} - set(results) == {
        "call_cluster_table",
        *(f"call_{name}" for name in SINCE_THE_RELEASE),
    }
    assert sum(name.startswith("predict_") for name in results) == 13
    for name, expected in results.items():
        found = db.execute(f"""SELECT translate(v::text, '"', '') FROM {name} v""")
        assert rounded(row for (row,) in found) == rounded(expected), name


def test_the_ceilings_stay(db):
    assert db.execute("SELECT max_memory, threads FROM pgclust.ceilings").fetchall() == [(2**30, 1)]


def labels(db, table):
    return dict(db.execute(f"SELECT cluster, array_agg(id ORDER BY id) FROM {table} GROUP BY 1").fetchall())


NEXT_NIGHT = {0: [0, 1, 2, 3], 1: [10, 11, 12], 3: [70, 71], None: [50]}


def test_the_next_run_goes_on_with_the_same_numbers(db):
    db.execute("INSERT INTO shops VALUES (70, 70), (71, 71)")
    assert db.execute("SELECT changed FROM call_cluster_table").fetchall() == [(2,), (2,)]
    for table in (
        "shops",
        "shop_labels",
        "call_cluster_predict",
        "cluster_predict('shop_labels_model', 'shops')",
    ):
        assert labels(db, table) == NEXT_NIGHT
    assert db.execute("SELECT count(checked) FROM shop_labels").fetchone() == (10,)
    comments = "SELECT col_description('shops'::regclass, 3), obj_description('shop_labels'::regclass)"
    assert db.execute(comments).fetchone() == ("Sales area", None)
    assert db.execute("SELECT FROM pg_constraint WHERE conname = 'shop_labels_pkey'").rowcount == 1

    db.execute("COMMENT ON COLUMN shops.cluster IS NULL; COMMENT ON COLUMN shop_labels.cluster IS 'mine'")
    db.execute(
        "DELETE FROM shops WHERE id >= 70; INSERT INTO shops VALUES (80, 80), (81, 81); TABLE call_cluster_table"
    )
    assert labels(db, "shops")[4] == labels(db, "shop_labels")[4] == [80, 81]


def test_so_does_one_on_a_table_that_was_renamed_before_it(db):
    db.execute("INSERT INTO shops VALUES (70, 70), (71, 71); ALTER TABLE shops RENAME TO stores")
    db.execute(
        """SELECT cluster_table('stores', 'x', 'dbscan', '{"eps": 1, "min_points": 2}', model => 'shop_model')"""
    )
    assert labels(db, "stores") == labels(db, "cluster_predict('shop_model', 'stores')") == NEXT_NIGHT


def test_its_output_table_is_not_emptied_by_another_source(db):
    other = "SELECT id + 1000 AS id, x FROM points"
    with pytest.raises(Exception, match="the labels of another source"):
        db.execute(
            """SELECT cluster_table(%s, 'x', 'dbscan', '{"eps": 1}', output_table => 'shop_labels')""",
            [other],
        )
