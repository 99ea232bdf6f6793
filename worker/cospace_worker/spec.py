"""What a run is asked to solve. The API writes it, and both the API and a worker load it."""

from collections.abc import Mapping
from dataclasses import dataclass

from cospace_core.data.table import Table
from cospace_core.jobs import Description, Job
from cospace_core.numerics.arrays import Array
from cospace_worker.store.blobs import Blobs
from cospace_worker.store.tables import read_table


@dataclass(frozen=True)
class Input(Description):
    """A stored table, and what the request says about it."""

    blob: str

    def load(self, blobs: Blobs, stand_in: Array | None = None) -> Table:
        return self.applied_to(read_table(blobs, self.blob, stand_in))


@dataclass(frozen=True)
class Spec(Job):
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
