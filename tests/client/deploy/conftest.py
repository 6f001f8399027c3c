from pathlib import Path

import pytest

import installations
import servers
from pgclust.deploy.files import remove

DEBIAN = Path("/usr/lib/postgresql/15")


@pytest.fixture(scope="session")
def compiled_kernels():
    """Fills the shared cache, so that no two tests compile the same kernels at once."""
    with servers.reachable_folder() as folder:
        servers.private_programs(folder)


@pytest.fixture(scope="session")
def _conda_18(compiled_kernels):
    with servers.reachable_folder() as folder:
        yield installations.from_conda(folder, without=["postgis", "pgvector"])


@pytest.fixture
def postgresql_18(_conda_18):
    """An installation without pgclust."""
    yield _conda_18
    for path in _conda_18.folder, *_conda_18.extensions.glob("pgclust*"):
        remove(path)


@pytest.fixture
def debian_15(folder):
    if not (DEBIAN / "lib" / "plpython3.so").exists():
        pytest.skip("needs Debian's postgresql-15 and postgresql-plpython3-15")
    return installations.relocate(DEBIAN / "bin" / "pg_config", folder, without=["postgis"])


@pytest.fixture(scope="session")
def next_checkout(tmp_path_factory):
    return installations.next_version(tmp_path_factory.mktemp("next"))


@pytest.fixture
def folder():
    with servers.reachable_folder() as path:
        yield path


@pytest.fixture
def host(request):
    """An installation without pgclust, by default `postgresql_18`, and a server running from it."""
    installation = request.getfixturevalue(getattr(request, "param", "postgresql_18"))
    installations.share_downloads(installation)
    with servers.running(servers.Programs(installation.bin)) as server:
        yield installation, server
