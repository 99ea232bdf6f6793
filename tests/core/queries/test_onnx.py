"""Exported graphs, run by onnxruntime."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.errors import InputError
from cospace_core.model.onnx import to_onnx
from cospace_core.model.queries.transform import transform
from tests.core.fusion.helpers import planted, solve, view
from tests.core.queries.helpers import flexible_model

runtime = pytest.importorskip("onnxruntime")


def agree(model, name, rows, to):
    rows = rows.astype(np.float32)
    (found,) = runtime.InferenceSession(to_onnx(model, name, to)).run(None, {"data": rows})
    np.testing.assert_allclose(found, transform(model, name, rows, to), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("to", [None, "a"])
@pytest.mark.parametrize("columns", [12, 24])
def test_every_step_of_features_is_exported(to, columns):
    model, counts = flexible_model(columns)
    agree(model, "a", np.vstack([counts, 0 * counts[:1]]), to)


def test_dissimilarities_are_exported_and_other_metrics_refused():
    first, second, third = planted(30, (3, 4, 5))
    distances = cdist(second, second)
    views = view(first), view(distances, kind="dissimilarities"), view(third, metric="cityblock")
    model = solve(*views).model
    agree(model, "b", distances, "a")
    with pytest.raises(InputError, match="no operator"):
        to_onnx(model, "c")
