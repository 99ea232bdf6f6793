"""Work that one query does for the next, kept as long as its model lives."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from cospace_core.model.fitted import Model

Value = TypeVar("Value")

_MOST_ENTRIES = 8
_lock = Lock()


@dataclass
class _Entry:
    building: Lock = field(default_factory=Lock)
    value: object = None


_memos: WeakKeyDictionary[Model, dict[Hashable, _Entry]] = WeakKeyDictionary()


def remember(model: Model, key: Hashable, build: Callable[[], Value]) -> Value:
    """`build()`, once for each model and key. The value must not refer to the model."""
    with _lock:
        memo = _memos.setdefault(model, {})
        if key not in memo and len(memo) >= _MOST_ENTRIES:
            del memo[next(iter(memo))]
        entry = memo.setdefault(key, _Entry())
    with entry.building:
        if entry.value is None:
            entry.value = build()
        return cast(Value, entry.value)
