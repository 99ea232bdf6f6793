"""cca-zoo's MCCA: one fit for each split and shrinkage, and each view's scores on the test rows."""

from collections.abc import Callable

import numpy as np
from cca_zoo.linear import MCCA

REQUIREMENTS = ["cca-zoo", "scikit-learn"]


def prepare(
    training: np.ndarray,
    testing: np.ndarray,
    shrinkages: np.ndarray,
    dimension: int,
    **views: np.ndarray,
) -> Callable[[], dict[str, np.ndarray]]:
    splits = [
        ([rows[train] for rows in views.values()], [rows[test] for rows in views.values()])
        for train, test in zip(training, testing, strict=True)
    ]

    def fit() -> dict[str, np.ndarray]:
        scores = [
            [MCCA(dimension, shrinkage=c).fit(train).transform(test) for train, test in splits]
            for c in shrinkages.tolist()
        ]
        return {"scores": np.array(scores, np.float32)}

    return fit
