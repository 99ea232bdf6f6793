"""Refuses a job that is wrong or cannot fit, and chooses a lane for one that can run."""

from collections.abc import Mapping

import numpy as np

from cospace_core.alignment.checks import (
    DENSE_COUPLING_ENTRIES,
    check_alignment,
    estimate_alignment_bytes,
)
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.data.columns import shared_order
from cospace_core.data.table import Table
from cospace_core.errors import InputError
from cospace_core.fusion.checks import check_embedding, estimate_embedding_bytes
from cospace_core.fusion.options import EmbeddingOptions
from cospace_core.numerics.arrays import Array
from cospace_worker.settings import Settings, readable_size
from cospace_worker.spec import ANCHORS, Spec
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.tables import TableInfo
from cospace_worker.store.tickets import Lane

_FETCH_BYTES = 8 << 20
_SHORT_ROWS = 2000
_SHORT_BYTES = 2 << 20


def check_job(spec: Spec, infos: Mapping[str, TableInfo], blobs: Blobs, settings: Settings) -> None:
    inputs = sum(info.bytes for info in infos.values())
    _check_fits(inputs, settings, "at least")
    tables = {
        name: given.load(blobs, _stand_in(infos[name], given.view.get("kind", "features")))
        for name, given in spec.inputs.items()
    }
    _check_fits(inputs + _check_and_estimate(spec, tables), settings, "about")


def choose_lane(spec: Spec, infos: Mapping[str, TableInfo]) -> Lane:
    """A guess. The worker moves a job that turns out long."""
    few_rows = all(info.rows <= _SHORT_ROWS for info in infos.values())
    small = sum(info.bytes for info in infos.values()) <= _SHORT_BYTES
    return "short" if few_rows and small and spec.options.get("effort") != "thorough" else "long"


def estimate_result_bytes(spec: Spec, infos: Mapping[str, TableInfo]) -> int:
    """Embeddings take about as much as their inputs, and a coupling a few entries a row."""
    total = sum(info.bytes + 200 * info.rows for info in infos.values())
    entries = infos["source"].rows * infos["target"].rows if spec.kind == "alignment" else 0
    return total + 4 * min(entries, DENSE_COUPLING_ENTRIES)


def _stand_in(info: TableInfo, kind: str) -> Array | None:
    """Large features are not fetched: they were found finite when stored, so only their shape
    matters here. Equal rows are left for the solver to find."""
    if kind != "features" or info.sparse or info.bytes <= _FETCH_BYTES or info.columns <= 2:
        return None
    column = np.arange(1, info.rows + 1, dtype=info.dtype)[:, None]
    return np.broadcast_to(column, (info.rows, info.columns))


def _check_and_estimate(spec: Spec, tables: Mapping[str, Table]) -> int:
    if spec.kind == "embedding":
        options = EmbeddingOptions(**spec.options)
        return estimate_embedding_bytes(check_embedding(spec.views(tables), options), options)
    source, target = tables["source"], tables["target"]
    alignment = AlignmentOptions(**spec.options)
    if alignment.shared_features:
        shared_order(source, target)
    check_alignment(source, target, alignment, tables.get(ANCHORS))
    return estimate_alignment_bytes((source.rows, source.columns), (target.rows, target.columns))


def _check_fits(needed: int, settings: Settings, precision: str) -> None:
    if needed > settings.max_job_bytes:
        raise InputError(
            "too_large",
            f"This job would need {precision} {readable_size(needed)} of memory; the limit is "
            f"{readable_size(settings.max_job_bytes)}. Send fewer rows or columns, or raise "
            "COSPACE_MAX_JOB_BYTES.",
        )
