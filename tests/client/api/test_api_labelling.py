"""Fit, predict and table labelling from Python, and `pgclust label`."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from datetime import timedelta
from decimal import Decimal

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import pgclust
from pgclust.cli import build_app

pytestmark = [pytest.mark.both_engines, pytest.mark.filterwarnings("ignore::pgclust.ClientEngineWarning")]

SHOPS = """CREATE TABLE "Shops" ("Key" integer PRIMARY KEY, id integer, x float8, "W" integer DEFAULT 1);
           INSERT INTO "Shops" SELECT n, -n, x FROM unnest('{0, 1, 2, 10, 11, 50}'::int[]) WITH ORDINALITY u (x, n)"""
DBSCAN = {"eps": 1, "min_points": 2, "id_column": "Key"}
COMMAND = ["label", '"Shops"', "X", "--eps", "1", "--min-points", "2", "-o", 'id_column="Key"']
BLOCKED = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"


def column(connection, name, table='"Shops"'):
    return [value for (value,) in connection.execute(f'SELECT {name} FROM {table} ORDER BY "Key"')]


def test_a_model_is_fitted_replaced_and_used(sql):
    sql.execute(SHOPS)
    client = pgclust.connect(sql)
    model = client.fit(("public", "My model"), "Shops", ["x"], weight_column="W", **DBSCAN)
    assert model.predict(query="SELECT 1 AS id, $1::float8 AS x", params=[11.5]).one()["cluster"] == 1
    with pytest.raises(psycopg.errors.DuplicateTable), sql.transaction():
        client.fit("My model", "Shops", ["x"], **DBSCAN)
    client.fit("My model", query='TABLE "Shops" LIMIT $1', params=[3], features="x", replace=True, **DBSCAN)
    predicted = client.predict("My model", "Shops", id_column="Key")
    assert dict(zip(predicted.id, predicted.cluster, strict=True)) == {1: 0, 2: 0, 3: 0, 4: -1, 5: -1, 6: -1}


@pytest.mark.server_only
def test_one_point_is_labelled_by_a_model(sql):
    sql.execute(SHOPS)
    client = pgclust.connect(sql)
    client.fit("My model", "Shops", ["x"], **DBSCAN)
    assert client.cluster_of("My model", [11.5]).one() == {"cluster_of": 1}
    with pytest.raises(AttributeError, match="is an aggregate: write it in a query"):
        client.dbscan_fit([1], 1, 1)


def test_labels_go_to_quoted_columns_and_tables(sql):
    sql.execute(SHOPS)
    client = pgclust.connect(sql)
    summary = client.label("Shops", "x", label_column="My, area", filter='"Key" > $1', params=[1], **DBSCAN)
    assert (summary.rows, summary.clusters, summary.noise, summary.skipped) == (5, 2, 1, 0)
    assert column(sql, '"My, area"') == [None, 0, 0, 1, 1, None]
    client.label("Shops", "x", output_table="Out.put", kind_column="Kind", **DBSCAN)
    assert column(sql, '"Kind"', '"Out.put"') == ["core"] * 5 + ["noise"]
    with pytest.raises(TypeError, match="filter must be SQL text"):
        client.label("Shops", "x", filter=sa.column("x") > 1, **DBSCAN)


def test_an_engine_commits_and_a_connection_leaves_that_to_its_owner(db, dsn):
    db.execute(SHOPS)
    engine = sa.create_engine("postgresql+psycopg://", creator=lambda: psycopg.connect(dsn))
    with engine.connect() as connection:
        pgclust.connect(connection).label("Shops", "x", label_column="dropped", **DBSCAN)
        connection.rollback()
        pgclust.connect(connection).label("Shops", "x", label_column="kept", **DBSCAN)
        connection.commit()
    pgclust.connect(engine).label("Shops", "x", label_column="pooled", **DBSCAN)
    engine.dispose()
    assert [each.name for each in db.execute('TABLE "Shops"').description][4:] == ["kept", "pooled"]


@pytest.fixture
def label(dsn, db, monkeypatch):
    db.execute(SHOPS)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return lambda *arguments, dsn=dsn: CliRunner().invoke(build_app(), [*COMMAND, "--dsn", dsn, *arguments])


def test_the_command_labels_and_reports(label, db):
    db.execute('UPDATE "Shops" SET x = NULL WHERE x = 50')
    ended = label("--json", "--filter", "id < $1", "--param", "-1", "-o", "Borders=false")
    outcome = json.loads(ended.stdout)
    assert (ended.exit_code, outcome["clusters"], outcome["skipped"]) == (0, 2, 1)
    assert outcome["warnings"][0] in ended.stderr
    assert column(db, "cluster") == [None, 0, 0, 1, 1, None]
    assert label().stdout.startswith("6 rows: 2 clusters, 0 noise, 1 skipped; 1 changed")


def test_exit_codes_tell_failures_apart(label, db, dsn, tmp_path):
    refused = label("--json", "--metric", "euclid")
    assert (refused.exit_code, json.loads(refused.stdout)["sqlstate"]) == (1, "22023")
    assert "hint: " in refused.stderr
    assert [label("-o", text).exit_code for text in ("eps", "eps=2")] == [2, 2]
    assert label(dsn=f"host={tmp_path}").exit_code == 3
    with db.transaction():
        db.execute('LOCK "Shops"')
        assert label(dsn=psycopg.conninfo.make_conninfo(dsn, options="-c lock_timeout=10")).exit_code == 4


@pytest.fixture
def waiting(dsn, db):
    """The command on a terminal, once it shows its phase. Its query waits for `db` to free an advisory lock."""
    db.execute(f"{SHOPS}; SELECT pg_advisory_lock(1)")
    screen, terminal = pty.openpty()
    blocking = "pg_advisory_xact_lock_shared(1) IS NOT NULL"
    command = [sys.executable, "-m", "pgclust", *COMMAND, "--dsn", dsn, "--json", "--filter", blocking]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        try:
            shown = bytearray()

            def shows_its_phase():
                if select.select([screen], [], [], 0)[0]:
                    shown.extend(os.read(screen, 65536))
                return b"cluster_table: " in shown

            assert soon(shows_its_phase), shown
            assert soon(lambda: db.execute(BLOCKED).rowcount)
            yield process, terminal
        finally:
            process.kill()
            os.close(terminal)
            os.close(screen)


def soon(condition):
    deadline = time.monotonic() + 60
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return met


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_long_call_shows_its_phase_and_a_signal_cancels_it(waiting, db, stop):
    process, _ = waiting
    process.send_signal(stop)
    assert "interrupted" in json.loads(process.communicate(timeout=60)[0])["error"]
    assert process.returncode == 130
    assert db.execute(BLOCKED).rowcount == 0
    assert len(db.execute('TABLE "Shops"').description) == 4


def test_a_stalled_terminal_does_not_keep_the_table_locked(waiting, db):
    process, terminal = waiting
    termios.tcflow(terminal, termios.TCOOFF)
    db.execute("SELECT pg_advisory_unlock(1)")
    committed = """SELECT FROM pg_attribute WHERE attrelid = '"Shops"'::regclass AND attname = 'cluster'"""
    assert soon(lambda: db.execute(committed).rowcount)
    assert column(db, "cluster") == [0, 0, 0, 1, 1, None]
    termios.tcflow(terminal, termios.TCOON)
    assert process.wait(60) == 0


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        ("dbscan", {"eps": Decimal("1.5"), "min_points": 2.0}),
        (
            "dbscan",
            {"eps": np.float32(1), "time_column": "At", "time_eps": timedelta(days=2), "min_points": 2},
        ),
        ("optics", {"eps": 1, "min_points": np.int64(2), "max_eps": np.inf}),
    ],
)
def test_an_algorithms_arguments_keep_their_usual_types_in_options(sql, algorithm, arguments):
    sql.execute(SHOPS)
    sql.execute("""ALTER TABLE "Shops" ADD "At" date DEFAULT '2020-01-01'""")
    assert pgclust.connect(sql).label("Shops", "x", algorithm, id_column="Key", **arguments).clusters == 2
