"""What a run is asked to solve. The API writes it, and both the API and a worker load it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cospace_core.data.table import Id, Label, Table
from cospace_core.fusion.options import ViewOptions
from cospace_core.fusion.views import View
from cospace_core.numerics.arrays import Array
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.jobs import Kind
from cospace_worker.store.tables import read_table

ANCHORS = "anchors"


@dataclass(frozen=True)
class Input:
    """A stored table, and what the request says about it. That replaces what its file said."""

    blob: str
    view: Mapping[str, Any]
    ids: list[Id] | None = None
    labels: list[Label] | None = None
    weights: list[float] | None = None

    def load(self, blobs: Blobs, stand_in: Array | None = None) -> Table:
        table = read_table(blobs, self.blob, stand_in)
        return replace(
            table,
            ids=table.ids if self.ids is None else self.ids,
            labels=table.labels if self.labels is None else self.labels,
            weights=table.weights if self.weights is None else np.array(self.weights, float),
        )


@dataclass(frozen=True)
class Spec:
    kind: Kind
    options: Mapping[str, Any]
    inputs: Mapping[str, Input]

    @classmethod
    def read(cls, blobs: Blobs, blob: str) -> "Spec":
        fields = blobs.meta(blob)
        inputs = {name: Input(**given) for name, given in fields["inputs"].items()}
        return cls(fields["kind"], fields["options"], inputs)

    def write(self, blobs: Blobs) -> str:
        return blobs.write(self, {})

    def tables(self, blobs: Blobs) -> dict[str, Table]:
        return {name: given.load(blobs) for name, given in self.inputs.items()}

    def views(self, tables: Mapping[str, Table]) -> list[View]:
        return [View(tables[name], ViewOptions(**it.view)) for name, it in self.inputs.items()]
