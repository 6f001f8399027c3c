"""All but the installer and the private server works without what Windows lacks."""

import os
import subprocess
import sys

import pytest

from installations import ROOT
from pgclust.cli._connection import ADDRESS_VARIABLES

COMMAND = "from pgclust.cli import main; main()"


@pytest.fixture
def run(tmp_path):
    """Runs code without Unix, with pipes in a Windows code page. Text files must be given an encoding."""
    env = {name: value for name, value in os.environ.items() if name not in ADDRESS_VARIABLES}
    env |= {
        "PYTHONPATH": os.pathsep.join([str(ROOT / "client"), str(ROOT / "plpython")]),
        "PYTHONIOENCODING": "cp1252",
        "PYTHONWARNDEFAULTENCODING": "1",
        "PGCLUST_HOME": str(tmp_path / "home"),
    }

    def run(code, *arguments, exit_code=0):
        command = [sys.executable, ROOT / "tests/support/without_unix.py", code, *map(str, arguments)]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, encoding="cp1252")
        printed = done.stdout + done.stderr
        assert done.returncode == exit_code, printed
        assert "Traceback" not in printed
        ours = (str(ROOT / "client"), str(ROOT / "plpython"))
        assert [line for line in printed.splitlines() if line.startswith(ours) and "Encoding" in line] == []
        return printed

    return run


def test_every_module_imports_but_the_backend(run):
    code = """
import importlib, os, pkgutil, pgclust, pgclust_engine
assert not hasattr(os, "geteuid")
for package in pgclust, pgclust_engine:
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.name.startswith(("pgclust_engine.backend", "pgclust.bench", "pgclust.__main__")):
            print(importlib.import_module(module.name).__name__)"""
    assert {"pgclust.sqlalchemy", "pgclust.plot", "pgclust_engine.tasks.cluster"} <= set(run(code).split())


def test_a_job_runs_a_kernel_on_its_threads(run):
    code = """
import threading
from pgclust_engine.kernels.arrays import Stop
from pgclust_engine.kernels.intrinsics import stopped
from pgclust_engine.kernels.jit import kernel
from pgclust_engine.runtime.job import Job

@kernel
def total(stop: Stop, start: int, end: int) -> int:
    found = 0
    for number in range(start, end):
        found += 0 if stopped(stop) else number
    return found

with Job(threads=2) as job:
    assert sum(job.split(total, 1000, 100)) == 499500
    assert sum(thread.name.startswith("pgclust") for thread in threading.enumerate()) == 2"""
    run(code)


@pytest.mark.parametrize(
    ("argument", "shown"),
    [("--help", "Usage"), ("--version", "pgclust "), ("sql", "CREATE OR REPLACE FUNCTION")],
)
def test_commands_that_need_no_server_work(run, argument, shown):
    assert shown in run(COMMAND, argument)


@pytest.mark.both_engines
def test_commands_work_on_a_named_server(run, db, dsn, tmp_path):
    db.execute(
        'CREATE TABLE "точки" AS SELECT id, id / 20 * 100 + id % 20 AS x FROM generate_series(0, 39) id'
    )
    assert "2 clusters" in run(COMMAND, "label", "точки", "*", "--eps", 3, "--dsn", dsn)
    assert "Wrote" in run(COMMAND, "report", "точки", "x", "--out", "карта.html", "--dsn", dsn)
    assert "точки" in (tmp_path / "карта.html").read_text(encoding="utf-8")
    assert "FAILED" not in run(COMMAND, "doctor", "--dsn", f"{dsn}&user=ordinary")
    assert "FAILED   server" in run(COMMAND, "doctor", "--dsn", f"{dsn}&dbname=absent", exit_code=1)


@pytest.mark.parametrize(
    "command",
    [
        *("install", "upgrade", "uninstall --force", "demo", "psql", "doctor", "label t x", "report t x"),
        *(f"server {verb}" for verb in ("start", "stop", "status", "url")),
    ],
)
def test_what_needs_unix_says_so(run, command, tmp_path):
    assert "needs Linux or macOS" in run(COMMAND, *command.split(), exit_code=1)
    assert not (tmp_path / "home").exists()


def test_connecting_to_no_server_says_what_to_do(run):
    code = """
import pgclust, pgclust.deploy
try:
    pgclust.connect()
except pgclust.deploy.SetupError as error:
    print(error)"""
    assert "pgclust.connect(URL)" in run(code)
