"""The path under which a proxy shows the service, so that the addresses in replies lead back."""

import re
from contextvars import ContextVar

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from cospace_worker.settings import PATH_PREFIX, Settings

_prefix: ContextVar[str] = ContextVar("prefix", default="")


def public_path(path: str) -> str:
    """A route's path, as the client of the current request must write it."""
    return _prefix.get() + path


class Prefixed:
    """Takes the prefix from the settings, or else from a proxy's `X-Forwarded-Prefix`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._fixed = settings.root_path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            told = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")
            prefix = self._fixed or (told if re.fullmatch(PATH_PREFIX, told) else "")
            # Routing expects the whole path. Some proxies strip the prefix, and some do not.
            whole = self._fixed and f"{scope['path']}/".startswith(f"{prefix}/")
            path = scope["path"] if whole else prefix + scope["path"]
            scope = {**scope, "root_path": prefix, "path": path}
            _prefix.set(prefix)
        await self._app(scope, receive, send)
