import pytest

from tests.support.cluster import local_cluster


@pytest.fixture(scope="package")
def lone_worker():
    """A dask client whose one worker has three threads."""
    with local_cluster(1, threads=3) as client:
        yield client
