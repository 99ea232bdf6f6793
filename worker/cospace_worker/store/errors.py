"""The ways in which the store says no."""

import errno
from collections.abc import Mapping
from typing import Any

import redis

from cospace_worker.settings import readable_size

# Redis cannot be reached, is loading its files, or has become a replica.
OUTAGES = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)

# Causes that have a message of their own, under a code that clients already know.
_CODES = {
    "result_too_large": "store_full",
    "unsaved": "disk_full",
    "no_model": "model_not_found",
    "output_in_use": "output_exists",
}
_DETAILS = {
    "dataset_not_found": "There is no dataset {id!r}. It may have expired; upload it again.",
    "job_not_found": "There is no job {id!r}. It may have expired, or been deleted.",
    "model_not_found": "There is no model {id!r}. A job's model expires with it, unless kept.",
    "data_not_found": "The data has been deleted, or has expired.",
    "no_model": "Job {id!r} is a transform. It has no model or arrays: its rows are in its output.",
    "output_in_use": "Another transform is writing to this output. Wait for it, or cancel it.",
    "job_unfinished": "Job {id!r} is {status}. Wait until its status is succeeded.",
    "job_failed": "Job {id!r} failed, so it has no result. Its error says why.",
    "job_canceled": "Job {id!r} was canceled, so it has no result. Submit it again.",
    "idempotency_mismatch": "This Idempotency-Key came with another request. Use a new key.",
    "precondition_failed": "Model {id!r} is not the version that the request's condition names. "
    "Get it again to see its ETag.",
    "queue_full": "{limit} jobs are waiting, the most that COSPACE_MAX_QUEUE_DEPTH allows. "
    "Try again shortly.",
    "store_full": "This needs {needed} of storage, and {room} is free. Delete datasets, jobs or "
    "models, or raise COSPACE_MAX_STORED_BYTES and Redis's maxmemory.",
    "result_too_large": "The result takes at least {needed}, and all storage is {room}. Send fewer "
    "rows, ask for fewer dimensions, or raise COSPACE_MAX_STORED_BYTES.",
    "disk_full": "This needs {needed} of the service's disk, which has {room} to spare. Delete "
    "datasets, jobs or models, or have its operator make room.",
    "unsaved": "Redis cannot write to its disk, which is probably full, so this change may be "
    "lost. Have the service's operator make room, and send it again.",
    "storage_unavailable": "The service cannot reach its files ({cause}). Try again shortly.",
    "write_interrupted": "The data was removed while it was being stored. Send the request again.",
}


class StoreError(Exception):
    """If it is `passing`, the same call may succeed once there is room, or the files are back."""

    def __init__(self, code: str, detail: str, passing: bool = False) -> None:
        super().__init__(code, detail, passing)
        self.passing = passing
        self.code = code
        self.detail = detail


def refusal(code: str, facts: Mapping[str, Any]) -> StoreError:
    if code == "no_result":
        ended = facts["status"] in ("failed", "canceled")
        code = f"job_{facts['status']}" if ended else "job_unfinished"
    shown = {name: str(value)[:100] for name, value in facts.items()}
    shown |= {name: readable_size(facts[name]) for name in ("needed", "room") if name in facts}
    passing = code in ("store_full", "disk_full", "unsaved", "storage_unavailable")
    return StoreError(_CODES.get(code, code), _DETAILS[code].format_map(shown), passing)


def cannot_save(error: BaseException) -> bool:
    """Whether Redis refused a write because it could not write its own file."""
    return isinstance(error, redis.ResponseError) and "MISCONF" in str(error)


def as_refusal(error: BaseException) -> StoreError | None:
    """The store's own word for a lack of room, wherever that showed."""
    if isinstance(error, redis.OutOfMemoryError):
        return StoreError("store_full", "Redis is full. Delete datasets, jobs or models.", True)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StoreError("disk_full", "The service's disk is full. Tell its operator.", True)
    if cannot_save(error):
        return refusal("unsaved", {})
    return error if isinstance(error, StoreError) else None
