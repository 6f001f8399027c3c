import pytest

import pgclust


@pytest.fixture
def plain_dsn(server, database_name, db):
    """An ordinary role's address of a database without pgclust, PL/Python or cube. `db` is its superuser."""
    db.execute("DROP EXTENSION pgclust, plpython3u, cube")
    return server.url(database_name, "ordinary")


@pytest.fixture
def client(plain_dsn):
    with pgclust.connect(plain_dsn, engine="client") as connected:
        yield connected
