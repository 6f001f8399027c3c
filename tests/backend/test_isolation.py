"""A call keeps to the caller's isolation level, and the caller's own SQL sees the caller's own settings."""

from datetime import UTC, datetime, timedelta

import psycopg
import pytest

import pgclust
from queries import labels, refused

LINE = "CREATE TABLE t AS SELECT id, id AS x FROM generate_series(1, 6) id"
CORE = (0, "core")


@pytest.mark.parametrize(
    "call", ["dbscan('t', 'x', 1, 2)", "kmeans_centres('t', 'x', 1)", "cluster_predict('m', 't')"]
)
@pytest.mark.parametrize("emptied", [False, True])
def test_two_serializable_transactions_cannot_both_add_to_what_they_clustered(db, dsn, call, emptied):
    db.execute(f"{LINE}; SELECT cluster_fit('m', 't', 'x', 'kmeans', '{{\"k\": 1}}')")
    if emptied:
        db.execute("TRUNCATE t")
    with psycopg.connect(dsn) as first, psycopg.connect(dsn) as second:
        for connection in (first, second):
            connection.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
            connection.execute(f"SELECT count(*) FROM {call}")
        for number, connection in enumerate((first, second)):
            connection.execute("INSERT INTO t VALUES (%s, 7)", [10 + number])
        first.commit()
        with pytest.raises(psycopg.errors.SerializationFailure):
            second.commit()


def test_policies_and_triggers_see_the_callers_settings(sql):
    sql.execute(f"""
        {LINE}; CREATE TABLE audit (setting text, shown text, digits text); GRANT ALL ON audit TO ordinary;
        CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
            INSERT INTO audit SELECT current_setting('application_name'), application_name,
                                     current_setting('extra_float_digits')
            FROM pg_stat_activity WHERE pid = pg_backend_pid(); RETURN NULL; END $$;
        CREATE TRIGGER log AFTER UPDATE ON t EXECUTE FUNCTION log();
        ALTER TABLE t OWNER TO ordinary, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY mine ON t USING (current_setting('application_name') = 'shop');
        SET LOCAL application_name = shop; SET LOCAL extra_float_digits = 0; SET LOCAL ROLE ordinary""")
    for source in (
        "t",
        "SELECT id, x, pg_sleep(0.03) FROM t",
        "SELECT id, cluster AS x FROM dbscan('t', 'x', 1, 2)",
    ):
        assert labels(sql, source, "x", 1, 2) == [CORE] * 6
    sql.execute("""SELECT cluster_table('t', 'x', options => '{"eps": 9}'); RESET ROLE""")
    assert sql.execute("TABLE audit").fetchall() == [("shop", "shop", "0")]


def test_the_sessions_own_name_shows_again_after_an_error(db):
    db.execute("SET application_name = shop")
    with refused(db, "42P01", "does not exist"):
        labels(db, "nowhere", "x", 1)
    shown = "SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()"
    assert db.execute(shown).fetchone() == ("shop",)


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "Asia/Kolkata", "Europe/Dublin"])
@pytest.mark.parametrize("style", ["SQL, DMY", "German", "Postgres, MDY"])
def test_no_setting_changes_a_bound_value(sql, zone, style):
    sql.execute(f"""SET LOCAL TimeZone = '{zone}'; SET LOCAL DateStyle = '{style}';
                    SET LOCAL IntervalStyle = sql_standard; SET LOCAL extra_float_digits = -12""")
    moment = "2024-07-02 03:04:05+00"
    values = [
        ("timestamptz", moment),
        ("timestamptz[]", f'{{"{moment}"}}'),
        ("tstzrange", f'["{moment}",)'),
        ("date", "02/03/2024"),
        ("interval", "-1 2:00:00"),
        ("point", "(0.30000000000000004,1)"),
    ]
    for kind, text in values:
        same = f"$1::{kind} ~= '{text}'" if kind == "point" else f"$1::{kind} = '{text}'"
        same += " AND ($1::point)[0] = 0.1::float8 + 0.2::float8" * (kind == "point")
        assert labels(sql, f"SELECT 1 AS id, 1 AS x WHERE {same}", "x", 1, 1, params=[text]) == [CORE], kind
    query = f"SELECT 1 AS id, 1 AS x WHERE $1::timestamptz = '{moment}' AND $2::interval = '-1 hour'"
    params = [datetime(2024, 7, 2, 3, 4, 5, tzinfo=UTC), timedelta(hours=-1)]
    assert len(pgclust.connect(sql).dbscan(query=query, features="x", eps=1, params=params)) == 1


def test_a_role_may_store_its_settings_after_the_grant_that_the_manual_gives(db, role_db, server):
    with refused(role_db, "42501", "permission denied to set parameter"):
        role_db.execute("ALTER ROLE ordinary SET pgclust.threads = 1")
    with db.transaction(force_rollback=True):
        db.execute(
            "GRANT SET ON PARAMETER pgclust.max_memory, pgclust.threads TO ordinary; SET LOCAL ROLE ordinary"
        )
        db.execute("ALTER ROLE ordinary SET pgclust.threads = 1")
        assert db.execute("SELECT setconfig FROM pg_db_role_setting").fetchall() == [(["pgclust.threads=1"],)]
