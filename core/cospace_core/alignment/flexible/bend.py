"""From a linear model to one whose views bend onto each other, there and back."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from cospace_core.alignment.flexible.bumps import Bumps
from cospace_core.alignment.flexible.correction import find_correction
from cospace_core.alignment.support import has_support
from cospace_core.model.fitted import FittedView, Model
from cospace_core.model.maps import Normalize, Residual, apply_steps
from cospace_core.model.support import spacing
from cospace_core.numerics.arrays import Array, thinned

_ROWS = 3000
# The way back is known exactly at every row, so it takes more bumps and almost no penalty.
_BACK_WIDTH, _BACK_BUMPS, _BACK_PENALTY = 0.5, 360, 1e-4


def bend(
    model: Model,
    pairs: Mapping[tuple[str, str], Array],
    rows: Mapping[str, Array] | None = None,
    seed: int = 0,
    done: Callable[[float], None] = lambda _: None,
) -> Model:
    """One view stays, and each other bends onto those before it, where held-out rows gain by it.

    `pairs[a, b]` (p, 2) holds known pairs of rows of a and b. Only the `rows` of a view teach, if
    it has an entry. With two views, the second is the one that stays. `done` hears what share of
    the work is.
    """
    views = dict(model.views)
    taught = {name: np.arange(len(view.embedding)) for name, view in views.items()}
    taught.update(rows or {})
    order = _most_central_first(views)
    for place, name in enumerate(order[1:], 1):
        done((place - 1) / (len(order) - 1))
        if (view := views[name]).map.is_absent:
            continue
        x = view.embedding[taught[name]]
        y = np.vstack([views[other].embedding[taught[other]] for other in order[:place]])
        known = _known(name, order[:place], pairs, taught)
        if correction := find_correction(x, y, known, view.map.unit_embedding, seed):
            views[name] = _corrected(view, correction)
    return replace(model, views=views)


def _most_central_first(views: Mapping[str, FittedView]) -> list[str]:
    if len(views) == 2:
        return list(views)[::-1]
    samples = {name: thinned(view.embedding, 500) for name, view in views.items()}

    def supported(name: str) -> float:
        own, reach = samples[name], spacing(samples[name])
        return float(sum(has_support(rows, own, reach).mean() for rows in samples.values()))

    return sorted(views, key=supported, reverse=True)


def _known(
    name: str, placed: list[str], pairs: Mapping[tuple[str, str], Array], rows: Mapping[str, Array]
) -> Array:
    """The view's known pairs, as places among its teaching rows and among all the placed ones."""
    found, first = [], 0
    for other in placed:
        none = np.empty((0, 2), np.int64)
        own, theirs = pairs.get((name, other), pairs.get((other, name), none)[:, ::-1]).T
        kept = np.isin(own, rows[name]) & np.isin(theirs, rows[other])
        places = np.searchsorted(rows[name], own), np.searchsorted(rows[other], theirs) + first
        found.append(np.column_stack(places)[kept])
        first += len(rows[other])
    return np.vstack(found)


def _corrected(view: FittedView, correction: Residual) -> FittedView:
    steps = (correction, Normalize()) if correction.unit else (correction,)
    moved = apply_steps(steps, view.embedding, view.embedding.shape[1])
    undoing = None
    if view.inverse is not None:
        before, after = thinned(view.embedding, _ROWS), thinned(moved, _ROWS)
        bumps = Bumps(after, _BACK_WIDTH, correction.unit, _BACK_BUMPS)
        undoing = bumps.fit(before - after, np.ones(len(after)), _BACK_PENALTY)
        undoing = replace(undoing, axes=view.inverse.astype(undoing.weights.dtype))
    view_map = replace(view.map, residual=correction)
    return replace(view, map=view_map, embedding=moved, inverse_residual=undoing, crowding={})
