"""The entry to a service."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from cospace_client.errors import CospaceError
from cospace_client.inputs import Data, Dataset, View, Views
from cospace_client.job import Job, Status
from cospace_client.model import Model
from cospace_client.plain import FilePath, Json
from cospace_client.remote import RemoteModel, Uploader
from cospace_client.result import OnProgress, Result
from cospace_client.session import Body, Session, read_json, route

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """`url` and `api_key` default to `COSPACE_URL` and `COSPACE_API_KEY`.

    A reply may take `timeout` seconds. A busy or restarting service is retried for `retry_for`.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 600,
        retry_for: float = 60,
    ) -> None:
        url = url or os.environ.get("COSPACE_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("COSPACE_API_KEY")
        self._session = Session(url, api_key, timeout, retry_for)
        self._uploader = Uploader(self._session)
        self.url = self._session.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def align(
        self, *sets: Data | View, progress: OnProgress | None = None, **options: Any
    ) -> Result:
        """Align unpaired sets and wait. `options` are the fields of an alignment request.

        Give a source and a target, a dict or list of views, or one `View` with `groups`.
        """
        with _attended(self.submit_alignment(*sets, **options)) as job:
            return job.wait(progress)

    def embed(self, views: Views, *, progress: OnProgress | None = None, **options: Any) -> Result:
        """Embed views of the same objects and wait. A list's views are `view1`, `view2`, ..."""
        with _attended(self.submit_embedding(views, **options)) as job:
            return job.wait(progress)

    def transform_store(
        self, model: Model | str, *, progress: OnProgress | None = None, **fields: Any
    ) -> Json:
        """Map a store of shards on the service and wait. Returns how many shards and rows.

        `fields` are `view`, `to`, `input`, `output`, `column` and `if_exists`.
        """
        with _attended(self.submit_transform(model, **fields)) as job:
            return job.report(progress)

    def submit_alignment(self, *sets: Data | View, **options: Any) -> Job:
        """`align`, without waiting."""
        return self._submit("alignments", self._uploader.alignment(sets, options))

    def submit_embedding(self, views: Views, **options: Any) -> Job:
        """`embed`, without waiting."""
        return self._submit("embeddings", self._uploader.embedding(views, options))

    def submit_transform(self, model: Model | str, **fields: Any) -> Job:
        """`transform_store`, without waiting."""
        # Asking the handle notices a name that has passed to another model.
        name = model if isinstance(model, str) else model.describe()["name"]
        return self._submit("transforms", {"model": name, **fields})

    def job(self, job_id: str) -> Job:
        return Job(self._session, self._session.json("GET", route("jobs", job_id)))

    def jobs(self, status: Status | None = None) -> Iterator[Job]:
        """Newest first, fetched a page at a time."""
        cursor = None
        while True:
            page = self._session.json("GET", route("jobs"), limit=100, status=status, cursor=cursor)
            yield from (Job(self._session, record) for record in page["items"])
            if not (cursor := page["next"]):
                return

    def upload(self, data: Data, **read: Any) -> Dataset:
        """Send data once, for several jobs. `read` says how to read a file."""
        return self._uploader.load(data, "data", read)

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset.of(self._session.json("GET", route("datasets", dataset_id)))

    def delete_dataset(self, dataset_id: str) -> None:
        self._session.delete(route("datasets", dataset_id))

    def model(self, name: str) -> Model:
        """A kept model by its name, or a job's by the job's id."""
        return RemoteModel(self._session, name)

    def models(self) -> list[Json]:
        """What the service says of each kept model."""
        return list(self._session.json("GET", route("models"))["models"])

    def upload_model(self, name: str, path: FilePath) -> Model:
        """Keep a file from `Model.save` under a name."""
        return RemoteModel(self._session, name).upload(path)

    def _submit(self, kind: str, request: Json) -> Job:
        # With the key, a retry finds the job that a lost reply had announced.
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        body = Body.of_json(request)
        record = self._session.send("POST", route(kind), read_json, body, headers=headers)
        return Job(self._session, record)


@contextmanager
def _attended(job: Job) -> Iterator[Job]:
    """An interrupted caller never learns the job's id, so the job is canceled for them."""
    try:
        yield job
    except KeyboardInterrupt:
        with suppress(CospaceError):
            job.cancel()
        raise
