"""One model's vectors in the coordinates that the regressions work in, and the way to the model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cospace_core.model.fitted import FittedView
from cospace_core.model.maps import Affine, apply_steps, through
from cospace_core.numerics.arrays import Array, squared_lengths, thinned, unit_rows
from cospace_core.numerics.pca import pca

# Later principal axes hold a few percent of any embedding's variance, and cost the cube of this.
_MOST_AXES = 1024
_ROWS_FOR_AXES = 12_000
# An axis with less than this share of the mean variance holds only rounding.
_EMPTY_AXIS = 1e-5
# Axes that matching has no use for get this share of the heaviest one's weight: too little to
# move a match, and enough for float32 to carry them to the way back.
_LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class PrincipalView:
    """A view's `rows` (n, p) on its principal axes `basis` (p, k), which have these `spreads`."""

    view: FittedView
    rows: Array
    basis: Array
    spreads: Array

    @classmethod
    def of(cls, view: FittedView, rows: Array) -> "PrincipalView":
        sample = np.asarray(through(view.map.input_steps, thinned(rows, _ROWS_FOR_AXES)))
        axes = pca(sample, min(_MOST_AXES, *sample.shape), np.float32, exact=False)
        variances = axes.eigenvalues / len(sample)
        kept = variances > _EMPTY_AXIS * variances.mean()
        return cls(view, rows, axes.basis[:, kept].astype(np.float32), np.sqrt(variances[kept]))

    @property
    def by_cosine(self) -> bool:
        return self.view.map.unit_input or self.view.unit_output

    def native(self, index: Array) -> Array:
        """These rows as a search in the view's own coordinates compares them."""
        rows = np.asarray(through(self.view.map.input_steps, self.rows[index]), np.float32)
        return unit_rows(rows) if self.by_cosine else rows

    def scores(self, index: Array) -> Array:
        """These rows on the axes, from the view's centre."""
        steps = *self.view.map.input_steps, Affine(self.view.map.mean, self.basis)
        return apply_steps(steps, self.rows[index], len(self.spreads), np.float32)

    def inputs(self, scores: Array) -> Array:
        """Scores over the length that the view's map divides by, so all that a way back can see."""
        lengths = np.sqrt(squared_lengths(scores @ self._to_common.astype(np.float32)))
        return np.asarray(scores / np.where(lengths > 0, lengths, 1)[:, None] * self._size)

    def carrying(self, linear: Array, leading: int, dimension: int) -> tuple[FittedView, Array]:
        """The view with a map that keeps what a regression reads, and the way from z to `inputs`.

        The regression reads the `leading` axes, and `inputs @ linear`. The new map is the old one
        as nearly as the `dimension` directions that hold those allow.
        """
        spreads, kept = self.spreads[:, None], np.eye(len(self.spreads), dimension)
        if len(spreads) > dimension:
            rest = np.linalg.svd((spreads * linear)[leading:], full_matrices=False)[0]
            kept[leading:, leading:] = rest[:, : dimension - leading]
        turn = np.zeros((dimension, dimension))
        old = kept.T @ (spreads * self._to_common)[:, :dimension]
        turn[:, : old.shape[1]] = old
        left, weights, right = np.linalg.svd(turn)
        weights = weights.clip(_LEAST_WEIGHT * weights[0])
        projection = self.basis @ (kept / spreads) @ (left * weights) @ right
        view_map = replace(self.view.map, projection=projection)
        embedding = view_map.apply(self.rows, self.view.embedding.dtype.type)
        reading = (right.T / weights) @ left.T @ (kept * spreads).T * self._size
        return replace(self.view, map=view_map, embedding=embedding), reading

    @cached_property
    def _to_common(self) -> Array:
        return np.asarray(self.basis.T @ self.view.map.projection.astype(np.float32))

    @cached_property
    def _size(self) -> float:
        """What gives `inputs` a length of about 1."""
        images = self.spreads[:, None] * self._to_common
        return float(np.linalg.norm(images) / np.linalg.norm(self.spreads))
