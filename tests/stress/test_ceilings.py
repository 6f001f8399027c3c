"""No role gets more memory or threads than the extension's owner allows."""

import subprocess

import pytest

from pgclust.deploy import databases
from queries import counts, messages, refused

CEILINGS = "SELECT max_memory, threads FROM pgclust.ceilings"
WIDE = "SELECT id, array_fill(id, ARRAY[100]) AS v FROM generate_series(1, 5000) id"


def test_only_the_owner_changes_them(user):
    for statement in (
        "SELECT pgclust.set_ceilings('1TB', 99)",
        "INSERT INTO pgclust.ceilings VALUES (true, 1, 1)",
        "UPDATE pgclust.ceilings SET threads = 99",
        "DELETE FROM pgclust.ceilings",
        "TRUNCATE pgclust.ceilings",
        "CREATE TABLE more () INHERITS (pgclust.ceilings)",
    ):
        with refused(user, "42501", "permission denied|must be owner"):
            user.execute(statement)


def test_a_role_that_may_write_all_data_does_not_change_them(sql):
    sql.execute("SELECT pgclust.set_ceilings('1MB', 1); SET LOCAL ROLE pg_write_all_data")
    for statement in (
        "SELECT pgclust.set_ceilings('1TB', 99)",
        "UPDATE pgclust.ceilings SET threads = 99",
        "DELETE FROM pgclust.ceilings",
    ):
        with refused(sql, "42501", "must be owner of table ceilings"):
            sql.execute(statement)
    assert sql.execute(CEILINGS).fetchall() == [(2**20, 1)]


@pytest.mark.parametrize(
    "attempt",
    [
        "RESET pgclust.max_memory",
        "SET pgclust.max_memory = '1TB'",
        "SET pgclust.max_memory = '1TB'; CREATE TEMP TABLE ceilings AS SELECT 1e12::bigint AS max_memory, 9 AS threads",
    ],
)
def test_memory(sql, attempt):
    sql.execute(f"SELECT pgclust.set_ceilings('1MB'); SET LOCAL ROLE ordinary; {attempt}")
    raising = f"SELECT * FROM ({WIDE}) s WHERE set_config('pgclust.max_memory', '1TB', false) <> ''"
    nested = f"SELECT id, cluster AS v FROM hdbscan($${WIDE}$$, 'v')"
    for source in (WIDE, raising, nested):
        with refused(sql, "53200", r"pgclust.max_memory is (1024|\d{1,3}) kB"):
            sql.execute("SELECT hdbscan(%s, 'v')", [source])
    with refused(sql, "53200", "pgclust.max_memory is 1024 kB"):
        sql.execute(f"SELECT cf_tree(v::float8[], 0) FROM ({WIDE}) s")


@pytest.mark.parametrize(
    ("ceiling", "setting", "expected"), [(1, "64", 1), (3, "64", 3), (3, "2", 2), (1, "", 1)]
)
def test_threads(sql, ceiling, setting, expected):
    # Workers sort the ids, and still live when the pairs are read.
    sql.execute(f"""
        CREATE FUNCTION threads() RETURNS integer LANGUAGE plpython3u AS
            'import os; return len(os.listdir("/proc/self/task"))';
        CREATE FUNCTION note(n integer) RETURNS boolean LANGUAGE plpgsql AS
            $$ BEGIN RAISE NOTICE '% threads', n; RETURN true; END $$;
        SELECT pgclust.set_ceilings(threads => {ceiling});
        SET LOCAL ROLE ordinary; SET LOCAL pgclust.threads = '{setting}'""")
    source = "SELECT -id::bigint << 53 AS id FROM generate_series(0, 999) id"
    with messages(sql) as received:
        sql.execute("SELECT count(*) FROM dbscan_join(%s, 'SELECT 0, 0 WHERE note(threads())')", [source])
    texts = {text for _, text, _ in received}
    assert f"{1 + expected} threads" in texts
    assert (f"pgclust.threads is limited to its ceiling of {ceiling}" in texts) == (setting == "64")


def test_they_and_revoked_rights_survive_an_update_and_a_restore(server, db, dsn):
    db.execute(
        "SELECT pgclust.set_ceilings('3MB', 1); REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA pgclust FROM PUBLIC"
    )
    databases.update_extension(db, databases.installed_version(db))
    db.execute("CREATE DATABASE restored")
    dump = subprocess.run(
        [server.bin / "pg_dump", "--format=custom", dsn], check=True, capture_output=True
    ).stdout
    subprocess.run(
        [server.bin / "pg_restore", "--exit-on-error", "-d", server.url("restored")], input=dump, check=True
    )
    with server.connect("restored") as restored:
        assert restored.execute(CEILINGS).fetchall() == [(3 * 2**20, 1)]
        with refused(restored, "53200", "pgclust.max_memory is 3072 kB"):
            counts(restored, WIDE, "v", 1)
        restored.execute("SET ROLE ordinary")
        with refused(restored, "42501", "permission denied for function"):
            counts(restored, WIDE, "v", 1)
