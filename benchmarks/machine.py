"""Measures of this machine, so that targets mean the same everywhere."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

# Time targets are set for a core with this rate.
REFERENCE_GFLOPS = 107.0


def product_gflops(size: int = 1536, repeats: int = 8) -> float:
    """One core's best float32 matrix-product rate, by CPU time."""
    left, right = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
    product = np.empty_like(left)
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.thread_time()
            np.matmul(left, right, out=product)
            seconds.append(time.thread_time() - start)
    return 2 * size**3 / min(seconds) / 1e9


def loopback_seconds(size: int) -> float:
    """The time that `size` bytes take through a bare TCP connection on this machine."""
    chunk = bytearray(1 << 20)
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send() -> None:
            with socket.create_connection(server.getsockname()) as sender:
                for _ in range(0, size, len(chunk)):
                    sender.sendall(chunk)

        start = time.perf_counter()
        threading.Thread(target=send).start()
        with server.accept()[0] as receiver:
            while receiver.recv_into(chunk):
                pass
    return time.perf_counter() - start


@contextmanager
def child_memory_growth() -> Iterator[list[float]]:
    """Afterwards the list holds how far our child processes grew, in GB, if there are any."""
    children, done = psutil.Process().children(recursive=True), threading.Event()

    def private_bytes() -> int:
        total = 0
        for child in children:
            with suppress(psutil.NoSuchProcess):
                memory = child.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
        return total

    def watch() -> None:
        while not done.wait(0.1):
            readings.append(private_bytes())

    readings, growth = [private_bytes()], list[float]()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield growth
    finally:
        done.set()
        watcher.join()
    if children:
        growth.append((max(readings) - readings[0]) / 1e9)
