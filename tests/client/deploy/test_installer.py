import errno
import os
import shutil
from types import SimpleNamespace

import psycopg
import pytest

import installations
import servers
from installations import NEXT_VERSION, clusters_correctly, pgclust
from pgclust.deploy import SetupError, databases, installer, target
from pgclust.deploy.account import Account
from pgclust.deploy.private import PrivateServer
from pgclust.deploy.release import Release

ACCOUNT = Account.unprivileged()


@pytest.fixture(autouse=True)
def _compile_only_what_is_called(monkeypatch):
    monkeypatch.setenv("PGCLUST_LAZY_KERNELS", "1")


def contents(installation):
    """Every path that the installer could touch, without following links."""
    return {
        os.path.join(parent, name): os.lstat(os.path.join(parent, name)).st_mtime_ns
        if name in files
        else None
        for top in (installation.folder, installation.extensions)
        for parent, folders, files in os.walk(top)
        for name in folders + files
    }


@pytest.mark.parametrize("host", ["debian_15"], indirect=True)
def test_install_upgrade_and_uninstall_without_postgis(host, next_checkout):
    installation, server = host
    dsn = ["--dsn", server.url()]
    untouched = contents(installation)
    assert str(installation.extensions) in pgclust("install", *dsn, "--dry-run")
    assert contents(installation) == untouched

    pgclust("install", *dsn)
    report = pgclust("doctor", *dsn)
    assert f"from {installation.folder}/packages-" in report
    assert "own copy" not in report
    with server.connect() as connection:
        assert not databases.value(
            connection, "SELECT true FROM pg_available_extensions WHERE name = 'postgis'"
        )
        connection.execute("CREATE DATABASE later TEMPLATE postgres")

    assert "updated from" in pgclust("upgrade", *dsn, "--database", "postgres", checkout=next_checkout)
    for name, version in ("postgres", NEXT_VERSION), ("later", Release.current().version):
        with server.connect(name) as connection:
            assert databases.installed_version(connection) == version
            assert f"engine-{version}-" in str(databases.value(connection, "SELECT pgclust.diagnose()"))
            assert clusters_correctly(connection)
    assert "is newer than this" in pgclust("install", *dsn, exit_code=1)
    report = pgclust("upgrade", *dsn, checkout=next_checkout)
    assert '"later": updated from' in report
    assert '"postgres": up to date' in report

    with server.connect() as connection:
        connection.execute("DROP EXTENSION pgclust")
        installed = contents(installation)
        assert "still use pgclust: later" in pgclust("uninstall", *dsn, exit_code=1)
        connection.execute("ALTER DATABASE later ALLOW_CONNECTIONS false")
        assert 'cannot tell whether database "later"' in pgclust("uninstall", *dsn, exit_code=1)
        assert contents(installation) == installed
        connection.execute("DROP DATABASE later")
    with servers.running(servers.Programs(installation.bin)) as second:
        assert f"{second.cluster.data} also runs" in pgclust("uninstall", *dsn, exit_code=1)
        assert "would remove" in pgclust("uninstall", *dsn, "--dsn", second.url(), "--dry-run")
        assert contents(installation) == installed
    foreign = [installation.folder / "notes.txt", installation.extensions / "pgclust--patched.sql"]
    for path in foreign:
        path.write_text("the administrator's")
    shared_kernels = installation.kernels.resolve()
    pgclust("uninstall", *dsn)
    others = {path for path in untouched if not path.startswith(str(installation.folder))}
    assert set(contents(installation)) == others | set(map(str, foreign))
    assert shared_kernels.exists()


def test_a_failed_install_leaves_the_old_one_as_it_was(host, next_checkout, tmp_path, monkeypatch):
    installation, server = host
    pgclust("install", "--pg-config", installation.bin / "pg_config", "--user", ACCOUNT.name)
    before = contents(installation)

    broken = installations.next_version(tmp_path)
    (broken / "plpython/pgclust_engine/precompile.py").write_text("raise SystemExit('no compiler today')")
    output = pgclust("upgrade", "--dsn", server.url(), checkout=broken, exit_code=1, PGCLUST_LAZY_KERNELS="0")
    assert "no compiler today" in output
    assert set(contents(installation)) == set(before)

    room_for_files = iter(range(2))

    def fill_disk(descriptor):
        if next(room_for_files, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    later = Release.from_checkout(next_checkout)
    plan = installer.Plan(installation, later, ACCOUNT)
    monkeypatch.setattr(os, "fsync", fill_disk)
    with pytest.raises(OSError, match="No space"):
        plan.apply()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=5 * 2**20))
    with pytest.raises(SetupError, match="has 5 MB free"):
        installer.Plan(installation, later, ACCOUNT)

    assert set(contents(installation)) == set(before)
    with server.connect() as connection:
        connection.execute("CREATE EXTENSION pgclust CASCADE")
        assert databases.installed_version(connection) == Release.current().version
        assert clusters_correctly(connection)


def test_packages_that_cannot_be_fetched_leave_no_extension(folder, postgresql_18):
    installation = postgresql_18
    options = ["--pg-config", installation.bin / "pg_config", "--user", ACCOUNT.name]
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "PIP_CONFIG_FILE": os.devnull}
    assert "pip could not install" in pgclust("install", *options, exit_code=1, **offline)
    assert installer.installed_paths(installation) == [installation.folder / "pgclust.lock"]


def test_options_that_contradict_the_server_are_refused(host):
    installation, server = host
    with server.connect() as connection:
        connection.execute("CREATE ROLE plain LOGIN")
    superuser = databases.Server(server.url())
    assert target.of_server(superuser, None, None) == (installation, ACCOUNT)
    with pytest.raises(SetupError, match="but the server runs from"):
        target.of_server(superuser, PrivateServer().cluster.bin / "pg_config", None)
    with pytest.raises(SetupError, match="but the server runs as"):
        target.of_server(superuser, None, "root")
    with pytest.raises(SetupError, match="is not a superuser"):
        target.of_server(databases.Server(server.url(user="plain")), None, None)
    assert 'no schema "typo"' in pgclust("install", "--dsn", server.url(), "--schema", "typo", exit_code=1)
    assert 'no database "typo"' in pgclust(
        "upgrade", "--dsn", server.url(), "--database", "typo", exit_code=1
    )


def test_a_databases_owner_cannot_redirect_the_installers_queries(db, dsn, database_name):
    db.execute("CREATE VIEW pg_extension AS SELECT 'pgclust' AS extname, 'look-alike' AS extversion")
    db.execute(f"ALTER DATABASE {database_name} SET search_path = public, pg_catalog")
    with databases.Server(dsn).connect() as connection:
        assert databases.installed_version(connection) == Release.current().version


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_passes_peer_authentication_as_the_servers_user(host):
    _, server = host
    with server.connect() as connection:
        connection.execute(f"CREATE ROLE {ACCOUNT.name} LOGIN")
    (server.cluster.data / "pg_hba.conf").write_text("local all all peer\n")
    server.cluster.stop()
    server.cluster.start({})
    dsn = server.url(user=ACCOUNT.name)
    with pytest.raises(psycopg.OperationalError, match="Peer authentication failed"):
        databases.Server(dsn).connect()
    with databases.Server(dsn, ACCOUNT.name).connect() as connection:
        assert connection.info.user == ACCOUNT.name
    assert os.geteuid() == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("install --pg-config /nowhere/pg_config", "is not a program"),
        ("install --pg-config /bin/echo", "does not answer like"),
        ("install --dsn nonsense", 'missing "="'),
        ("uninstall", "name the server with --dsn"),
    ],
)
def test_bad_input_is_explained(command, message):
    assert message in pgclust(*command.split(), exit_code=1)
