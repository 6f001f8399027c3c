import os

import pytest

from stressing import TABLES, crashes


@pytest.fixture(autouse=True)
def _no_crash(server):
    if server.cluster is None:
        pytest.skip("the log of a server in a container is out of reach")
    before = crashes(server)
    yield
    assert crashes(server) == before


@pytest.fixture(scope="module")
def user(server, module_db):
    """An ordinary role's autocommit connection to the database of `module_db`, with the tables of `TABLES`."""
    with server.connect(module_db.info.dbname) as connection:
        connection.prepare_threshold = None
        if os.environ.get("PGCLUST_STRESS_BOUNDS"):
            # A kernel that reads past an array seldom crashes. This makes it an error, after compiling all again.
            connection.execute("DO $$import os; os.environ['NUMBA_BOUNDSCHECK'] = '1'$$ LANGUAGE plpython3u")
        connection.execute(f"SET SESSION AUTHORIZATION ordinary; {TABLES}")
        yield connection
