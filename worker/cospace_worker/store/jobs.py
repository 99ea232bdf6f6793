"""Jobs, as the API sees them."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal, cast

import orjson
from blake3 import blake3
from pydantic import BaseModel, Field, Json
from pydantic_core import to_json

from cospace_core.schema import Verdict
from cospace_worker.store.blobs import ArraySpec
from cospace_worker.store.errors import refusal
from cospace_worker.store.link import PREFIX, Link
from cospace_worker.store.shelf import Shelf
from cospace_worker.store.tickets import Lane

Kind = Literal["alignment", "embedding", "transform"]
Status = Literal["queued", "running", "succeeded", "failed", "canceled"]
JOB_PREFIX = "job_"


class JobError(BaseModel):
    code: str
    detail: str


class Usage(BaseModel):
    """What the computation took. A cached job shows that of the run which it shares."""

    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int
    stages: dict[str, float] = Field(description="Wall seconds in each stage.")


class ViewInfo(BaseModel):
    name: str
    kind: str
    dataset: str | None = Field(description="Null for data that came with the request.")
    rows: int
    columns: int
    read: dict[str, Any] | None = Field(description="How its file was read.")


class StoredView(ViewInfo):
    """`renamed` says that the request gave ids in place of the table's own."""

    blob: str
    renamed: bool = False


class StoredArray(ArraySpec, frozen=True):
    blob: str


class JobRecord(BaseModel):
    id: str
    run: str
    kind: Kind
    status: Status
    cached: bool
    attempts: int
    stage: str
    fraction: float
    views: Annotated[list[StoredView], Json]
    filenames: Annotated[dict[str, str | None], Json]
    created_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    expires_at: datetime | None = None
    error: Annotated[JobError, Json] | None = None
    verdict: Verdict | None = None
    usage: Annotated[Usage, Json] | None = None
    arrays: Annotated[dict[str, StoredArray], Json] = {}
    model: str = ""
    spec: str = ""

    @property
    def ended(self) -> bool:
        return self.status not in ("queued", "running")


@dataclass(frozen=True)
class Submission:
    """`request` is a digest of everything that decides the answer."""

    kind: Kind
    request: str
    filenames: dict[str, str | None]
    idempotency: str | None
    id: str = field(default_factory=lambda: JOB_PREFIX + secrets.token_hex(12))

    @classmethod
    def of(cls, kind: Kind, request: object, idempotency_key: str | None) -> "Submission":
        key = blake3(idempotency_key.encode()).hexdigest() if idempotency_key else None
        return cls(kind, blake3(to_json(request)).hexdigest(), {}, key)


@dataclass(frozen=True)
class NewRun:
    """A run keeps the blobs that it owns for life, and those that it borrows until it ends.

    A transform has `fan_out`: how many `shards`, their `output`, and the start of its `result`.
    """

    spec: str
    views: Sequence[StoredView]
    owned: Sequence[str]
    borrowed: Sequence[str]
    lane: Lane
    result_bytes: int
    fan_out: Mapping[str, object] = field(default_factory=dict)


class Jobs:
    def __init__(self, link: Link, shelf: Shelf) -> None:
        self._link = link
        self._shelf = shelf

    def earlier(self, submission: Submission) -> JobRecord | None:
        """The job that this submission's idempotency key has already made, if any."""
        record = self._link.call("earlier_job", **vars(submission))
        return JobRecord(**record) if record else None

    def join(self, submission: Submission) -> JobRecord | None:
        """A job on the run that already answers this request, if there is one."""
        record = self._submit(submission, None)
        return JobRecord(**record) if record else None

    def start(self, submission: Submission, run: NewRun) -> JobRecord:
        """A job on a new run, unless the same request has just started one."""
        fields = {
            "id": "run_" + secrets.token_hex(12),
            "spec": run.spec,
            "views": _text([view.model_dump() for view in run.views]),
            "owned": _text([run.spec, *run.owned]),
            "borrowed": _text(run.borrowed),
            "lane": run.lane,
            "reserved": run.result_bytes,
            **run.fan_out,
        }
        return JobRecord(**self._submit(submission, fields))

    def get(self, id: str) -> JobRecord:
        return JobRecord(**self._link.call("get_job", id=id))

    def succeeded(self, id: str) -> JobRecord:
        job = self.get(id)
        if job.status != "succeeded":
            raise refusal("no_result", {"id": id, "status": job.status})
        if job.kind == "transform":
            raise refusal("no_model", {"id": id})
        return job

    def report(self, job: JobRecord) -> bytes:
        """The solver's report, as JSON."""
        text = self._link.redis.get(f"{PREFIX}run:{job.run}:report")
        if not isinstance(text, bytes):
            raise refusal("job_not_found", {"id": job.id})
        return text

    def page(
        self, limit: int, cursor: str | None, status: Status | None
    ) -> tuple[list[JobRecord], str | None]:
        """The newest jobs before the cursor, and the next cursor."""
        page = self._link.call("list_jobs", limit=limit, cursor=cursor, status=status)
        return [JobRecord(**record) for record in page["items"]], page.get("next")

    def cancel(self, id: str) -> JobRecord:
        return JobRecord(**self._link.commit("cancel_job", id=id))

    def delete(self, id: str) -> None:
        self._link.commit("delete_job", id=id)

    def _submit(self, submission: Submission, run: dict[str, object] | None) -> Any:
        fields = vars(submission) | {"filenames": _text(submission.filenames)}
        large = run is not None and cast(int, run["reserved"]) > self._shelf.large_bytes
        shelf_disk = self._shelf.room() if large else None
        return self._link.commit("submit", **fields, run=run, shelf_disk=shelf_disk)


def _text(value: object) -> str:
    """Lua cannot tell an empty list from an empty object, so it passes JSON on as text."""
    return orjson.dumps(value).decode()
