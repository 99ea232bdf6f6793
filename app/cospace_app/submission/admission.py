"""Refuses a job that is wrong or cannot fit, and chooses a lane for one that can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cospace_app.submission.requests import JobRequest
from cospace_core.errors import InputError
from cospace_core.jobs import split_view
from cospace_core.numerics.arrays import Array
from cospace_worker.settings import Settings, readable_size
from cospace_worker.spec import Input, Spec
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.tables import StoredTable, TableInfo, write_table
from cospace_worker.store.tickets import Lane

_FETCH_BYTES = 8 << 20
# An id, a label, and a few entries of a coupling.
_BYTES_A_ROW = 200
_SHORT_ROWS = 2000
_SHORT_BYTES = 2 << 20


@dataclass(frozen=True)
class Admitted:
    """`tables` holds each of the spec's inputs."""

    spec: Spec
    tables: Mapping[str, StoredTable]
    lane: Lane
    result_bytes: int


def admit(
    request: JobRequest,
    tables: Mapping[str, StoredTable],
    blobs: Blobs,
    settings: Settings,
    draft: Callable[[str], object],
) -> Admitted:
    """`tables` holds each of the request's parts. `draft` is told of each blob written here."""
    inputs = {name: Input(tables[name].blob, **it.fields) for name, it in request.parts().items()}
    if request.splits:
        name, whole = next(iter(inputs.items()))
        _check_fits(2 * tables[name].info.bytes, settings, "at least")
        pieces, stored = {}, {}
        for view, (it, table) in split_view(whole, whole.load(blobs), settings.max_views).items():
            stored[view] = write_table(blobs, table, tables[name].info.read)
            draft(stored[view].blob)
            pieces[view] = Input(stored[view].blob, **vars(it))
        del inputs[name]
        inputs, tables = pieces | inputs, stored | {other: tables[other] for other in inputs}
    spec = Spec(request.kind, request.options(), inputs)
    infos = {name: table.info for name, table in tables.items()}
    result_bytes = _check_job(spec, infos, blobs, settings)
    return Admitted(spec, tables, _choose_lane(spec, infos), result_bytes)


def _check_job(spec: Spec, infos: Mapping[str, TableInfo], blobs: Blobs, settings: Settings) -> int:
    """Returns about how many bytes the result takes."""
    # Arrays that are mapped from files take no memory of their own.
    inputs = sum(
        max(0, infos[name].bytes - blobs.mapped_bytes(it.blob)) for name, it in spec.inputs.items()
    )
    _check_fits(inputs, settings, "at least")
    tables = {name: it.load(blobs, _stand_in(infos[name], it)) for name, it in spec.inputs.items()}
    estimate = spec.check(tables)
    _check_fits(inputs + estimate.working, settings, "about")
    return estimate.result + _BYTES_A_ROW * sum(info.rows for info in infos.values())


def _choose_lane(spec: Spec, infos: Mapping[str, TableInfo]) -> Lane:
    """A guess. The worker moves a job that turns out long."""
    few_rows = all(info.rows <= _SHORT_ROWS for info in infos.values())
    small = sum(info.bytes for info in infos.values()) <= _SHORT_BYTES
    return "short" if few_rows and small and spec.options.get("effort") != "thorough" else "long"


def _stand_in(info: TableInfo, given: Input) -> Array | None:
    """Large features are not fetched where they were found finite when stored, so only their shape
    matters here. Equal rows are left for the solver to find."""
    features = given.view.get("kind", "features") == "features" and not info.sparse
    if not features or info.missing or info.bytes <= _FETCH_BYTES or info.columns <= 2:
        return None
    # Windows on one line of numbers take no memory, and differ by every metric.
    line = np.random.default_rng(0).random(info.rows + info.columns - 1).astype(info.dtype)
    return np.lib.stride_tricks.sliding_window_view(line, info.columns)


def _check_fits(needed: int, settings: Settings, precision: str) -> None:
    if needed > settings.max_job_bytes:
        raise InputError(
            "too_large",
            f"This job would need {precision} {readable_size(needed)} of memory; the limit is "
            f"{readable_size(settings.max_job_bytes)}. Send fewer rows or columns, or raise "
            "COSPACE_MAX_JOB_BYTES.",
        )
