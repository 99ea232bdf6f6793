"""Models: a job's own, and those that are kept under a name."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, Json

from cospace_core.errors import InputError
from cospace_core.numerics.arrays import Array
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.jobs import JOB_PREFIX
from cospace_worker.store.link import Link

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$"


class ModelRecord(BaseModel, frozen=True):
    name: str
    blob: str
    job: str | None = None
    created_at: datetime
    expires_at: datetime | None = None
    bytes: int
    summary: Annotated[dict[str, Any], Json]


class Models:
    def __init__(self, link: Link, blobs: Blobs) -> None:
        self._link = link
        self._blobs = blobs

    def find(self, name: str) -> ModelRecord:
        """By a kept name, or by the id of a job that has succeeded."""
        return ModelRecord(**self._link.call("find_model", name=name))

    def keep(self, name: str, job: str) -> ModelRecord:
        _check_name(name)
        return ModelRecord(**self._link.call("keep_model", name=name, job=job))

    def put(
        self, name: str, meta: object, arrays: Mapping[str, Array], summary: Mapping[str, Any]
    ) -> ModelRecord:
        _check_name(name)
        blob, text = self._blobs.write(meta, arrays), orjson.dumps(summary).decode()
        return ModelRecord(**self._link.call("put_model", name=name, blob=blob, summary=text))

    def all(self) -> list[ModelRecord]:
        records = self._link.call("list_models")
        return [ModelRecord(**records[name]) for name in sorted(records)]

    def delete(self, name: str) -> None:
        self._link.call("delete_model", name=name)


def _check_name(name: str) -> None:
    if name.startswith(JOB_PREFIX):
        raise InputError(
            "bad_model_name", f"Names that begin with {JOB_PREFIX} are for jobs. Choose another."
        )
