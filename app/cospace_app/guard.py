"""Decides who may call: the holder of the key or, with no key, only programs on this machine."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cospace_app.problems import Problem
from cospace_worker.settings import Settings, is_loopback

# None of these holds users' data.
OPEN_PATHS = ("/", "/healthz", "/readyz", "/docs", "/openapi.json")
_OPEN_FOLDERS = ("/web/", "/static-offline-docs/")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Replies hold users' text, which a browser must not take for a page or a script.
                MutableHeaders(scope=message).setdefault("X-Content-Type-Options", "nosniff")
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal.response() if refusal else self._app)(scope, receive, send_marked)

    def _refusal(self, scope: Scope) -> Problem | None:
        headers = Headers(scope=scope)
        if self._key is None:
            return _foreign(headers)
        path = scope["path"].removeprefix(scope["root_path"]) or "/"
        if path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS):
            return None
        scheme, _, key = headers.get("authorization", "").partition(" ")
        given = key.strip().encode("latin-1")
        if scheme.lower() == "bearer" and secrets.compare_digest(given, self._key):
            return None
        return Problem(401, "unauthorized", "Send the API key as `Authorization: Bearer KEY`.")


def _foreign(headers: Headers) -> Problem | None:
    """A web page can reach loopback from its own origin, or under a name that it points there."""
    host = headers.get("host", "localhost")
    if not is_loopback(_hostname(host)):
        return Problem(
            403,
            "foreign_host",
            "Without an API key, the Host header must be localhost or a loopback address. "
            "Set COSPACE_API_KEY to serve other names.",
        )
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
        return Problem(403, "foreign_origin", "Pages from other origins may not call this service.")
    return None


def _hostname(host: str) -> str:
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
