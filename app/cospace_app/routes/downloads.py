"""Result arrays, inputs and datasets, streamed in the format that was asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from cospace_app.bodies import BINARY
from cospace_app.context import Context
from cospace_app.exports.archive import bundle
from cospace_app.exports.formats import MEDIA_TYPES, ExportFormat
from cospace_app.exports.results import array_ids, result_files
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
from cospace_worker.spec import Spec
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.jobs import JobRecord
from cospace_worker.store.tables import read_table

router = APIRouter(prefix="/v1", tags=["downloads"])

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


class ArrayDownload(Download):
    labels: bool = Field(False, description="Add each row's label, in formats that hold text.")


class ViewRows(BaseModel):
    ids: Sequence[Id] | None
    labels: Sequence[Label] | None


@router.get("/jobs/{id}/arrays/{name}", **_ARRAY)
def get_array(
    id: str, name: str, context: Context, query: Annotated[ArrayDownload, Query()]
) -> Response:
    """One array of the result. In formats other than `npy`, rows come with their ids."""
    job = context.store.jobs.succeeded(id)
    _check_known("array", name, job.arrays)
    rows = _result_rows(context.store.blobs, job, name, query.format)
    if query.labels and rows.shape:
        labels = _labels(context.store.blobs.meta(job.model)["views"], job, name)
        rows = replace(rows, labels=labels if labels and len(labels) == rows.shape[0] else None)
    return _download(rows, name, query)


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
    job, blobs = context.store.jobs.get(id), context.store.blobs
    views = {stored.name: stored for stored in job.views}
    _check_known("view", view, views)
    dataset = views[view].dataset
    blob = context.store.datasets.get(dataset).blob if dataset else views[view].blob
    rows = _table_rows(blobs, blob)
    # The request's ids replace the table's. A canceled job no longer has its request.
    given = Spec.read(blobs, job.spec).inputs[view].ids if job.spec else None
    if given is not None or views[view].renamed:
        rows = replace(rows, ids=given)
    return _download(rows, view, query)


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
    job, blobs = context.store.jobs.succeeded(id), context.store.blobs
    views, load = blobs.meta(job.model)["views"], partial(_result_rows, blobs, job)
    files = result_files(job_json(context, job), views, job.arrays, load, format)
    return _attachment(bundle(files), f"{id}.zip", "application/zip")


def _check_known(what: str, name: str, known: Mapping[str, object]) -> None:
    if name not in known:
        detail = f"The job has no {what} {name[:100]!r}. It has {', '.join(known)}."
        if name == "coupling.dense" and "coupling.mass" in known:
            detail += f" A coupling is offered whole up to {DENSE_COUPLING_ENTRIES:,} entries."
        raise Problem(404, f"{what}_not_found", detail)


def _result_rows(blobs: Blobs, job: JobRecord, name: str, format: ExportFormat) -> Rows:
    array, ids = job.arrays[name], None
    if format != "npy" and array.shape:
        ids = array_ids(name, blobs.meta(job.model)["views"], lambda it: job.arrays[it].shape[0])
    return Rows(array.shape, np.dtype(array.dtype), blobs.stream(array.blob, name, array), ids)


def _labels(views: Mapping[str, Any], job: JobRecord, name: str) -> Sequence[Label] | None:
    """An object of the consensus has the first label that any view gives it."""
    if name != "consensus":
        as_ids = {view: {"ids": it["labels"]} for view, it in views.items()}
        return array_ids(name, as_ids, lambda it: job.arrays[it].shape[0])
    sizes = [job.arrays[f"{view}.embedding"].shape[0] for view in views]
    join = join_views([view["ids"] for view in views.values()], sizes)
    labels: list[Label] = [None] * join.rows.shape[1]
    for number, view in enumerate(views.values()):
        for place, label in zip(join.objects_of(number), view["labels"] or (), strict=False):
            labels[place] = label if labels[place] is None else labels[place]
    return labels if any(view["labels"] for view in views.values()) else None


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
        ids, labels = rows.ids and rows.ids[query.rows], rows.labels and rows.labels[query.rows]
        shape = (len(kept), *rows.shape[1:])
        rows = replace(rows, shape=shape, chunks=_pick(rows, kept), ids=ids, labels=labels)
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
