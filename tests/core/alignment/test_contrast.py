import numpy as np
from scipy.sparse import eye_array

from cospace_core.alignment.fit.contrast import sharpen
from cospace_core.numerics.arrays import unit_rows
from cospace_core.transport.sparse import likely_pairs


def test_what_sets_neighbours_apart_gains_weight_on_rows_that_taught_nothing():
    rng = np.random.default_rng(0)
    topics = rng.normal(size=(40, 20))[rng.integers(40, size=4000)]
    details = 0.3 * rng.normal(size=(4000, 20))
    # Topics correlate well over all rows, but their noise drowns the details within one.
    x, y = (
        unit_rows(np.hstack([topics + 0.4 * rng.normal(size=topics.shape), details])).astype("f")
        for _ in "xy"
    )
    plan = eye_array(2000, format="csr") / 2000
    first, second = sharpen(x[:2000], y[:2000], plan, likely_pairs(x[:2000], y[:2000], 20))

    def found(queries, corpus):
        return ((queries @ unit_rows(corpus).T).argmax(axis=1) == np.arange(2000)).mean()

    assert found(x[2000:] @ first, y[2000:] @ second) > found(x[2000:], y[2000:]) + 0.05
