"""The plain types that the client and the library exchange, and files that appear whole."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Json: TypeAlias = dict[str, Any]
FilePath: TypeAlias = str | os.PathLike[str]


def given(fields: Mapping[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def to_json(fields: Mapping[str, Any]) -> str:
    """Fields that are None are left out, and numpy values become lists and numbers."""
    return json.dumps(given(fields), default=_plain, separators=(",", ":"))


def ending(path: FilePath) -> str:
    return Path(path).suffix.removeprefix(".").lower()


@contextmanager
def whole_file(path: FilePath) -> Iterator[IO[bytes]]:
    """A file that takes its name only when the block succeeds."""
    final = Path(path).expanduser()
    partial = final.with_name(f".{final.name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(final)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(final)
        raise
    finally:
        partial.unlink(missing_ok=True)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"An option must be a number, text or a list, not {type(value).__name__}.")
