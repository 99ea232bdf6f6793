"""The entry to a service."""

import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self, TypeAlias

from cospace_client import frames, inputs
from cospace_client.errors import CospaceError
from cospace_client.inputs import Data, Dataset, View
from cospace_client.job import Job, OnProgress, Status
from cospace_client.model import Model
from cospace_client.result import Result
from cospace_client.session import Body, FilePath, Json, Session, read_json, route

DEFAULT_URL = "http://127.0.0.1:8000"

Views: TypeAlias = Mapping[str, Data | View] | Sequence[Data | View]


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
        self.url = self._session.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def align(
        self,
        source: Data | View,
        target: Data | View,
        *,
        progress: OnProgress | None = None,
        **options: Any,
    ) -> Result:
        """Align two unpaired sets and wait. `options` are the fields of an alignment request."""
        return _finish(self.submit_alignment(source, target, **options), progress)

    def embed(self, views: Views, *, progress: OnProgress | None = None, **options: Any) -> Result:
        """Embed views of the same objects and wait. A list's views are `view1`, `view2`, ..."""
        return _finish(self.submit_embedding(views, **options), progress)

    def submit_alignment(self, source: Data | View, target: Data | View, **options: Any) -> Job:
        """`align`, without waiting."""
        source, target = View.of(source), View.of(target)
        request = {
            "source": inputs.view_fields(self._session, source, "source"),
            "target": inputs.view_fields(self._session, target, "target"),
            "anchors": inputs.pairs_field(self._session, options.pop("anchors", None), "anchors"),
        }
        return self._submit("alignments", request | options)

    def submit_embedding(self, views: Views, **options: Any) -> Job:
        """`embed`, without waiting."""
        if not isinstance(views, Mapping):
            views = {f"view{number}": data for number, data in enumerate(views, 1)}
        named = {name: View.of(data) for name, data in views.items()}
        without_ids = {name: view.data for name, view in named.items() if "ids" not in view.per_row}
        frames.check_indexes(without_ids)
        fields = [
            {"name": name, **inputs.view_fields(self._session, view, name)}
            for name, view in named.items()
        ]
        return self._submit("embeddings", {"views": fields, **options})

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
        return inputs.upload(self._session, data, "data", read)

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset.of(self._session.json("GET", route("datasets", dataset_id)))

    def delete_dataset(self, dataset_id: str) -> None:
        self._session.delete(route("datasets", dataset_id))

    def model(self, name: str) -> Model:
        """A kept model by its name, or a job's by the job's id."""
        return Model(self._session, name)

    def models(self) -> list[Json]:
        """What the service says of each kept model."""
        return list(self._session.json("GET", route("models"))["models"])

    def upload_model(self, name: str, path: FilePath) -> Model:
        """Keep a file from `Model.save` under a name."""
        self._session.json("PUT", route("models", name, "file"), Body.of_file(path))
        return self.model(name)

    def _submit(self, kind: str, request: Json) -> Job:
        # With the key, a retry finds the job that a lost reply had announced.
        headers = {"Idempotency-Key": uuid.uuid4().hex}
        body = Body.of_json(request)
        record = self._session.send("POST", route(kind), read_json, body, headers=headers)
        return Job(self._session, record)


def _finish(job: Job, progress: OnProgress | None) -> Result:
    """An interrupted caller never learns the job's id, so the job is canceled for them."""
    try:
        return job.wait(progress)
    except KeyboardInterrupt:
        with suppress(CospaceError):
            job.cancel()
        raise
