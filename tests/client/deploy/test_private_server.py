"""One private server in a new folder, taken through its life. Each test leaves it usable."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from functools import partial

import psutil
import psycopg
import pytest

import installations
import servers
from installations import clusters_correctly, copy_checkout, pgclust
from pgclust.deploy import SetupError, conda
from pgclust.deploy.private import PrivateServer


@pytest.fixture(scope="module")
def private(compiled_kernels):
    """Starts from what an interrupted set-up leaves, in a folder whose name is too long for a socket."""
    with servers.reachable_folder() as folder:
        server = PrivateServer(folder / ("a long name " * 6).strip())
        for debris in "pgclust.lock", "postgresql/bin/postgres", ".data.staged/PG_VERSION":
            (server.home / debris).parent.mkdir(parents=True, exist_ok=True)
            (server.home / debris).write_text("half")
        server.kernels.symlink_to(PrivateServer().kernels)
        try:
            yield server
        finally:
            server.stop()
            shutil.rmtree(server.cluster.sockets, ignore_errors=True)


@pytest.fixture(scope="module")
def run(private):
    return partial(pgclust, PGCLUST_HOME=private.home)


def test_two_first_starts_at_once_finish_an_interrupted_set_up(private, run):
    assert not conda.is_installed(private.programs)
    env = {**os.environ, "PGCLUST_HOME": private.home, "PYTHONPATH": installations.ROOT / "client"}
    command = [sys.executable, "-m", "pgclust", "server", "url"]
    starts = [
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, umask=0o077) for _ in "ab"
    ]
    assert [start.communicate()[0] for start in starts] == [private.url + "\n"] * 2
    with psycopg.connect(private.url) as connection:
        assert clusters_correctly(connection)
    assert "running at" in run("server", "status")


def test_it_is_reachable_only_through_its_private_folder(private):
    private.start()
    postmaster = psutil.Process(int((private.cluster.data / "postmaster.pid").read_text().split()[0]))
    assert postmaster.uids().real != 0
    assert postmaster.net_connections("inet") == []
    assert stat.S_IMODE(private.cluster.sockets.stat().st_mode) == 0o700


def test_psql_starts_the_server_and_tables_outlast_a_stop_and_a_crash(private, run):
    run("psql", "-c", "CREATE TABLE kept AS SELECT 42 AS answer")
    assert run("server", "stop") == "stopped\n"
    assert run("server", "stop") == "not running\n"
    assert "stopped" in run("server", "status", exit_code=3)
    assert run("psql", "-Atc", "TABLE kept", PGDATABASE="elsewhere", PGPORT="1", PGUSER="other") == "42\n"
    assert "no_such_table" in run("psql", "-c", "TABLE no_such_table", exit_code=1)

    postmaster = psutil.Process(int((private.cluster.data / "postmaster.pid").read_text().split()[0]))
    processes = [postmaster, *postmaster.children()]
    for process in processes:
        process.send_signal(signal.SIGKILL)
    while any(process.is_running() for process in processes):
        time.sleep(0.05)
    assert run("psql", "-Atc", "TABLE kept") == "42\n"


def test_changed_code_of_the_same_version_is_picked_up_in_every_database(private, run, tmp_path):
    private.start()
    run("psql", "-c", "CREATE DATABASE second")
    with private.server.connect("second") as connection:
        connection.execute("RESET search_path")
        connection.execute("CREATE EXTENSION pgclust CASCADE")
        connection.execute("CREATE TABLE points AS SELECT i AS id, i AS x FROM generate_series(1, 5) i")
        connection.execute("CREATE VIEW labels AS SELECT * FROM dbscan('points', 'x', 1, 2)")
    changed = copy_checkout(tmp_path)
    (changed / "sql/functions/added.sql").write_text(
        "CREATE OR REPLACE FUNCTION added() RETURNS int RETURN 7;"
    )

    query = "SELECT added(), count(cluster) FROM labels"
    assert run("psql", "-d", "second", "-Atc", query, checkout=changed).endswith("7|5\n")
    private.stop()
    private.start()
    assert [engine.name for engine in (private.home / "engines").iterdir()] == [private.release.name]


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_demo_runs_from_an_installed_package(private, run, tmp_path, source):
    checkout, site = copy_checkout(tmp_path / "checkout"), tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "--quiet"]
    alone = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *alone, "--wheel-dir", tmp_path, checkout], check=True)
        [package] = tmp_path.glob("pgclust-*-py3-none-any.whl")
    else:
        git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in ["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "All"]:
            subprocess.run([*git, *arguments], check=True)
        package = f"git+{checkout.as_uri()}"
    subprocess.run([*pip, "install", *alone, "--no-compile", "--target", site, package], check=True)
    shutil.rmtree(checkout)

    output = run("demo", PYTHONPATH=site)
    assert "FROM dbscan('demo_airports'" in output
    assert "pgclust psql" in output
    assert (private.home / "demo.html").as_uri() in output
    assert "Clusters of demo_airports" in (private.home / "demo.html").read_text()
    first_cluster = next(line for line in output.splitlines() if line.startswith("│ 0 "))
    assert int(first_cluster.split("│")[2]) >= 10
    assert (private.home / "loaded").read_text().endswith(private.release.name)


def test_doctor_and_upgrade_fall_back_on_it(private, run):
    private.start()
    (private.home / "engines" / private.release.name / "pgclust_engine" / "__init__.py").write_text("damaged")
    assert "The private server" in run("upgrade")
    assert "ok       dbscan" in run("doctor")


def test_a_folder_with_someone_elses_files_is_refused(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "thesis.txt").write_text("precious")
    assert "was not made by pgclust" in pgclust("server", "start", PGCLUST_HOME=tmp_path, exit_code=1)
    assert [path.name for path in tmp_path.rglob("*")] == ["data", "thesis.txt"]


@pytest.mark.parametrize("name", ["$(x)", "o'clock", "a:b"])
def test_a_path_that_the_programs_would_misread_is_refused(tmp_path, name):
    with pytest.raises(SetupError, match="as the path contains"):
        PrivateServer(tmp_path / name).start()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root hands the server to another user")
def test_a_folder_that_the_servers_user_cannot_enter_is_refused(tmp_path):
    tmp_path.chmod(0o700)
    assert "cannot enter" in pgclust("server", "start", PGCLUST_HOME=tmp_path / "home", exit_code=1)


@pytest.mark.parametrize(
    ("command", "exit_code"), [("server status", 3), ("server stop", 0), ("doctor", 1), ("upgrade", 1)]
)
def test_asking_about_a_server_does_not_set_one_up(tmp_path, command, exit_code):
    pgclust(*command.split(), PGCLUST_HOME=tmp_path / "home", exit_code=exit_code)
    assert not (tmp_path / "home").exists()
