import pytest

from cospace_client import Client


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as connected:
        yield connected
