"""A submitted job."""

import math
import time
from typing import Literal, TypeAlias

from cospace_client.errors import JobError
from cospace_client.plain import Json
from cospace_client.remote import RemoteResult
from cospace_client.result import OnProgress, Progress, Result
from cospace_client.session import Session, read_json, route

Status: TypeAlias = Literal["queued", "running", "succeeded", "failed", "canceled"]


class Job:
    """`record` is the job's JSON as it was last seen."""

    def __init__(self, session: Session, record: Json) -> None:
        self._session = session
        self.record = record
        self.id: str = record["id"]

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.record['kind']}, {self.status}>"

    @property
    def status(self) -> Status:
        status: Status = self.record["status"]
        return status

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def progress(self) -> Progress:
        reported = self.record["progress"] or {}
        return Progress(reported.get("stage") or self.status, reported.get("fraction", 0.0))

    def refresh(self, wait: int = 0) -> "Job":
        """Ask again. The reply comes when the job ends, or after `wait` seconds."""
        self.record = self._session.send("GET", route("jobs", self.id), read_json, wait=wait)
        return self

    def wait(self, progress: OnProgress | None = None, timeout: float = math.inf) -> Result:
        """The result. After `timeout` seconds this raises `TimeoutError`, and the job goes on.

        A job from `submit_transform` has no `Result`; wait for it with `report`.
        """
        if self.record["kind"] == "transform":
            raise JobError("no_result", "A transform makes files, not a result. Use job.report().")
        self.report(progress, timeout)
        return RemoteResult(self._session, self.record)

    def report(self, progress: OnProgress | None = None, timeout: float = math.inf) -> Json:
        """As `wait`, for a job of any kind: its `result` as JSON."""
        deadline = time.monotonic() + timeout
        while True:
            if progress:
                progress(self.progress)
            if self.finished:
                return self._report()
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"{self.id} is still {self.status} after {timeout} s.")
            self.refresh(wait=1 if progress else math.ceil(min(left, 30)))

    def cancel(self) -> None:
        """A job that has already ended stays as it is."""
        self.record = self._session.json("POST", route("jobs", self.id, "cancel"))

    def delete(self) -> None:
        self._session.delete(route("jobs", self.id))

    def _report(self) -> Json:
        if self.status == "canceled":
            raise JobError("job_canceled", f"{self.id} was canceled.")
        if self.status == "failed":
            raise JobError(self.record["error"]["code"], self.record["error"]["detail"])
        # A list of jobs leaves the results out.
        record = self.record if self.record.get("result") else self.refresh().record
        return dict(record["result"])
