"""Lets a library that writes to a file feed a stream instead."""

import io
from typing import Any


class Sink(io.RawIOBase):
    """A file that cannot seek, and gives up what was written to it at each `drain`."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(self._written[-1])

    def drain(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)
