"""scikit-learn's classical MDS of a dissimilarity matrix."""

from collections.abc import Callable

import numpy as np
from sklearn.manifold import ClassicalMDS

REQUIREMENTS = ["cca-zoo", "scikit-learn"]


def prepare(dissimilarities: np.ndarray, dimension: int) -> Callable[[], dict[str, np.ndarray]]:
    mds = ClassicalMDS(dimension, metric="precomputed")
    return lambda: {"points": mds.fit_transform(dissimilarities)}
