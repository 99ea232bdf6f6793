"""HTTP with retries. Every request that the client makes is safe to repeat."""

import json
import random
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from cospace_client.errors import CospaceError, ServiceError, UnreachableError
from cospace_client.plain import FilePath, Json, given, to_json, whole_file

Reply = TypeVar("Reply")

_BUSY = {429, 502, 503, 504}
_LOOPBACK = {"127.0.0.1", "::1", "localhost"}
CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Body:
    """`chunks()` starts again from the top, so that a retry sends everything."""

    media_type: str
    size: int
    chunks: Callable[[], bytes | Iterable[bytes]]

    @classmethod
    def of_bytes(cls, content: bytes, media_type: str = "application/octet-stream") -> "Body":
        return cls(media_type, len(content), lambda: content)

    @classmethod
    def of_json(cls, fields: Mapping[str, Any]) -> "Body":
        return cls.of_bytes(to_json(fields).encode(), "application/json")

    @classmethod
    def of_file(cls, path: FilePath) -> "Body":
        file = Path(path).expanduser()
        if not file.is_file():
            # A pipe has no size and can be read only once.
            return cls.of_bytes(file.read_bytes())

        def chunks() -> Iterable[bytes]:
            with file.open("rb") as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    yield chunk

        return cls("application/octet-stream", file.stat().st_size, chunks)


def route(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


def read_json(response: httpx.Response) -> Json:
    try:
        reply: Json = json.loads(response.read() or b"{}")
    except ValueError:
        detail = f"{response.url} did not answer as cospace does. Check the address."
        raise ServiceError("not_cospace", detail, response.status_code) from None
    return reply


def saver(destination: FilePath) -> Callable[[httpx.Response], Path]:
    """Reads a reply into a file, which appears whole or not at all."""

    def save(response: httpx.Response) -> Path:
        with whole_file(destination) as file:
            file.writelines(response.iter_bytes())
        return Path(destination)

    return save


@contextmanager
def unless_gone() -> Iterator[None]:
    """What is already gone counts as deleted, as it is when a reply was lost."""
    try:
        yield
    except ServiceError as error:
        if not error.code.endswith("_not_found"):
            raise


class Session:
    def __init__(self, url: str, api_key: str | None, timeout: float, retry_for: float) -> None:
        address = _address(url)
        self.url = str(address).rstrip("/")
        self._timeout = timeout
        self._retry_for = retry_for
        self._has_answered = False
        self._http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key else {},
            # Loading the certificates is slow, and plain HTTP has no use for them.
            verify=address.scheme != "http",
            # Data for this machine must not travel through the environment's proxy.
            trust_env=address.host not in _LOOPBACK,
        )
        # A result outlives the client that made it, and few scripts close either.
        weakref.finalize(self, self._http.close)

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, body: Body | None = None, **query: object) -> Json:
        return self.send(method, path, read_json, body, query)

    def download(self, path: str, destination: FilePath, **query: object) -> Path:
        return self.send("GET", path, saver(destination), query=query)

    def delete(self, path: str) -> None:
        with unless_gone():
            self.json("DELETE", path)

    def send(
        self,
        method: str,
        path: str,
        read: Callable[[httpx.Response], Reply],
        body: Body | None = None,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        wait: int = 0,
    ) -> Reply:
        """`read` takes the streamed reply, and runs again if the connection breaks under it.

        The service is asked to hold the reply for up to `wait` seconds, on top of the timeout.
        """
        sent = dict(headers or {}) | ({"Prefer": f"wait={wait}"} if wait else {})
        seconds = self._timeout and self._timeout + wait
        timeout, params = httpx.Timeout(self._timeout, connect=10, read=seconds), given(query or {})
        if body is not None:
            sent |= {"Content-Type": body.media_type, "Content-Length": str(body.size)}
        pause, deadline = 0.1, None
        while True:
            content = None if body is None else body.chunks()
            failure: CospaceError
            try:
                with self._http.stream(
                    method, path, content=content, params=params, headers=sent, timeout=timeout
                ) as response:
                    self._has_answered = True
                    if response.is_success:
                        return read(response)
                    failure = _refusal(response)
                    if response.status_code not in _BUSY:
                        raise failure
                    pause = max(pause, _retry_after(response))
            except httpx.TransportError as error:
                failure = self._unreachable(error)
            deadline = deadline or time.monotonic() + self._retry_for
            # An address that has never answered is more likely wrong than restarting.
            if not self._has_answered or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause * random.uniform(1, 1.25))
            pause = min(2 * pause, 5)

    def _unreachable(self, error: httpx.TransportError) -> UnreachableError:
        # A malformed header's message would quote the API key.
        cause = type(error).__name__ if isinstance(error, httpx.LocalProtocolError) else error
        return UnreachableError(
            "unreachable",
            f"No answer from {self.url} ({cause}). Check the address, or start a service there "
            "with `cospace serve`.",
        )


def _address(url: str) -> httpx.URL:
    try:
        return httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise CospaceError("bad_url", f"{url!r} is not an address: {error}") from None


def _refusal(response: httpx.Response) -> ServiceError:
    content, status = response.read(), response.status_code
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = json.loads(content)
        return ServiceError(problem["code"], problem["detail"], status)
    detail = f"{response.url.copy_with(query=None)} answered {status} {response.reason_phrase}."
    return ServiceError("http_error", detail, status)


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0
