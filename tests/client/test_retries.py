import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from cospace_client import Client, ServiceError, UnreachableError
from tests.client.samples import MOVED, SHAPE


class FlakyProxy(BaseHTTPRequestHandler):
    """Passes every request on to the real service, but spoils the replies that it is told to."""

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        # It serves under a prefix, as proxies often do.
        path = self.path.removeprefix("/tools/cospace") if "/tools/" in self.path else "/elsewhere"
        reply = self.server.api.request(self.command, path, content=body, headers=headers)
        faults = next((left for part, left in self.server.faults.items() if part in self.path), [])
        fault = faults.pop(0) if faults else None
        if fault == "lost":
            return
        self.send_response(503 if fault == "busy" else reply.status_code)
        self.send_header("Content-Length", len(reply.content))
        self.send_header("Content-Type", reply.headers.get("Content-Type", ""))
        self.end_headers()
        self.wfile.write(reply.content[:200] if fault == "cut" else reply.content)

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(api):
    with HTTPServer(("127.0.0.1", 0), FlakyProxy) as server:
        server.api, server.faults = api, {}
        server.url = f"http://127.0.0.1:{server.server_port}/tools/cospace"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_spoilt_replies_make_one_job_and_a_whole_result(proxy, client):
    before = {job.id for job in client.jobs()}
    proxy.faults = {"datasets": ["busy", "lost"], "alignments": ["lost", "cut"], "arrays": ["cut"]}
    result = Client(proxy.url).align(SHAPE, MOVED, seed=11)
    embedding = result.embedding("source")
    assert not any(proxy.faults.values())
    assert {job.id for job in client.jobs()} - before == {result.id}
    assert np.array_equal(embedding, client.job(result.id).wait().embedding("source"))
    proxy.faults = {"jobs": ["lost"]}
    result.delete()
    assert {job.id for job in client.jobs()} == before


def test_retrying_ends(proxy):
    proxy.faults = {"jobs": ["busy"] * 100}
    with pytest.raises(ServiceError, match="503"):
        next(Client(proxy.url, retry_for=0.2).jobs())


def test_an_address_that_never_answered_says_how_to_start_a_service():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(UnreachableError, match="cospace serve"):
            Client(f"127.0.0.1:{unused.getsockname()[1]}").models()
