"""Faults are made one by one; doctor must name each with its fix, and the fix must work."""

import shutil

from installations import pgclust
from pgclust.deploy.databases import Server
from pgclust.deploy.engine import kernels_are_lazy
from pgclust.deploy.release import Release
from pgclust.doctor import examine


def problems(dsn, release=None):
    findings = [found for found in examine(Server(dsn), release or Release.current()) if found.state != "ok"]
    assert all(found.fix for found in findings)
    return {found.subject: f"{found.state}: {found.fact} {found.fix}" for found in findings}


def test_each_missing_layer_is_named_from_install_to_uninstall(host, folder, next_checkout):
    installation, server = host
    dsn = server.url()
    assert "Start the server" in problems(f"host={folder}")["server"]

    control = installation.extensions / "plpython3u.control"
    hidden = control.rename(folder / "hidden")
    try:
        assert "postgresql-plpython3-18" in problems(dsn)["plpython3u"]
        assert "postgresql-plpython3-18" in pgclust("install", "--dsn", dsn, exit_code=1)
    finally:
        hidden.rename(control)
    assert "pgclust install" in pgclust("doctor", "--dsn", dsn, exit_code=1)

    pgclust("install", "--dsn", dsn, PGCLUST_LAZY_KERNELS="1")
    assert "CREATE EXTENSION" in problems(server.url("template1"))["extension"]

    [engine] = installation.folder.glob("engine-*")
    shutil.rmtree(engine / "pgclust_engine" / "backend")
    found = problems(dsn, Release.from_checkout(next_checkout))
    assert "but this client is" in found["files"]
    assert "pgclust upgrade" in found["engine"]
    pgclust("upgrade", "--dsn", dsn)
    assert set(problems(dsn)) <= ({"kernels"} if kernels_are_lazy() else set())

    pgclust("uninstall", "--pg-config", installation.bin / "pg_config", "--force")
    assert not installation.folder.exists()
    assert "not installed" in problems(dsn)["files"]


def test_a_faulty_kernel_cache_stops_no_query(host):
    """Three faults at once, as each run compiles: files missing, files damaged, and no right to mend them."""
    installation, server = host
    pgclust("install", "--dsn", server.url(), PGCLUST_LAZY_KERNELS="1")
    shared = installation.kernels.resolve()
    installation.kernels.unlink()
    installation.kernels.mkdir()
    for stored in sorted(shared.glob("*/*.bin"))[::2]:
        damaged = installation.kernels / stored.relative_to(shared)
        damaged.parent.mkdir(exist_ok=True)
        with open(stored, "rb") as file:
            damaged.write_bytes(file.read(1000))
    folders = [installation.kernels, *installation.kernels.iterdir()]
    try:
        for path in folders:
            path.chmod(0o555)
        # The findings include a real call, whose failure would be a second problem.
        [(subject, problem)] = problems(server.url()).items()
    finally:
        for path in folders:
            path.chmod(0o755)
    assert subject == "kernels"
    assert problem.startswith("warning: 0 of")
    assert "cannot write" in problem
