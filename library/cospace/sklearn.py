"""A scikit-learn transformer, for pipelines. It needs `pip install 'cospace[sklearn]'`."""

from collections.abc import Mapping
from typing import Any, Self, get_args

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

import cospace
from cospace_client.inputs import Data
from cospace_client.plain import Array
from cospace_client.result import Verdict


class Aligner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Aligns the rows that it is fitted on to `target`, and maps rows into the target's columns.

    With `to=None` it maps into the common space. `options` are those of `cospace.align`. Nobody
    reads a verdict inside a pipeline, so `fit` raises on one that is worse than `accept`.
    The fitted `result_` has the report and the model.
    """

    def __init__(
        self,
        target: Data,
        *,
        to: str | None = "target",
        accept: Verdict = "reliable",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.target = target
        self.to = to
        self.accept = accept
        self.options = options

    def fit(self, X: Data, y: object = None) -> Self:
        verdicts = get_args(Verdict)
        if self.accept not in verdicts:
            raise ValueError(f"accept must be one of {verdicts}, not {self.accept!r}.")
        validate_data(self, X, skip_check_array=True)
        result = cospace.align(X, self.target, **(self.options or {}))
        if verdicts.index(result.verdict) > verdicts.index(self.accept):
            remedy = f"To use it all the same, set accept={result.verdict!r}."
            why = " ".join([*result.reasons, *result.advice, remedy])
            raise cospace.InputError(result.verdict, f"The alignment is {result.verdict}. {why}")
        self.result_ = result
        shape = result.report["arrays"][f"{self.to}.mean" if self.to else "source.embedding"]
        self._n_features_out = shape["shape"][-1]
        return self

    def transform(self, X: Data) -> Array:
        check_is_fitted(self, "result_")
        return self.result_.model.transform("source", X, to=self.to)
