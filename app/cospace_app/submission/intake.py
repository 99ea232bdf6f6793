"""Answers a request from a run that exists, or stores its inputs and starts one."""

from functools import partial

import structlog
from blake3 import blake3

from cospace_app.context import LIGHT_BYTES, Service
from cospace_app.inputs import UploadedFile, store_rows
from cospace_app.problems import Problem, translate
from cospace_app.submission.admission import admit
from cospace_app.submission.requests import JobRequest, Source
from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.numerics.arrays import dense
from cospace_core.solution import SOLVER_VERSION
from cospace_worker.spec import Input
from cospace_worker.store.errors import StoreError
from cospace_worker.store.jobs import JobRecord, NewRun, StoredView, Submission
from cospace_worker.store.tables import Dataset, StoredTable

log = structlog.get_logger()


async def submit(service: Service, request: JobRequest, idempotency_key: str | None) -> JobRecord:
    intake = _Intake(service, request)
    submission = await service.offload(partial(intake.identify, idempotency_key))
    job = await service.offload(partial(intake.join, submission))
    if job is None:
        heavy = intake.size() > LIGHT_BYTES
        job = await service.offload(partial(intake.start, submission), heavy)
    log.info("job submitted", job=job.id, run=job.run, kind=job.kind, cached=job.cached)
    return job


class _Intake:
    def __init__(self, service: Service, request: JobRequest) -> None:
        self._service = service
        self._request = request
        self._parts = request.parts()
        self._datasets: dict[str, Dataset] = {}
        self._drafts: list[str] = []
        views, limit = len(request.views or ()), service.settings.max_views
        if views > limit:
            raise InputError(
                "too_large",
                f"There are {views} views; the limit is {limit} (COSPACE_MAX_VIEWS).",
            )

    def identify(self, idempotency_key: str | None) -> Submission:
        inputs = [[name, _digest(part.data), part.fields] for name, part in self._parts.items()]
        everything = [SOLVER_VERSION, self._request.kind, self._request.options(), inputs]
        return Submission.of(self._request.kind, everything, idempotency_key)

    def join(self, submission: Submission) -> JobRecord | None:
        """A repeated key is answered first, since the datasets may have gone since."""
        jobs = self._service.store.jobs
        if submission.idempotency and (earlier := jobs.earlier(submission)):
            return earlier
        for name, part in self._parts.items():
            if isinstance(part.data, str):
                self._datasets[name] = self._find(name, part.data)
            given = self._datasets.get(name, part.data)
            submission.filenames[name] = getattr(given, "filename", None)
        return jobs.join(submission)

    def size(self) -> int:
        total = sum(dataset.info.bytes for dataset in self._datasets.values())
        for part in self._parts.values():
            if isinstance(part.data, UploadedFile):
                total += part.data.upload.size
            elif isinstance(part.data, Table):
                total += 8 * part.data.rows * part.data.columns
        return total

    def start(self, submission: Submission) -> JobRecord:
        try:
            return self._service.store.jobs.start(submission, self._prepare())
        finally:
            self._service.drafts.difference_update(self._drafts)
            self._service.store.blobs.discard(self._drafts)

    def _prepare(self) -> NewRun:
        blobs = self._service.store.blobs
        stored = {name: self._store(name, part.data) for name, part in self._parts.items()}
        job = admit(self._request, stored, blobs, self._service.settings, self._draft)
        owned, inputs = list(self._drafts), job.spec.inputs
        return NewRun(
            spec=self._draft(job.spec.write(blobs)),
            views=[self._view(it, job.tables[it], inputs[it]) for it in job.spec.view_names],
            owned=owned,
            borrowed=[dataset.blob for dataset in self._datasets.values()],
            lane=job.lane,
            result_bytes=job.result_bytes,
        )

    def _find(self, name: str, dataset_id: str) -> Dataset:
        try:
            return self._service.store.datasets.use(dataset_id)
        except StoreError as error:
            raise translate(error).about(name) from None

    def _store(self, name: str, data: Source) -> StoredTable:
        if isinstance(data, str):
            return StoredTable(blob=self._datasets[name].blob, info=self._datasets[name].info)
        if isinstance(data, Table):
            table = store_rows(self._service, data, name)
        else:
            try:
                table = data.store(self._service)
            except (InputError, Problem) as error:
                raise translate(error).about(name) from None
        self._draft(table.blob)
        return table

    def _draft(self, blob: str) -> str:
        self._drafts.append(blob)
        self._service.drafts.add(blob)
        return blob

    def _view(self, name: str, table: StoredTable, given: Input) -> StoredView:
        whole_dataset = name in self._datasets and given.rows is None
        return StoredView(
            name=name,
            kind=given.view.get("kind", "features"),
            dataset=self._datasets[name].id if whole_dataset else None,
            blob=table.blob,
            renamed=given.ids is not None,
            **table.info.model_dump(include={"rows", "columns", "read"}),
        )


def _digest(data: Source) -> object:
    """A file differs from a dataset of its content: a job keeps one, and borrows the other."""
    if isinstance(data, str):
        return data
    if isinstance(data, UploadedFile):
        return ["file", data.dataset_id]
    described = {name: it for name, it in vars(data).items() if name not in ("values", "weights")}
    return [data.values.shape, described, blake3(dense(data.values).tobytes()).hexdigest()]
