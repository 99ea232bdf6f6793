"""Models: a job's own, and those that are kept under a name."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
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

    @property
    def etag(self) -> str:
        return self.blob


@dataclass(frozen=True)
class Condition:
    """The tags of `If-Match` and of `If-None-Match`, without their quotes. `*` is any model."""

    match: list[str] | None = None
    none_match: list[str] | None = None


_ALWAYS = Condition()


class Models:
    def __init__(self, link: Link, blobs: Blobs) -> None:
        self._link = link
        self._blobs = blobs

    def find(self, name: str) -> ModelRecord:
        """By a kept name, or by the id of a job that has succeeded."""
        return ModelRecord(**self._link.call("find_model", name=name))

    def keep(self, name: str, job: str, condition: Condition = _ALWAYS) -> ModelRecord:
        _check_name(name)
        return ModelRecord(**self._change("keep_model", name, condition, job=job))

    def put(
        self,
        name: str,
        meta: object,
        arrays: Mapping[str, Array],
        summary: Mapping[str, Any],
        condition: Condition = _ALWAYS,
    ) -> ModelRecord:
        _check_name(name)
        blob, text = self._blobs.write(meta, arrays), orjson.dumps(summary).decode()
        return ModelRecord(**self._change("put_model", name, condition, blob=blob, summary=text))

    def all(self) -> list[ModelRecord]:
        records = self._link.call("list_models")
        return [ModelRecord(**records[name]) for name in sorted(records)]

    def delete(self, name: str, condition: Condition = _ALWAYS) -> None:
        self._change("delete_model", name, condition)

    def _change(self, operation: str, name: str, condition: Condition, **fields: str) -> Any:
        change = secrets.token_hex(8)
        return self._link.commit(operation, name=name, change=change, **vars(condition), **fields)


def _check_name(name: str) -> None:
    if name.startswith(JOB_PREFIX):
        raise InputError(
            "bad_model_name", f"Names that begin with {JOB_PREFIX} are for jobs. Choose another."
        )
