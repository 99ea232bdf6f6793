"""Models that are loaded in this process. Redis still decides, each time, whether one exists."""

import time
from dataclasses import dataclass, field, replace
from threading import Lock

from fastapi import Request

from cospace_core.model.file import unpack_model
from cospace_core.model.fitted import Model
from cospace_worker.store import Store
from cospace_worker.store.errors import StoreError
from cospace_worker.store.models import ModelRecord

_IDLE_SECONDS = 900
_MOST_MODELS = 64


@dataclass
class _Entry:
    name: str
    bytes: int
    used: float = 0
    model: Model | None = None
    loading: Lock = field(default_factory=Lock)


class ModelCache:
    """Keyed by blob, whose content never changes. The latest model stays even if too large."""

    def __init__(self, store: Store, max_bytes: int) -> None:
        self._store = store
        self._max_bytes = max_bytes
        self._entries: dict[str, _Entry] = {}
        self._lock = Lock()

    def get(self, name: str) -> Model:
        """By a kept name or a job's id. This blocks."""
        return self.load(self._store.models.find(name))

    def load(self, record: ModelRecord) -> Model:
        name = record.name
        with self._lock:
            # What queries remember about a model is about as large again.
            entry = self._entries.pop(record.blob, None) or _Entry(name, 2 * record.bytes)
            entry.name, entry.used = name, time.monotonic()
            self._entries[record.blob] = entry
            while len(self._entries) > 1 and self._is_full():
                del self._entries[next(iter(self._entries))]
        with entry.loading:
            if entry.model is None:
                model = unpack_model(*self._store.blobs.load(record.blob))
                # A model of format 1 has its verdict only in its record.
                entry.model = replace(model, verdict=model.verdict or record.summary["verdict"])
            return entry.model

    def sweep(self) -> None:
        """Let go of models that are idle, or that any process has deleted, replaced or expired."""
        with self._lock:
            entries = list(self._entries.items())
        for blob, entry in entries:
            if time.monotonic() - entry.used > _IDLE_SECONDS or self._blob_of(entry.name) != blob:
                with self._lock:
                    self._entries.pop(blob, None)

    def _is_full(self) -> bool:
        size = sum(entry.bytes for entry in self._entries.values())
        return size > self._max_bytes or len(self._entries) > _MOST_MODELS

    def _blob_of(self, name: str) -> str | None:
        try:
            return self._store.models.find(name).blob
        except StoreError:
            return None


def models_of(request: Request) -> ModelCache:
    cache: ModelCache = request.app.state.models
    return cache
