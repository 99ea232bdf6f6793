"""Completes FastAPI's description of the API with what the routes do by themselves."""

from typing import Any

from cospace_app.guard import OPEN_PATHS
from cospace_app.problems import MEDIA_TYPE, ProblemDetails

_PROBLEM = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
_ERRORS = {
    "4XX": {"description": "The request was refused; `detail` says why.", "content": _PROBLEM},
    "5XX": {"description": "Redis is away (503) or storage is full (507).", "content": _PROBLEM},
}


def complete(document: dict[str, Any], needs_key: bool) -> dict[str, Any]:
    components = document["components"]
    schemas = components["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas["ProblemDetails"] = ProblemDetails.model_json_schema()
    if needs_key:
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= _ERRORS
            for media in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= media["schema"].pop("$defs", {})
            if needs_key and path not in OPEN_PATHS:
                operation["security"] = [{"key": []}]
    return document
