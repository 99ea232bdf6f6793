"""What a job was asked, so that it can be changed and run again."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from blake3 import blake3
from fastapi import APIRouter
from pydantic import BaseModel, Field

from cospace_app.context import Context
from cospace_app.problems import Problem
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.table import Id, read_pairs
from cospace_core.data.views import ViewOptions
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.jobs import ANCHORS, FEATURES
from cospace_core.schema import Options
from cospace_worker.spec import Input, Spec
from cospace_worker.store import Store
from cospace_worker.store.errors import StoreError
from cospace_worker.store.jobs import JobRecord
from cospace_worker.store.tables import write_table

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_OPTIONS: dict[str, type[Options]] = {"alignment": AlignmentOptions, "embedding": EmbeddingOptions}


class JobOptions(BaseModel):
    options: dict[str, Any] = Field(description="Those that differ from the defaults.")
    views: dict[str, dict[str, Any]] = Field(description="The same for each view.")
    anchors: int | None = Field(description="The pairs given; null if they have been deleted.")


class KnownPairs(BaseModel):
    source: str
    target: str
    data: list[tuple[Id, Id]]


class Reopened(BaseModel):
    options: dict[str, Any] | None = Field(description="Null for a canceled job, which keeps none.")
    views: list[dict[str, Any]] = Field(description="As a request takes them.")
    anchors: list[KnownPairs]


@router.get("/{id}/options")
def get_job_options(id: str, context: Context) -> JobOptions:
    """The options that the job was given. A canceled job keeps none."""
    blobs, job = context.store.blobs, context.store.jobs.get(id)
    _check_kind(job)
    if not job.spec:
        raise Problem(409, "job_canceled", "The job was canceled, and its options were not kept.")
    spec, anchors = Spec.read(blobs, job.spec), None
    with suppress(StoreError):
        anchors = sum(blobs.specs(it.blob)["values"].shape[0] for it in _ties(job, spec).values())
    views = {view.name: _changed(spec.inputs[view.name].view, ViewOptions) for view in job.views}
    return JobOptions(
        options=_changed(spec.options, _OPTIONS[job.kind]), views=views, anchors=anchors
    )


@router.post("/{id}/reopen")
def reopen_job(id: str, context: Context) -> Reopened:
    """The parts of a request that would repeat the job.

    Data that came with the job's request is copied into datasets, which outlive the job.
    """
    store, job = context.store, context.store.jobs.get(id)
    _check_kind(job)
    if not job.spec:
        if not all(view.dataset for view in job.views):
            raise Problem(409, "job_canceled", "The job was canceled, which deleted its data.")
        views = [{"name": it.name, "kind": it.kind, "data": it.dataset} for it in job.views]
        return Reopened(options=None, views=views, anchors=[])
    spec = Spec.read(store.blobs, job.spec)
    try:
        views = [_view(store, job, spec, view.name) for view in job.views]
        anchors = [
            KnownPairs(source=source, target=target, data=read_pairs(it.load(store.blobs), ANCHORS))
            for (source, target), it in _ties(job, spec).items()
        ]
    except StoreError as error:
        if not error.code.endswith("_not_found"):
            raise
        detail = "A dataset of this job has expired or was deleted. Upload the files again."
        raise Problem(404, "dataset_not_found", detail) from None
    return Reopened(
        options=_changed(spec.options, _OPTIONS[job.kind]), views=views, anchors=anchors
    )


def _check_kind(job: JobRecord) -> None:
    if job.kind not in _OPTIONS:
        raise Problem(422, "invalid_request", "This is for alignments and embeddings only.")


def _changed(given: Mapping[str, Any], model: type[Options]) -> dict[str, Any]:
    defaults = {name: it.default for name, it in model.model_fields.items() if not it.is_required()}
    return {name: value for name, value in given.items() if value != defaults.get(name, value)}


def _ties(job: JobRecord, spec: Spec) -> dict[tuple[str, str], Input]:
    """The anchors, under the two views that they tie."""
    ties = {}
    for name, given in spec.inputs.items():
        *views, last = name.split(".")
        if last == ANCHORS and job.kind == "alignment":
            source, target = views or [view.name for view in job.views[:2]]
            ties[source, target] = given
    return ties


def _view(store: Store, job: JobRecord, spec: Spec, name: str) -> dict[str, Any]:
    given = spec.inputs[name]
    dataset = next(view.dataset for view in job.views if view.name == name)
    # What the request said of the rows is not in their dataset, so that needs a copy too.
    if dataset and given == Input(blob=given.blob, view=given.view):
        store.datasets.use(dataset, job.filenames.get(name))
    else:
        dataset = _copy(store, job, spec, name)
    view = {"name": name, "data": dataset, **_changed(given.view, ViewOptions)}
    features = f"{name}.{FEATURES}"
    return view | ({FEATURES: _copy(store, job, spec, features)} if features in spec.inputs else {})


def _copy(store: Store, job: JobRecord, spec: Spec, name: str) -> str:
    id, filename = (
        "ds_" + blake3(f"{job.spec} {name}".encode()).hexdigest(16),
        job.filenames.get(name),
    )
    with suppress(StoreError):
        return store.datasets.use(id, filename).id
    table = write_table(store.blobs, spec.inputs[name].load(store.blobs))
    return store.datasets.add(id, table, filename).id
