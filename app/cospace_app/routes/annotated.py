"""An `.h5ad` file given back with a job's embedding in it."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from cospace_app.bodies import BINARY, spool_body
from cospace_app.context import Context
from cospace_app.exports.results import write_h5ad
from cospace_app.isolation import isolated
from cospace_app.routes.models.answers import file_answer
from cospace_app.routes.models.cache import models_of
from cospace_core.model.queries.transform import find_view

router = APIRouter(prefix="/v1/jobs", tags=["downloads"])

_H5AD = "application/octet-stream"
_View = Annotated[
    str | None, Query(description="Else the first, or all the views that one file was split into.")
]


@router.post(
    "/{id}/h5ad",
    response_class=StreamingResponse,
    responses={200: {"content": {_H5AD: BINARY}}},
    openapi_extra={"requestBody": {"required": True, "content": {_H5AD: BINARY}}},
)
async def annotate(id: str, request: Request, context: Context, view: _View = None) -> Response:
    """Send an input's `.h5ad` file, and get it back with the embedding in `obsm["X_cospace"]`."""
    job = await context.offload(partial(context.store.jobs.succeeded, id))

    def write(original: Path) -> Response:
        model = models_of(request).get(id)
        split = [name for name in model.views if f"{name}.rows" in job.arrays]
        names = [view] if view else split or list(model.views)[:1]
        views = [find_view(model, name, "view") for name in names]
        embedding = np.concatenate([it.embedding for it in views])
        ids = [name for it in views for name in it.ids or ()] or None
        if names is split:
            # Names may repeat across batches, so the rows go back in the file's own order.
            stored = {f"{name}.rows": job.arrays[f"{name}.rows"] for name in split}
            rows = [context.store.blobs.array(it.blob, name, it) for name, it in stored.items()]
            order = np.argsort(np.concatenate(rows))
            embedding, ids = embedding[order], ids and [ids[row] for row in order]
        read = next(it.read for it in job.views if it.name == names[0])
        # The file is a stranger's, so HDF5 opens it in a process of its own.
        with tempfile.TemporaryDirectory(dir=original.parent) as folder:
            upload, copy = Path(folder, "upload.h5ad"), Path(folder, "copy.h5ad")
            upload.hardlink_to(original)
            isolated(partial(write_h5ad, upload, copy, embedding, ids, read), context.settings)
            return file_answer(copy.open("rb"), _H5AD)

    async with spool_body(request) as upload:
        return await context.offload(partial(write, upload.path), heavy=True)
