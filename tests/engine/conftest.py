import os
from pathlib import Path

import pytest

from pgclust_engine.kernels import cache
from pgclust_engine.kernels.job import Job


@pytest.fixture(scope="session", autouse=True)
def _kernel_cache(pytestconfig):
    cache.use_folder(os.environ.get("PGCLUST_TEST_KERNELS") or Path(pytestconfig.cache.mkdir("kernels")))


@pytest.fixture
def job():
    with Job(threads=2) as running:
        yield running
