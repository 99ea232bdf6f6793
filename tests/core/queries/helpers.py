"""Models whose common space is the views' own."""

import numpy as np

from cospace_core.data.table import Table
from cospace_core.model.fitted import Model, ViewMap, fit_view


def plain_model(source, target, labels=None, hubness=False, ids=(None, None)):
    identity = ViewMap(np.zeros(source.shape[1]), np.eye(source.shape[1]))
    views = {
        "source": fit_view(
            identity, Table(source, ids[0], None if labels is None else list(labels))
        ),
        "target": fit_view(identity, Table(target, ids[1])),
    }
    return Model("alignment", views, hubness)
