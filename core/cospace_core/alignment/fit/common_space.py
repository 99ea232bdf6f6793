"""From the fitted projections to maps of the inputs, and every row's place in the common space."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cospace_core.alignment.fit.projections import Projections
from cospace_core.alignment.fit.refine import Fitted
from cospace_core.alignment.migration.migrate import Migration
from cospace_core.model.fitted import FittedView, Model, fit_view
from cospace_core.model.maps import ViewMap
from cospace_core.numerics.arrays import Array, column_signs
from cospace_core.numerics.parallel import parallel_map

# Fewer axes than this have no hubs worth correcting for.
_HUBS_FROM_AXES = 16


@dataclass(frozen=True)
class CommonSpace:
    """`maps` and `coordinates` use every fitted axis, at unit spread.

    The model shows the leading `dimension` of them, so a small one costs the coupling nothing.
    Where a later step has `finished` the model, `coordinates` are its own.
    """

    fitted: Fitted
    finished: Model | None = None
    migration: Migration | None = None

    @cached_property
    def maps(self) -> list[ViewMap]:
        return self.maps_under(self.fitted.projections)

    def maps_under(self, projections: Projections) -> list[ViewMap]:
        matrices, signs = (projections.source, projections.target), column_signs(projections.target)
        parts = zip(self.fitted.samples, projections.centres, matrices, strict=True)
        spherical = self.fitted.settings.spherical
        return [it.view_map(centre, matrix * signs, spherical) for it, centre, matrix in parts]

    @cached_property
    def coordinates(self) -> list[Array]:
        if self.finished is not None:
            rows = [view.embedding for view in self.finished.views.values()]
            return rows if self.unit == 1 else [it / self.unit for it in rows]
        return [self._embed(side, view_map) for side, view_map in enumerate(self.maps)]

    @property
    def dimension(self) -> int:
        if self.finished is not None:
            return int(self.finished.views["target"].embedding.shape[1])
        rank = self.fitted.projections.rank
        return min(self.fitted.settings.dimension or rank, rank)

    @property
    def has_hubs(self) -> bool:
        return self.fitted.settings.spherical and self.dimension >= _HUBS_FROM_AXES

    @property
    def unit(self) -> float:
        """The model's distances over those here. A rigid map keeps the input's units."""
        return self.fitted.samples[1].spread if self.fitted.settings.map == "rigid" else 1.0

    @property
    def is_bent(self) -> bool:
        return self.finished is not None and self.finished.views["source"].map.residual is not None

    def model(self) -> Model:
        if self.finished is not None:
            return self.finished

        def fitted(side: int) -> FittedView:
            table, whole = self.fitted.samples[side].table, self.maps[side]
            if self.unit == 1 and self.dimension == whole.projection.shape[1]:
                return fit_view(whole, table, self.coordinates[side])
            shown = replace(whole, projection=self.unit * whole.projection[:, : self.dimension])
            return fit_view(shown, table, self._embed(side, shown))

        views = dict(zip(("source", "target"), parallel_map(fitted, (0, 1)), strict=True))
        return Model("alignment", views, self.has_hubs)

    def _embed(self, side: int, view_map: ViewMap) -> Array:
        samples = self.fitted.samples
        dtype = np.float32 if any(it.dtype is np.float32 for it in samples) else np.float64
        return view_map.apply(samples[side].table.values, dtype)
