import numpy as np

from cospace_core.numerics.arrays import unit_rows


def old_and_new(bend, columns=(32, 48), axes=20):
    """Old and new vectors of the same 1,600 items."""
    rng = np.random.default_rng(0)
    items = rng.normal(size=(1600, axes)) * 0.12 ** (np.arange(axes) / axes)
    old, new = (
        items @ rng.normal(size=(axes, width)) + 0.3 * rng.normal(size=(1600, width)) + offset
        for width, offset in zip(columns, (1, -0.5), strict=True)
    )
    new += bend * np.cos(items[:, :20] @ rng.normal(size=(20, columns[1])) / 2)
    return unit_rows(old).astype(np.float32), unit_rows(new).astype(np.float32)
