"""The ways in which the store says no."""

from collections.abc import Mapping
from typing import Any

import redis

from cospace_worker.settings import readable_size

# Redis cannot be reached, is loading its files, or has become a replica.
OUTAGES = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)

_DETAILS = {
    "dataset_not_found": "There is no dataset {id!r}. It may have expired; upload it again.",
    "job_not_found": "There is no job {id!r}. It may have expired, or been deleted.",
    "model_not_found": "There is no model {id!r}. A job's model expires with it, unless kept.",
    "data_not_found": "The data has been deleted, or has expired.",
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
    "write_interrupted": "The data was removed while it was being stored. Send the request again.",
}


class StoreError(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


def refusal(code: str, facts: Mapping[str, Any]) -> StoreError:
    if code == "no_result":
        ended = facts["status"] in ("failed", "canceled")
        code = f"job_{facts['status']}" if ended else "job_unfinished"
    shown = {name: str(value)[:100] for name, value in facts.items()}
    shown |= {name: readable_size(facts[name]) for name in ("needed", "room") if name in facts}
    return StoreError(code, _DETAILS[code].format_map(shown))
