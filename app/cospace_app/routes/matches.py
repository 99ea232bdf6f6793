"""Which row matches which."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from cospace_app.context import Context
from cospace_app.exports.formats import MEDIA_TYPES
from cospace_app.exports.matches import MatchFormat, export_matches
from cospace_app.routes.downloads import Sample
from cospace_app.routes.models.cache import models_of
from cospace_core.matches import Matches, Order, matched_view

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_MEDIA = [MEDIA_TYPES[format].split(";")[0] for format in ("csv", "json", "parquet")]


class MatchQuery(Sample):
    format: MatchFormat = "csv"
    view: str | None = Field(None, description="The view whose rows are listed; else the first.")
    details: bool = Field(False, description="Add support, row numbers and labels.")
    search: str = Field("", max_length=1000, description="Text in an id or label of either side.")
    order: Order = Field("row", description="Smallest first, or with `-`, largest first.")
    offset: int = Field(0, ge=0, le=2**40, description="Pass over this many rows.")


@router.get(
    "/{id}/matches",
    response_class=StreamingResponse,
    responses={200: {"content": {media: {} for media in _MEDIA}}},
)
def get_matches(
    id: str, request: Request, context: Context, query: Annotated[MatchQuery, Query()]
) -> Response:
    """Each row of an alignment's view: `source`, `target`, `confidence` and `distance`.

    A view's partners are in the first view, and those of the first are in the second. The header
    `X-Total-Count` says how many rows the search found.
    """
    job = context.store.jobs.succeeded(id)
    model = models_of(request).get(id)
    view = matched_view(model, query.view)
    wanted = {f"{view}.{part}" for part in ("match", "confidence", "support")}
    arrays = {
        name: context.store.blobs.array(array.blob, name, array)
        for name, array in job.arrays.items()
        if name in wanted
    }
    matches = Matches.of(model, arrays, view)
    found = matches.select(query.search, query.order)
    content = export_matches(
        matches, query.format, found[query.offset :][query.rows], query.details
    )
    headers = {
        "Content-Disposition": f'attachment; filename="matches.{query.format}"',
        "X-Total-Count": str(len(found)),
    }
    return StreamingResponse(content, headers=headers, media_type=MEDIA_TYPES[query.format])
