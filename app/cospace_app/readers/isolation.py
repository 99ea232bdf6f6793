"""Reads a file in a helper process, with bounded memory and time.

A damaged file can crash, hang or exhaust the native library that parses it, and some of those
libraries hold the GIL throughout. Neither may happen in the process that answers requests.
"""

import atexit
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import asdict
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

import orjson

from cospace_app.readers.handover import load_table
from cospace_app.readers.options import ReadOptions
from cospace_app.readers.source import Source
from cospace_core.errors import InputError
from cospace_core.table import Table

_Helper: TypeAlias = "subprocess.Popen[bytes]"
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Arrow's own allocator reserves gigabytes of address space, which the limit would count.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    # A file must not make HDF5 load a library.
    "HDF5_PLUGIN_PRELOAD": "::",
}
# Starting a helper costs far more than reading a small file, so one is kept for the next.
_idle: SimpleQueue[_Helper] = SimpleQueue()


def read_isolated(source: Source) -> Table:
    with tempfile.TemporaryDirectory(prefix="cospace-") as folder:
        request = {
            "path": str(source.path.absolute()),
            "filename": source.filename.encode(errors="replace").decode(),
            "options": source.options.model_dump_json(include=set(ReadOptions.model_fields)),
            "limits": asdict(source.limits),
            "found": source.found,
            "folder": folder,
        }
        reply = _ask(request, source)
        if "error" in reply:
            raise InputError(*reply["error"])
        source.found.update(reply["found"])
        source.notes.extend(reply["notes"])
        return load_table(reply["table"])


def _ask(request: dict[str, Any], source: Source) -> Any:
    helper = _take_helper()
    assert helper.stdin
    assert helper.stdout
    helper.stdin.write(orjson.dumps(request) + b"\n")
    helper.stdin.flush()
    line = helper.stdout.readline()
    if line.endswith(b"\n"):
        if _idle.empty():
            _idle.put(helper)
        else:
            _dismiss(helper)
        return orjson.loads(line)
    _dismiss(helper)
    if helper.returncode == -signal.SIGALRM:
        raise source.error("too_large", f"took over {source.limits.max_seconds} s to read.")
    if helper.returncode > 0:
        raise RuntimeError(f"The file reader ended with status {helper.returncode}.")
    raise source.error(
        "unreadable_file", "is damaged, or needs more memory than a file may take. Save it again."
    )


def _take_helper() -> _Helper:
    with suppress(Empty):
        while (helper := _idle.get_nowait()).poll() is not None:
            _dismiss(helper)
        return helper
    command = [sys.executable, "-P", "-m", "cospace_app.readers.helper"]
    # The helper parses strangers' files, and has no use for the service's keys.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("COSPACE_")}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=inherited | _ENVIRONMENT
    )


def _dismiss(helper: _Helper) -> None:
    """A helper ends when its input does, so it also never outlives this process."""
    helper.communicate()


@atexit.register
def _dismiss_idle() -> None:
    while not _idle.empty():
        _dismiss(_idle.get())
