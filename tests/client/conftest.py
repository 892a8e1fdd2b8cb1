import pytest

from service.client import Client


@pytest.fixture(scope="session")
def url(server):
    return str(server.base_url)


@pytest.fixture(scope="session")
def client(url):
    with Client(url) as client:
        yield client
