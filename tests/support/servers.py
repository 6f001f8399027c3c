"""Throwaway PostgreSQL servers that have this checkout's extension files."""

import secrets
import socket
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from psycopg import sql

import client_engine
import installations
from pgclust.deploy.account import Account
from pgclust.deploy.cluster import SUPERUSER, Cluster
from pgclust.deploy.engine import compile_kernels, kernels_are_lazy, place_engine
from pgclust.deploy.files import exclusive, replace_files
from pgclust.deploy.private import PrivateServer, extension_search_path

QUICK = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off", "autovacuum": "off"}


@dataclass(frozen=True)
class Programs:
    """A PostgreSQL installation, and the settings with which its servers find pgclust."""

    bin: Path
    settings: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Server:
    """`host` is a socket folder that trusts every role; 127.0.0.1 has the same port and wants `password`."""

    host: str
    port: int
    password: str
    bin: Path
    cluster: Cluster | None = None
    user: str = SUPERUSER

    def url(self, database="postgres", user=SUPERUSER):
        if self.cluster:
            return self.cluster.url(database, user)
        return f"postgresql://{user}:{self.password}@{self.host}:{self.port}/{database}"

    def connect(self, database="postgres", user=SUPERUSER):
        return client_engine.connect(self.url(database, user), autocommit=True)


@contextmanager
def reachable_folder():
    """A folder with a short path that the servers' user can enter, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="pgclust-", dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


def private_programs(folder):
    """The private server's binaries and kernel cache, with an engine and extension files in `folder`."""
    private = PrivateServer()
    private.fetch_programs()
    with exclusive(private.home):
        place_engine(private.release, folder / "engine", private.python)
        files = private.release.extension_files([folder / "engine"], private.kernels)
        replace_files(folder / "share" / "extension", files)
        if not kernels_are_lazy():
            compile_kernels(private.python, [folder / "engine"], private.kernels, private.cluster.account)
    return Programs(private.cluster.bin, extension_search_path(folder / "share"))


def installed_programs(installation):
    """An installation to which the real installer has added pgclust."""
    installations.share_downloads(installation)
    options = ["--pg-config", installation.bin / "pg_config", "--user", Account.unprivileged().name]
    with exclusive(PrivateServer().home):  # workers take turns, so that one compiles
        installations.pgclust("install", *options)
    return Programs(installation.bin)


@contextmanager
def running(programs, settings=None, standby_of=None):
    with reachable_folder() as folder:
        cluster = Cluster(
            programs.bin, folder / "data", folder / "sockets", Account.unprivileged(), _free_port()
        )
        if standby_of:
            cluster.account.own(cluster.data)
            backup = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "-d", standby_of.url()]
            cluster.account.run([programs.bin / "pg_basebackup", "-D", cluster.data, *backup])
        else:
            cluster.create()
        password = standby_of.password if standby_of else secrets.token_hex()
        server = Server(str(cluster.sockets), cluster.port, password, programs.bin, cluster)
        try:
            cluster.start({"listen_addresses": "127.0.0.1", **QUICK, **programs.settings, **(settings or {})})
            if not standby_of:
                with server.connect() as connection:
                    connection.execute(sql.SQL("ALTER ROLE CURRENT_USER PASSWORD {}").format(password))
            yield server
        finally:
            if cluster.is_running():
                cluster.stop("immediate")


@contextmanager
def container(image):
    """A server from an image built with docker/Dockerfile. Client programs come from the private server."""
    from testcontainers.postgres import PostgresContainer

    private, password = PrivateServer(), secrets.token_hex()
    private.fetch_programs()
    engine = PostgresContainer(image, username=SUPERUSER, password=password, dbname="postgres", driver=None)
    with engine:
        yield Server(
            engine.get_container_host_ip(), int(engine.get_exposed_port(5432)), password, private.cluster.bin
        )


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
