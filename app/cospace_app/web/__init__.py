"""The web page. These routes hold no user's data, so they need no key; the page asks for it."""

from functools import cache
from pathlib import Path
from typing import Any, get_args

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from cospace_app.readers import ReadOptions
from cospace_app.readers.dispatch import options_of
from cospace_app.readers.options import Format
from cospace_app.web.examples import EXAMPLES
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.views import ViewOptions
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.schema import Options

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@router.get("/")
def page() -> Response:
    return asset("index.html")


@router.get("/web/catalog")
@cache
def catalog() -> dict[str, Any]:
    """The page builds its forms from the same classes that check the requests."""
    classes: dict[str, type[Options]] = {
        "alignment": AlignmentOptions,
        "embedding": EmbeddingOptions,
        "view": ViewOptions,
        "read": ReadOptions,
    }
    return {
        "options": {name: kind.model_json_schema()["properties"] for name, kind in classes.items()},
        "formats": {format: options_of(format) for format in get_args(Format)},
        "examples": [example.outline | {"name": name} for name, example in EXAMPLES.items()],
    }


@router.get("/web/examples/{name}")
def example_files(name: str) -> dict[str, str]:
    if name not in EXAMPLES:
        raise HTTPException(404)
    return EXAMPLES[name].files()


@router.get("/web/{name}")
def asset(name: str) -> Response:
    for path in _STATIC.iterdir():
        if path.name == name and path.suffix in _MEDIA_TYPES:
            return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS)
    raise HTTPException(404)
