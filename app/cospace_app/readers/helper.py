"""The process that `isolation` starts: a request a line in, a reply a line out."""

import gc
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
import psutil

from cospace_app.readers.dispatch import read_here
from cospace_app.readers.handover import save_table
from cospace_app.readers.options import ReadLimits, ReadOptions
from cospace_app.readers.source import Source
from cospace_core.errors import InputError

# Room to import the largest reader; reading then holds the stored matrix and a converted copy.
_IMPORT_BYTES = 1 << 30
_COPIES = 2


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Parsed files are many small objects that all stay alive; collecting between files is enough.
    gc.disable()
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as replies:
        # What a library prints must not pass for a reply.
        os.dup2(2, 1)
        for line in sys.stdin.buffer:
            replies.write(orjson.dumps(_answer(orjson.loads(line))) + b"\n")
            replies.flush()
            gc.collect(0)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    options = ReadOptions.model_validate_json(request["options"])
    limits = ReadLimits(**request["limits"])
    path, folder = Path(request["path"]), Path(request["folder"])
    source = Source(
        path, request["filename"], options, limits, request["found"], [], folder / "outlet"
    )
    _limit_memory(_IMPORT_BYTES + _COPIES * limits.max_bytes)
    # Left unhandled, the alarm ends the process even inside native code.
    signal.alarm(limits.max_seconds)
    try:
        table = save_table(read_here(source), folder)
    except InputError as error:
        return {"error": [error.code, error.detail.encode(errors="replace").decode()]}
    finally:
        signal.alarm(0)
    return {"table": table, "found": source.found, "notes": source.notes}


def _limit_memory(allowance: int) -> None:
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    # The system refuses when a lower limit is in force already, and macOS always may.
    with suppress(ValueError, OSError):
        resource.setrlimit(
            resource.RLIMIT_AS, (psutil.Process().memory_info().vms + allowance, hard)
        )


if __name__ == "__main__":
    main()
