"""From the fitted projections to the model that a user keeps, and every row's place in it."""

from dataclasses import replace

import numpy as np

from cospace_core.alignment.iteration import Iterated, Iteration
from cospace_core.alignment.options import AlignmentOptions
from cospace_core.alignment.sides import spread_of
from cospace_core.model.fitted import FittedView, Model, ViewMap, fit_view
from cospace_core.numerics.arrays import Array, column_signs
from cospace_core.numerics.parallel import parallel_map

_SINGLE_PRECISION_FROM = 65
_HUBS_FROM_AXES = 16


class CommonSpace:
    """`maps` and `coordinates` use every fitted axis, at unit spread.

    The model shows the leading `dimension` of them, so a small one costs the coupling nothing.
    """

    def __init__(self, iteration: Iteration, fitted: Iterated, options: AlignmentOptions) -> None:
        self.sides, self.recipe = iteration.sides, iteration.recipe
        self.tables = tables = [side.table for side in self.sides]
        self.shares = iteration.coupler.marginals.shares
        self.overlap = options.shares if min(options.shares) < 1 else self.shares
        self._options, self._projections = options, fitted.projections
        matrices = fitted.projections.source, fitted.projections.target
        signs = column_signs(matrices[1])
        self.maps = [
            side.view_map(centre, matrix * signs, self.recipe.spherical)
            for side, centre, matrix in zip(
                self.sides, fitted.projections.centres, matrices, strict=True
            )
        ]
        narrow = max(table.columns for table in tables) < _SINGLE_PRECISION_FROM
        self._dtype = np.float64 if narrow else np.float32
        self.coordinates = [
            view_map.apply(table.values, self._dtype)
            for view_map, table in zip(self.maps, tables, strict=True)
        ]
        rank = fitted.projections.rank
        self.dimension = min(self.recipe.dimension or rank, rank)
        self.notes = self._dimension_notes(rank) + self._overlap_notes()

    def _overlap_notes(self) -> list[str]:
        if self.overlap == self._options.shares:
            return []
        first, second = self.shares
        return [
            "Some rows have no counterpart. The map, the scale and the matches leave them out, but "
            f"the coupling places every row. Set overlap to [{first:.3g}, {second:.3g}] to free it."
        ]

    def _dimension_notes(self, rank: int) -> list[str]:
        asked = self._options.dimension
        if asked is not None and asked > rank:
            return [f"dimension is capped at {rank}, the rank that the sets share, not {asked}."]
        columns = min(table.columns for table in self.tables)
        if asked is None and self.dimension < columns:
            return [
                f"dimension is {self.dimension}, not {columns}: it is capped at the rank that the "
                "sets share, less any axes that add almost nothing."
            ]
        return []

    def scale(self, carried: tuple[Array, Array]) -> float:
        """The size of the source over that of the target, each over its matched rows."""
        if self.recipe.map == "rigid":
            return 1.0
        if self.recipe.printed:
            return self._projections.k * self.sides[0].spread / self.sides[1].spread
        first, second = (
            side.spread if share == 1 and not side.leading else spread_of(side.values, mass)
            for side, mass, share in zip(self.sides, carried, self.shares, strict=True)
        )
        return first / max(second, 1e-300)

    def model(self) -> Model:
        def fitted(side: int) -> FittedView:
            table, shown = self.tables[side], self._shown(self.maps[side])
            if shown is self.maps[side]:
                return fit_view(shown, table, self.coordinates[side])
            return fit_view(shown, table, shown.apply(table.values, self._dtype))

        views = dict(zip(("source", "target"), parallel_map(fitted, (0, 1)), strict=True))
        return Model(
            "alignment", views, self.recipe.spherical and self.dimension >= _HUBS_FROM_AXES
        )

    def _shown(self, view_map: ViewMap) -> ViewMap:
        # A rigid map keeps distances, so its common space is in the input's units.
        size = self.sides[1].spread if self.recipe.map == "rigid" else 1.0
        if size == 1 and self.dimension == view_map.projection.shape[1]:
            return view_map
        return replace(view_map, projection=size * view_map.projection[:, : self.dimension])
