"""Names that options and models share. It imports nothing heavy, for the command line's sake."""

from typing import Literal, TypeAlias

VIEW_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$"

# scipy's names. The last two take their variances from the training rows, never from a batch.
Metric: TypeAlias = Literal[
    "euclidean", "cosine", "braycurtis", "canberra", "chebyshev", "cityblock", "correlation",
    "dice", "hamming", "jaccard", "jensenshannon", "minkowski", "rogerstanimoto", "russellrao",
    "sokalsneath", "sqeuclidean", "yule", "seuclidean", "mahalanobis",
]  # fmt: skip
