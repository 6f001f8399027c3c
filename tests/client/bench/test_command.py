"""`pgclust bench` from end to end, at sizes whose timings mean nothing."""

import json
import signal

import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from pgclust.bench import session
from pgclust.cli import build_app


@pytest.fixture
def bench(dsn, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "REPEATS", 1)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.delenv("PGCLUST_DATA", raising=False)

    def run(*arguments, status=0):
        ended = CliRunner().invoke(build_app(), ["bench", "--dsn", dsn, "--out", str(tmp_path), *arguments])
        assert ended.exit_code == status, ended.output
        record = tmp_path / "bench.json"
        cases = json.loads(record.read_text())["cases"] if record.exists() else []
        return ended.output, {case["name"]: case["rows"] for case in cases}

    return run


@pytest.mark.postgis
def test_the_sweep_compares_everything_on_the_users_table(bench, db, tmp_path):
    db.execute(
        "CREATE TABLE mine AS SELECT n AS id, n * n % 97 AS a, n % 89 AS b FROM generate_series(1, 400) n"
    )
    _, cases = bench("--table", "mine", "--features", "a, b", "--eps", "5.5", "--min-points", "5")
    assert list(cases) == ["sweep"]
    against = {row["theirs"]["label"] for row in cases["sweep"] if row["theirs"]}
    assert against >= {"dbscan gist", "dbscan scan", "ST_ClusterDBSCAN", "self-join without an index"}
    assert cases["sweep"][-1]["what"] == "400 rows, eps 5.5: 8 methods and peers give the result of auto"
    assert imread(tmp_path / "bench.png").std() > 0
    assert "| `sweep`" in (tmp_path / "bench.md").read_text()
    assert db.execute("SELECT nspname FROM pg_namespace WHERE nspname ~ 'bench'").fetchall() == []


@pytest.mark.postgis
def test_targets_are_judged_and_absent_data_is_skipped_visibly(bench):
    output, cases = bench("postgis-eps200", "first-call", "geonames", "--scale", "0.005")
    timed, checked = cases["postgis-eps200"]
    assert timed["value"] == timed["theirs"]["seconds"] / timed["ours"]["seconds"]
    assert (timed["target"], timed["verdict"]) == (">= 30x", "met" if timed["value"] >= 30 else "missed")
    assert checked["verdict"] == "agree"
    assert cases["first-call"][0]["target"] == "<= 1.5x"
    assert cases["geonames"][0]["verdict"] == "skipped"
    assert "--data or PGCLUST_DATA" in output


def test_a_failed_case_sets_the_exit_code(bench):
    output, _ = bench("--table", "absent", "--features", "x", "--eps", "1", status=1)
    assert 'relation "absent" does not exist' in output


@pytest.mark.parametrize("arguments", [["--scale", "0"], ["--eps", "nan"], ["--table", "mine"]])
def test_bad_options_are_refused_before_connecting(arguments):
    assert CliRunner().invoke(build_app(), ["bench", "--list", *arguments]).exit_code == 2
