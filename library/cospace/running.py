"""One job from start to end: read, check, solve, and describe it as a service would."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from cospace.errors import InputError, refusals
from cospace.loading import Loaded, Reader, validated
from cospace.progress import is_watched, progress_line
from cospace.result import LocalResult
from cospace.threads import own_threads
from cospace_app.submission.requests import AlignmentRequest, EmbeddingRequest, JobRequest
from cospace_client.plain import Json
from cospace_client.result import OnProgress, Progress, Result
from cospace_core.jobs import Description, Job, Kind, split_view
from cospace_worker.meter import Meter
from cospace_worker.resources import memory_bytes

_REQUESTS: dict[Kind, type[JobRequest]] = {
    "alignment": AlignmentRequest,
    "embedding": EmbeddingRequest,
}
# More groups than this are ids or measurements, not batches.
_MOST_GROUPS = 128


def run(kind: Kind, ask: Callable[[Reader], Json], progress: OnProgress | bool | None) -> Result:
    with refusals(), _watcher(progress) as show:
        meter, reader = Meter(), Reader()

        def report(stage: str, fraction: float) -> None:
            meter.enter(stage)
            show(Progress(stage, min(max(float(fraction), 0.0), 1.0)))

        report("load", 0)
        job, inputs = _plan(validated(_REQUESTS[kind], ask(reader)), reader)
        tables = {name: loaded.table for name, loaded in inputs.items()}
        with own_threads():
            _check_fits(job.check(tables).working)
            solution = job.solve(tables, report)
        usage = meter.usage()
        show(Progress("done", 1))
    views = [_view_record(name, job.inputs[name], inputs[name]) for name in job.view_names]
    return LocalResult(solution, {"kind": kind, "views": views, "usage": usage})


def _plan(request: JobRequest, reader: Reader) -> tuple[Job, dict[str, Loaded]]:
    descriptions, inputs = {}, {}
    for number, (name, part) in enumerate(request.parts().items()):
        description, loaded = Description(**part.fields), reader.find(part.data)
        pieces = {name: (description, description.applied_to(loaded.table))}
        if request.splits and number == 0:
            pieces = split_view(*pieces[name], _MOST_GROUPS)
        for piece, (descriptions[piece], table) in pieces.items():
            inputs[piece] = replace(loaded, table=table)
    return Job(request.kind, request.options(), descriptions), inputs


def _check_fits(needed: int) -> None:
    if needed > memory_bytes():
        raise InputError(
            "too_large",
            f"This job would need about {needed / 1e9:,.1f} GB of memory, and the machine has "
            f"{memory_bytes() / 1e9:,.1f} GB. Use fewer rows or columns.",
        )


def _view_record(name: str, description: Description, loaded: Loaded) -> Json:
    shape = {"rows": loaded.table.rows, "columns": loaded.table.columns}
    origin = {"dataset": None, "read": loaded.read, "filename": loaded.filename}
    return {"name": name, "kind": description.view.get("kind", "features"), **shape, **origin}


def _watcher(progress: OnProgress | bool | None) -> AbstractContextManager[OnProgress]:
    if callable(progress):
        return nullcontext(progress)
    shown = is_watched() if progress is None else progress
    return progress_line() if shown else nullcontext(lambda _: None)
