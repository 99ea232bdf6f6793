import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from tests.harness import S3Server, Service

# onnxruntime would report its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """As in a worker. On a busy machine, BLAS's own threads make small products crawl."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data with known answers, which is not part of this repository."""
    if not (folder := os.environ.get("COSPACE_TEST_DATA")):
        pytest.skip("set COSPACE_TEST_DATA to the folder of real data")
    return Path(folder)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A whole service with default settings and a root for transforms. Do it no harm."""
    folder = tmp_path_factory.mktemp("service")
    running = Service(folder / "data", workers=2, transform_roots=folder / "shards")
    try:
        yield running.wait_until_ready()
    finally:
        running.stop()


@pytest.fixture(scope="session")
def api(service):
    return service.api


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    if not S3Server.program:
        pytest.skip("put SeaweedFS's `weed` on PATH")
    server = S3Server(tmp_path_factory.mktemp("s3"))
    yield server
    server.stop()


@pytest.fixture
def start_service(tmp_path_factory):
    """Starts a service of the test's own, as in `start_service(workers=0, api_key="secret")`."""
    with ExitStack() as stack:

        def start(*arguments, **settings):
            running = Service(tmp_path_factory.mktemp("service") / "data", *arguments, **settings)
            stack.callback(running.stop)
            return running

        yield start
