import pytest

import cospace
from tests.client.conftest import client  # noqa: F401


@pytest.fixture(params=["library", "client"])
def solver(request):
    return cospace if request.param == "library" else request.getfixturevalue("client")
