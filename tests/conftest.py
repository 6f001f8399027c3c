"""The fixtures that all tests share. No server starts until one is asked for."""

import itertools
import os
import signal
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from pytest_postgresql import factories
from pytest_postgresql.janitor import DatabaseJanitor

import client_engine
import installations
import servers
from pgclust.deploy import conda
from pgclust.deploy.installation import Installation
from pgclust_engine.runtime.job import Job

# For kernels run by this process. Servers get a clean environment. Import numba only after this line.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

# A shell's background job ignores SIGINT, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# By default the tests use the private server's binaries.
PG_CONFIG = os.environ.get("PGCLUST_TEST_PG_CONFIG")
MAJOR = os.environ.get("PGCLUST_TEST_MAJOR")
IMAGE = os.environ.get("PGCLUST_TEST_IMAGE")

ROLE = "ordinary"
EXTENSION_BY_MARKER = {"postgis": "postgis", "pgvector": "vector"}
_database_numbers = itertools.count()


def pytest_runtest_setup(item):
    for marker, extension in EXTENSION_BY_MARKER.items():
        if item.get_closest_marker(marker) and not _server_has(extension):
            pytest.skip(f"the server has no {marker}")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_engines") and "placement" in metafunc.fixturenames:
        client = pytest.param("client", marks=pytest.mark.client_placement)
        metafunc.parametrize("placement", ["server", client], indirect=True, scope="module")


def pytest_collection_modifyitems(config, items):
    def applies(item):
        return not (item.get_closest_marker("client_placement") and item.get_closest_marker("server_only"))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


def _server_has(extension):
    if PG_CONFIG:
        return (Installation.find(Path(PG_CONFIG)).extensions / f"{extension}.control").exists()
    return bool(IMAGE) or extension != "postgis" or conda.HAS_POSTGIS


@pytest.fixture(scope="session", autouse=True)
def _kernel_cache(pytestconfig):
    from pgclust_engine.kernels import cache

    cache.use_folder(os.environ.get("PGCLUST_TEST_KERNELS") or Path(pytestconfig.cache.mkdir("kernels")))
    # For the commands that tests start.
    os.environ["PGCLUST_KERNELS"] = str(cache.folder)


@pytest.fixture
def job():
    with Job(threads=2) as running:
        yield running


@pytest.fixture(scope="session")
def shared_data():
    if not os.environ.get("PGCLUST_DATA"):
        pytest.skip("PGCLUST_DATA does not name a folder of data sets")
    return Path(os.environ["PGCLUST_DATA"])


@pytest.fixture(scope="session")
def programs():
    if IMAGE:
        pytest.skip("further servers are not started from an image")
    with servers.reachable_folder() as folder:
        if PG_CONFIG:
            yield servers.installed_programs(installations.relocate(PG_CONFIG, folder))
        elif MAJOR:
            yield servers.installed_programs(installations.from_conda(folder, MAJOR))
        else:
            yield servers.private_programs(folder)


@pytest.fixture(scope="session")
def server(request):
    """The throwaway server behind `db` and `sql`. Its `bin` folder has psql and pg_dump."""
    with (
        servers.container(IMAGE) if IMAGE else servers.running(request.getfixturevalue("programs")) as running
    ):
        yield running


@pytest.fixture
def start_server(programs):
    """Start further servers: `start_server(settings=None, standby_of=None)`. No extension is created."""
    with ExitStack() as stack:
        yield lambda settings=None, standby_of=None: stack.enter_context(
            servers.running(programs, settings, standby_of)
        )


@pytest.fixture(scope="session")
def _server_address(server):
    with server.connect() as connection:
        connection.execute(psycopg.sql.SQL(f"CREATE ROLE {ROLE} LOGIN PASSWORD {{}}").format(server.password))
    return SimpleNamespace(**vars(server), options="", maintenance_dbname="postgres", template_dbname=None)


def _fill_template(host, port, user, dbname, password, **_):
    with psycopg.connect(host=host, port=port, user=user, dbname=dbname, password=password) as connection:
        for extension in filter(_server_has, EXTENSION_BY_MARKER.values()):
            connection.execute(f"CREATE EXTENSION {extension}")
        connection.execute(
            "CREATE EXTENSION pgclust CASCADE" if "pgclust" in dbname else "CREATE EXTENSION cube"
        )
        if "pgclust" not in dbname:
            client_engine.create_stand_ins(connection)
        connection.execute(f"GRANT CREATE ON SCHEMA public TO {ROLE}")


_template = factories.postgresql_noproc(dbname="pgclust", depends_on="_server_address", load=[_fill_template])
_plain_template = factories.postgresql_noproc(
    dbname="plain", depends_on="_server_address", load=[_fill_template]
)


@pytest.fixture(scope="module")
def placement(request):
    """Where the engine runs. Tests with the marker both_engines run a second time with "client"."""
    return getattr(request, "param", "server")


@pytest.fixture(scope="module")
def fresh_database(server, placement, request):
    """A context manager that yields the name of a new database: with the extension, or for the client engine."""
    template = request.getfixturevalue("_template" if placement == "server" else "_plain_template")

    @contextmanager
    def clone():
        name = f"{'test_' if placement == 'server' else client_engine.PREFIX}{next(_database_numbers)}"
        address = {key: getattr(server, key) for key in ("host", "port", "user", "password")}
        with DatabaseJanitor(**address, dbname=name, template_dbname=template.template_dbname):
            yield name

    return clone


@pytest.fixture
def database_name(fresh_database):
    with fresh_database() as name:
        yield name


@pytest.fixture
def dsn(server, database_name):
    """The superuser's URI of a fresh database with pgclust, and PostGIS and pgvector where available."""
    return server.url(database_name)


@pytest.fixture
def db(dsn):
    """An autocommit connection to `dsn`."""
    with client_engine.connect(dsn, autocommit=True) as connection:
        yield connection


@pytest.fixture
def role_db(server, database_name):
    """The same database as `db`, as the role "ordinary", which may create tables in public."""
    with server.connect(database_name, ROLE) as connection:
        yield connection


@pytest.fixture(scope="module")
def module_db(server, fresh_database):
    """The connection behind `sql`, in autocommit, for tables that a whole module shares."""
    with fresh_database() as name, server.connect(name) as connection:
        yield connection


@pytest.fixture
def sql(module_db):
    """A warm connection inside a transaction that is rolled back after the test.

    To go on after an expected error, raise it inside `with sql.transaction():`.
    """
    with module_db.transaction(force_rollback=True):
        yield module_db
