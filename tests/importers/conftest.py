import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On tables this small, OpenMP's threads only wait for each other."""
    with threadpool_limits(1):
        yield
