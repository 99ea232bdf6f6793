"""The API, served on a thread, so that the main thread can look after the other processes."""

import gc
import socket
import sys
import threading
import time

import uvicorn

from cospace_app.api import create_app
from cospace_worker.settings import Settings, SetupError

_LAST_REQUESTS_SECONDS = 3


class HttpServer:
    def __init__(self, settings: Settings, listener: socket.socket, stop: threading.Event) -> None:
        config = uvicorn.Config(
            create_app(settings, stop),
            lifespan="on",
            # The faster parser takes headers of any size, and drops the body of an `Upgrade: h2c`.
            http="h11",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # Longer than clients keep a connection, so that none is closed as a request sets out.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_LAST_REQUESTS_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        # A poll takes the GIL many times, and by default waits 5 ms for a busy thread each time.
        sys.setswitchinterval(0.001)
        # A full collection would otherwise walk every imported module, and stall all requests.
        gc.freeze()
        self._thread.start()
        while not self._server.started:
            if not self.alive:
                raise SetupError("The API did not start. The log above says why.")
            time.sleep(0.005)

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join(_LAST_REQUESTS_SECONDS + 1)
