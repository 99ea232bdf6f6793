"""Work that one query does for the next, kept as long as its model lives."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from cospace_core.model.fitted import Model

Value = TypeVar("Value")

_MOST_ENTRIES = 8
_memos: WeakKeyDictionary[Model, dict[Hashable, object]] = WeakKeyDictionary()
_lock = Lock()


def remember(model: Model, key: Hashable, build: Callable[[], Value]) -> Value:
    """`build()`, once for each model and key. The value must not refer to the model."""
    with _lock:
        memo = _memos.setdefault(model, {})
        if key in memo:
            return cast(Value, memo[key])
    value = build()
    with _lock:
        if len(memo) >= _MOST_ENTRIES:
            del memo[next(iter(memo))]
        memo[key] = value
    return value
