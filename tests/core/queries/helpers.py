"""Models whose common space is the views' own."""

from dataclasses import replace

import numpy as np

from cospace_core.data.table import Table
from cospace_core.model.fitted import Model, fit_view, rows_only_view
from cospace_core.model.maps import Residual, ViewMap
from cospace_core.numerics.arrays import unit_rows


def plain_model(source, target, labels=None, hubness=False, ids=(None, None)):
    identity = ViewMap(np.zeros(source.shape[1]), np.eye(source.shape[1]))
    views = {
        "source": fit_view(
            identity, Table(source, ids[0], None if labels is None else list(labels))
        ),
        "target": fit_view(identity, Table(target, ids[1])),
    }
    return Model("alignment", views, hubness)


def flexible_model(columns=24, axes=20):
    """View `a` has every step that features can have. Also gives its rows."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.0, (40, columns)).astype(float)

    def bumps(outputs):
        basis, centres, weights = (rng.normal(size=size) for size in ((axes, 5), (7, 5), (7, 3)))
        widths, back = rng.uniform(1, 2, 7), 0.1 * rng.normal(size=(3, outputs))
        return Residual(basis, unit_rows(centres), widths, weights, back, unit=True)

    mean, projection = np.full(columns, 0.1), rng.normal(size=(columns, axes))
    view_map = ViewMap(mean, projection, True, True, log_input=True, residual=bumps(axes))
    view = fit_view(view_map, Table(counts))
    view = replace(view, inverse_residual=bumps(columns), unit_output=True, length=5.0)
    views = {"a": view, "graph": rows_only_view(view.embedding)}
    return Model("alignment", views, verdict="ambiguous"), counts
