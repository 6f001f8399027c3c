"""The Python API on psycopg."""

import datetime
import os
import signal
import subprocess
import sys
import threading
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import psycopg
import pytest
from psycopg.rows import dict_row

import pgclust

pytestmark = [pytest.mark.both_engines, pytest.mark.filterwarnings("ignore::pgclust.ClientEngineWarning")]

X = [0, 1, 2, 10, 11, 50]
CLUSTERS = [0, 0, 0, 1, 1, -1]
ODD = 'Odd "name"; %s $1'


@pytest.fixture
def client(sql, placement):
    sql.execute("CREATE TABLE places (id integer PRIMARY KEY, x float8, y float8 DEFAULT 0, name text)")
    sql.cursor().executemany("INSERT INTO places (id, x) VALUES (%s, %s)", enumerate(X))
    return pgclust.connect(sql, engine=placement)


def clusters(result):
    return result.cluster[np.argsort(result.id)].tolist()


def add_function(sql, signature, returns, body):
    sql.execute(f"CREATE FUNCTION {signature} RETURNS {returns} LANGUAGE sql AS $${body}$$")
    ((created,),) = sql.execute("SELECT max(oid)::regprocedure::text FROM pg_proc")
    sql.execute(f"ALTER EXTENSION pgclust ADD FUNCTION {created}")


def test_importing_the_package_is_light():
    code = "import sys, pgclust; print({'numpy', 'psycopg'} & set(sys.modules)); pgclust.connect; "
    code += "print({'pandas', 'sqlalchemy'} & set(sys.modules))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [b"set()"] * 2


def test_an_algorithm_gives_arrays_and_a_frame(client):
    result = client.dbscan("places", ["x", "y"], eps=1, min_points=2)
    assert clusters(result) == CLUSTERS
    assert (result.id.dtype, result["cluster"].dtype, len(result)) == (np.int64, np.int32, 6)
    frame = result.to_pandas().set_index("id").sort_index()
    assert frame.cluster.dtype == pd.Int32Dtype()
    assert frame.cluster.isna().tolist() == [False] * 5 + [True]
    assert frame.kind.tolist() == ["core"] * 5 + ["noise"]
    assert {"id": 5, "cluster": None, "kind": "noise", "key": None} in list(result)


def test_no_rows_give_empty_arrays(client):
    result = client.dbscan(query="SELECT * FROM places WHERE false", features="x", eps=1)
    assert (result.cluster.dtype, result.cluster.shape, result.to_pandas().shape) == (np.int32, (0,), (0, 4))


@pytest.mark.parametrize(
    ("features", "eps", "min_points"),
    [
        ("x", np.float32(1), np.int64(2)),
        (("x", "y"), Decimal("1.0"), 2.0),
        (pd.Index(["x", "y"]), "1", "2"),
        (np.array(["y", "x"]), 1.25, np.float64(2)),
        ("*", 1, 2),
    ],
)
def test_values_come_in_any_usual_type(client, features, eps, min_points):
    assert clusters(client.dbscan("places", features, eps, min_points, metric=None)) == CLUSTERS


def test_a_fraction_is_not_rounded_to_an_integer(client):
    with pytest.raises(psycopg.errors.InvalidTextRepresentation):
        client.dbscan("places", "x", eps=1, min_points=2.5)


def test_names_are_always_quoted(client, sql):
    odd = psycopg.sql.Identifier(ODD).as_string()
    sql.execute(f"CREATE SCHEMA {odd}")
    sql.execute(
        f'CREATE TABLE {odd}.{odd} AS SELECT id AS "Key", x AS "a, b", 1 AS "W", 1 AS {odd} FROM places'
    )
    arguments = {"eps": 1, "min_points": 2, "id_column": "Key", "weight_column": "W", "partition_by": [ODD]}
    assert clusters(client.dbscan((ODD, ODD), "a, b", **arguments)) == CLUSTERS
    assert clusters(client.dbscan(table=ODD, schema=ODD, features=["a, b"], **arguments)) == CLUSTERS


@pytest.mark.parametrize(
    "name", ["SELECT * FROM places", "public.places", "PLACES", '"places"', "(TABLE places)"]
)
def test_a_table_name_is_never_read_as_sql(client, name):
    with pytest.raises(psycopg.errors.UndefinedTable):
        client.dbscan(name, "x", eps=1)


def test_bound_values_stay_values(client, sql):
    hostile = "'); DROP TABLE places; -- \\ \" {} é"
    sql.execute("UPDATE places SET name = %s WHERE id <> 2", [hostile])
    result = client.dbscan(
        query="""SELECT * FROM places WHERE name = $1 AND name LIKE '%DROP%' AND id = ANY ($2) AND x < $3
                 AND current_date > $4 AND $5::text IS NULL AND $6""",
        params=[hostile, np.arange(1, 6), 49.5, datetime.date(2000, 1, 1), None, True],
        features="x",
        eps=1,
        min_points=2,
    )
    assert sorted(result.id) == [1, 3, 4]


@pytest.mark.parametrize(
    ("positional", "named", "message"),
    [
        (("places", "x"), {"query": "TABLE places"}, "not both"),
        ((), {"features": "x"}, "a table or a query"),
        (("places", "x", 1), {"eps": 2}, "several values for eps"),
        (("places", [1]), {}, "must be a string"),
        ((), {"query": "TABLE places", "features": "x", "params": "abc"}, "must be a list"),
        ((), {"query": "TABLE places", "features": "x", "schema": "public"}, "plain name"),
    ],
)
def test_a_malformed_call_is_a_type_error(client, positional, named, message):
    with pytest.raises(TypeError, match=message):
        client.dbscan(*positional, **named)


def test_misspelt_names_are_errors(client):
    with pytest.raises(AttributeError, match="it has dbscan"):
        client.dbscn  # noqa: B018
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="min_pts"):
        client.dbscan("places", "x", eps=1, min_pts=3)


@pytest.mark.server_only
def test_a_new_function_needs_no_client_change(client, sql):
    add_function(
        sql,
        "novel(source text, features text, levels float8[], gap interval, tag_column text = NULL,"
        " options jsonb = NULL)",
        "TABLE (seen text[], levels float8[], gap interval, options jsonb, rank integer, score real)",
        "SELECT ARRAY[source, features, tag_column], levels, gap, options, rank, rank"
        " FROM unnest('{NULL, 4}'::int[]) rank",
    )
    result = client.novel(
        "t", ["a", "B"], [1, 2.5], gap=np.timedelta64(10**9, "ns"), tag_column="T", rare=np.int8(3)
    )
    assert result.seen[0] == ['"t"', '"a", "B"', '"T"']
    assert result.levels.tolist() == [[1, 2.5]] * 2
    assert result.levels.dtype == np.float64
    assert (result.gap[0], result.options[0]) == (datetime.timedelta(seconds=1), {"rare": 3})
    assert result.rank.tolist() == [None, 4]
    assert np.array_equal(result.score, [np.nan, 4], equal_nan=True)
    assert "novel" in dir(client)
    assert "levels double precision[]" in client.novel.__doc__


@pytest.mark.server_only
def test_a_result_longer_than_a_batch_is_whole(client, sql):
    add_function(
        sql, "counting(n integer)", "SETOF integer", "SELECT nullif(i, n) FROM generate_series(1, n) i"
    )
    assert client.call("counting", 45_000).counting.tolist() == [*range(1, 45_000), None]
    with pytest.raises(TypeError, match="has no argument m"):
        client.counting(1, m=2)


def test_the_servers_warning_is_a_python_warning(client, sql):
    sql.execute("UPDATE places SET x = NULL WHERE id = 5")
    with pytest.warns(pgclust.ServerWarning, match="skipped") as warned:
        result = client.dbscan("places", "x", eps=1, min_points=2)
    assert [warning.filename for warning in warned] == [__file__]
    assert result.notices == (str(warned[0].message),)


@pytest.mark.server_only
def test_the_callers_connection_is_neither_committed_nor_closed(dsn, db):
    db.execute("DROP EXTENSION pgclust")
    with pytest.raises(pgclust.NotInstalledError, match="CREATE EXTENSION"):
        pgclust.connect(db, engine="server").functions()
    db.execute('CREATE SCHEMA "Off path"; CREATE EXTENSION pgclust SCHEMA "Off path"')
    with psycopg.connect(dsn, row_factory=dict_row) as connection:
        connection.execute("CREATE TABLE pending AS SELECT 1 AS id, 1 AS x")
        with pgclust.connect(connection) as client:
            assert client.dbscan("pending", "x", eps=1, min_points=1).one()["kind"] == "core"
        connection.rollback()
        assert connection.execute("SELECT to_regclass('pending') AS found").fetchone() == {"found": None}


def test_with_no_argument_it_is_the_private_server(dsn, database_name, monkeypatch):
    monkeypatch.setattr("pgclust.deploy.private.PrivateServer.start", lambda _: dsn)
    with pgclust.connect() as client:
        assert client.connection.info.dbname == database_name
    assert client.connection.closed


def test_a_connection_in_pipeline_mode(client, sql):
    with sql.pipeline():
        sql.execute("UPDATE places SET x = NULL WHERE x = 50")
        with pytest.warns(pgclust.ServerWarning, match="skipped 1 row"):
            assert clusters(client.dbscan("places", "x", 1, 2)) == CLUSTERS


@pytest.mark.parametrize("number", [7, np.float32(7), Decimal(7)])
def test_a_time_without_a_unit_is_refused(client, number):
    with pytest.raises(TypeError, match="time_eps needs a unit"):
        client.dbscan("places", "x", 1, time_column="at", time_eps=number)


def test_ctrl_c_cancels_on_the_server_and_the_client_goes_on(dsn, db):
    def sleeping():
        return db.execute(
            "SELECT FROM pg_stat_activity WHERE pid = %s AND wait_event = 'PgSleep'", [pid]
        ).rowcount

    def interrupt():
        deadline = time.monotonic() + 60
        while not sleeping() and time.monotonic() < deadline:
            time.sleep(0.02)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with pgclust.connect(dsn) as client:
        pid = client.connection.info.backend_pid
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            client.dbscan(query="SELECT 1 AS id, 1 AS x FROM pg_sleep(100)", features="x", eps=1)
        assert not sleeping()
        assert len(client.dbscan(query="SELECT 1 AS id, 1 AS x", features="x", eps=1)) == 1


def test_functions_beside_the_algorithms_are_called_alike(client):
    assert sorted(client.k_distance("places", "x", k=1).distance) == [1, 1, 1, 1, 1, 39]
    assert client.dbscan_sweep("places", "x", np.array([1, 8.5]), 2).clusters.tolist() == [2, 1]
    assert client.kmeans_centres("places", ["x", "y"], k=3).centre.tolist() == [[1, 0], [10.5, 0], [50, 0]]
    labelled = 'SELECT id, x, x < 5 AS "Is near" FROM places'
    summary = client.cluster_summary(query=labelled, features="x", label_column="Is near")
    assert summary["size"].tolist() == [3, 3]
