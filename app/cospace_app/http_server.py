"""The API, served on a thread, so that the main thread can look after the other processes."""

import asyncio
import gc
import socket
import struct
import sys
import threading
import time

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from cospace_app.api import create_app
from cospace_worker.settings import Settings, SetupError

_LAST_REQUESTS_SECONDS = 3
_COLLECT_SECONDS = 0.5


def _protocol(idle_seconds: float) -> type[H11Protocol]:
    class Protocol(H11Protocol):
        """Drops a client that has stopped reading, which frees all that its reply holds."""

        _watch: asyncio.TimerHandle | None = None
        _collection_at = 0.0

        def pause_writing(self) -> None:
            super().pause_writing()
            self._look(float("inf"))

        def resume_writing(self) -> None:
            super().resume_writing()
            if self._watch is not None:
                self._watch.cancel()

        def connection_lost(self, exc: Exception | None) -> None:
            cut_short = (
                self.cycle and self.cycle.response_started and not self.cycle.response_complete
            )
            super().connection_lost(exc)
            # A canceled stream's files and buffers hang in a cycle of references, which only a
            # full collection frees, and an idle process never starts one.
            if cut_short and Protocol._collection_at < self.loop.time():
                Protocol._collection_at = self.loop.time() + _COLLECT_SECONDS
                self.loop.call_later(2 * _COLLECT_SECONDS, gc.collect)

        def _look(self, unsent_before: float) -> None:
            unsent = self.transport.get_write_buffer_size()
            if unsent >= unsent_before:
                # Without lingering, the kernel drops what it still holds too.
                connection = self.transport.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.transport.abort()
            elif unsent:
                self._watch = self.loop.call_later(idle_seconds, self._look, unsent)

    return Protocol


class HttpServer:
    def __init__(self, settings: Settings, listener: socket.socket, stop: threading.Event) -> None:
        config = uvicorn.Config(
            create_app(settings, stop),
            lifespan="on",
            # The faster parser takes headers of any size, and drops the body of an `Upgrade: h2c`.
            http=_protocol(settings.download_idle_seconds),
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
