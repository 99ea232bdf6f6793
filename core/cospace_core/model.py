"""The one model type: for each view, a map into the common space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cospace_core.arrays import Array, Matrix, dense, unit_rows
from cospace_core.parallel import blocks, parallel_map
from cospace_core.table import Id, Label

_BLOCK_VALUES = 1 << 19


@dataclass(frozen=True)
class ViewMap:
    """`embedding = (x - mean) @ projection`, with rows scaled to length 1 where the flags say."""

    mean: Array
    projection: Array
    unit_input: bool = False
    unit_embedding: bool = False

    def apply(self, rows: Matrix) -> Array:
        """Embed rows block by block, in their own precision."""
        projection = self.projection.astype(rows.dtype, copy=False)
        embedding = np.empty((rows.shape[0], projection.shape[1]), rows.dtype)

        def embed_block(block: slice) -> None:
            part = dense(rows[block])
            part = unit_rows(part) if self.unit_input else part
            # Centring in float64 keeps a large offset from eating float32's digits.
            part = (part - self.mean).astype(rows.dtype, copy=False) @ projection
            embedding[block] = unit_rows(part) if self.unit_embedding else part

        parallel_map(embed_block, blocks(rows.shape[0], max(64, _BLOCK_VALUES // rows.shape[1])))
        return embedding


@dataclass(frozen=True)
class FittedView:
    """A view's map, and its fitted rows in the common space.

    The way back to the view's own coordinates is `embedding @ inverse + map.mean`.
    """

    map: ViewMap
    embedding: Array
    inverse: Array
    ids: Sequence[Id] | None = None
    labels: Sequence[Label] | None = None


@dataclass(frozen=True)
class Model:
    """`hubness` says whether `match` should correct for hubs, which low dimensions do not have."""

    kind: Literal["alignment", "embedding"]
    views: Mapping[str, FittedView]
    hubness: bool = False
