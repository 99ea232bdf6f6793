"""Result arrays, inputs and datasets, streamed in the format that was asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from cospace_app.bodies import BINARY
from cospace_app.context import Context, Service
from cospace_app.exports.archive import bundle
from cospace_app.exports.formats import MEDIA_TYPES, ExportFormat
from cospace_app.exports.rows import Rows
from cospace_app.exports.writers import export
from cospace_app.problems import Problem
from cospace_app.replies import job_json
from cospace_core.alignment.checks import DENSE_COUPLING_ENTRIES
from cospace_core.data.join import join_views
from cospace_core.data.table import Id, Label
from cospace_core.numerics.arrays import Array, dense
from cospace_core.numerics.parallel import blocks
from cospace_core.schema import Options
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.jobs import JobRecord
from cospace_worker.store.tables import read_table

router = APIRouter(prefix="/v1", tags=["downloads"])

# The arrays of a view whose rows are not the view's rows.
_MAP_PARTS = ("mean", "projection", "inverse", "training_rows", "landmarks")
_ARRAY: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {media.split(";")[0]: {} for media in MEDIA_TYPES.values()}}},
}


class Sample(Options):
    stride: int = Field(1, ge=1, le=2**40, description="Take every so-manyth row.")
    limit: int | None = Field(None, ge=1, le=2**40, description="Take at most this many rows.")

    @property
    def rows(self) -> slice:
        return slice(0, self.limit and min(self.limit * self.stride, 2**60), self.stride)


class Download(Sample):
    format: ExportFormat = "npy"


class ViewRows(BaseModel):
    ids: Sequence[Id] | None
    labels: Sequence[Label] | None


@router.get("/jobs/{id}/arrays/{name}", **_ARRAY)
def get_array(
    id: str, name: str, context: Context, query: Annotated[Download, Query()]
) -> Response:
    """One array of the result. In formats other than `npy`, rows come with their ids."""
    job = context.store.jobs.succeeded(id)
    _check_known("array", name, job.arrays)
    return _download(_result_rows(context.store.blobs, job, name, query.format), name, query)


@router.get("/jobs/{id}/views/{view}")
def get_view(id: str, view: str, context: Context, query: Annotated[Sample, Query()]) -> ViewRows:
    """The ids and labels of the rows of `VIEW.embedding`."""
    views = context.store.blobs.meta(context.store.jobs.succeeded(id).model)["views"]
    _check_known("view", view, views)
    ids, labels = views[view]["ids"], views[view]["labels"]
    return ViewRows(ids=ids and ids[query.rows], labels=labels and labels[query.rows])


@router.get("/jobs/{id}/inputs/{view}", **_ARRAY)
def get_input(
    id: str, view: str, context: Context, query: Annotated[Download, Query()]
) -> Response:
    """A view's numbers as the job received them, unless their dataset has been deleted."""
    views = {stored.name: stored for stored in context.store.jobs.get(id).views}
    _check_known("view", view, views)
    dataset = views[view].dataset
    blob = context.store.datasets.get(dataset).blob if dataset else views[view].blob
    return _download(_table_rows(context.store.blobs, blob), view, query)


@router.get("/datasets/{id}/values", **_ARRAY)
def get_values(id: str, context: Context, query: Annotated[Download, Query()]) -> Response:
    """A dataset's numbers as they were read."""
    rows = _table_rows(context.store.blobs, context.store.datasets.get(id).blob)
    return _download(rows, id, query)


@router.get(
    "/jobs/{id}/bundle",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/zip": BINARY}}},
)
def get_bundle(
    id: str,
    context: Context,
    format: Annotated[ExportFormat, Query(description="For the embeddings.")] = "npy",
) -> Response:
    """A zip of the job's JSON, every array, and each view's ids and labels."""
    files = _bundled(context, context.store.jobs.succeeded(id), format)
    return _attachment(bundle(files), f"{id}.zip", "application/zip")


def _bundled(
    service: Service, job: JobRecord, embedding_format: ExportFormat
) -> Iterator[tuple[str, Iterable[bytes]]]:
    blobs = service.store.blobs
    yield "job.json", [job_json(service, job)]
    for name, view in blobs.meta(job.model)["views"].items():
        if view["ids"] or view["labels"]:
            yield f"{name}.rows.json", [ViewRows(**view).model_dump_json().encode()]
    for name in job.arrays:
        format = embedding_format if name.endswith(".embedding") else "npy"
        yield f"{name}.{format}", export(_result_rows(blobs, job, name, format), format)


def _check_known(what: str, name: str, known: Mapping[str, object]) -> None:
    if name not in known:
        detail = f"The job has no {what} {name[:100]!r}. It has {', '.join(known)}."
        if name == "coupling.dense" and "coupling.mass" in known:
            detail += f" A coupling is offered whole up to {DENSE_COUPLING_ENTRIES:,} entries."
        raise Problem(404, f"{what}_not_found", detail)


def _result_rows(blobs: Blobs, job: JobRecord, name: str, format: ExportFormat) -> Rows:
    array = job.arrays[name]
    ids = None if format == "npy" else _row_ids(blobs.meta(job.model)["views"], job, name)
    ids = ids if ids and array.shape[:1] == (len(ids),) else None
    return Rows(array.shape, np.dtype(array.dtype), blobs.stream(array.blob, name, array), ids)


def _row_ids(views: Mapping[str, Any], job: JobRecord, name: str) -> Sequence[Id] | None:
    if name == "consensus":
        sizes = [job.arrays[f"{view}.embedding"].shape[0] for view in views]
        return join_views([view["ids"] for view in views.values()], sizes).ids
    view, _, part = name.partition(".")
    return views[view]["ids"] if view in views and part not in _MAP_PARTS else None


def _table_rows(blobs: Blobs, blob: str) -> Rows:
    spec = blobs.specs(blob).get("values")
    if spec is None:
        table = read_table(blobs, blob)
        cuts = blocks(table.rows, max(1, (1 << 18) // max(1, table.columns)))
        pieces = (dense(table.values[cut]) for cut in cuts)
        return Rows(table.values.shape, table.values.dtype, pieces, table.ids)
    if not spec.bytes:
        raise Problem(422, "no_values", "This is a list of pairs of names, with no numbers.")
    chunks = blobs.stream(blob, "values", spec)
    return Rows(spec.shape, np.dtype(spec.dtype), chunks, blobs.meta(blob)["ids"])


def _download(rows: Rows, name: str, query: Download) -> Response:
    if rows.shape and (query.stride > 1 or query.limit):
        kept = range(rows.shape[0])[query.rows]
        ids = rows.ids and rows.ids[query.rows]
        rows = replace(rows, shape=(len(kept), *rows.shape[1:]), chunks=_pick(rows, kept), ids=ids)
    content = export(rows, query.format)
    return _attachment(content, f"{name}.{query.format}", MEDIA_TYPES[query.format])


def _pick(rows: Rows, kept: range) -> Iterator[Array]:
    start = 0
    for piece, _ in rows.pieces():
        if start >= kept.stop:
            return
        yield piece[-start % kept.step : kept.stop - start : kept.step]
        start += len(piece)


def _attachment(content: Iterator[bytes], filename: str, media_type: str) -> Response:
    """Every name that gets here is ours or a view's, and those hold no quotes."""
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(content, headers=headers, media_type=media_type)
