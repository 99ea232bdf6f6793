"""The one-file form of a model."""

import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from cospace_core.errors import InputError
from cospace_core.model.file import pack_model, read_model, unpack_model, without_rows, write_model
from cospace_core.model.queries.match import match
from cospace_core.model.queries.transform import transform
from cospace_core.numerics.arrays import unit_rows
from tests.core.fusion.helpers import planted, solve, view
from tests.core.queries.helpers import flexible_model

LIMIT = 1 << 20


@pytest.fixture(scope="module")
def model():
    first, second, third = planted(30, (3, 4, 5))
    return solve(
        view(first, ids=["é", *range(29)], labels=[None, "x", *range(28)], metric="cosine"),
        view(cdist(second, second), kind="dissimilarities"),
        view(third, metric="cityblock"),
    ).model


@pytest.fixture(scope="module")
def content(model):
    write_model(model, file := io.BytesIO())
    return file.getvalue()


def edited(content, meta=None, **arrays):
    parts = dict(np.load(io.BytesIO(content)))
    text = json.dumps(json.loads(parts["meta"].tobytes()) | (meta or {}))
    parts |= {"meta": np.frombuffer(text.encode(), np.uint8), **arrays}
    file = io.BytesIO()
    np.savez_compressed(file, **{name: part for name, part in parts.items() if part is not None})
    return io.BytesIO(file.getvalue())


def test_a_model_comes_back_whole(model, content):
    np.testing.assert_equal(pack_model(read_model(io.BytesIO(content), LIMIT)), pack_model(model))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"meta": {"version": 3, "views": 7}}, "format version 3"),
        ({"meta": {"kind": "other"}}, "meta.kind"),
        ({"a.mean": None}, "no array a.mean"),
        ({"a.mean": np.array([{}, {}, {}])}, "not numbers"),
        ({"a.mean": np.zeros(4)}, "a.projection has shape"),
        ({"a.mean": np.full(3, np.nan)}, "finite"),
        ({"a.embedding": np.float64(1)}, "a.embedding has shape"),
        ({"b.training_rows": np.arange(30) + 1}, "row numbers below 30"),
        ({"a.mean": np.zeros(LIMIT)}, "the limit is"),
    ],
)
def test_a_wrong_file_is_refused_by_its_cause(content, change, words):
    with pytest.raises(InputError, match=words):
        read_model(edited(content, **change), LIMIT)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.floats(0, 0.999), st.binary(min_size=1, max_size=4))
def test_damage_is_refused_or_harmless(model, content, place, junk):
    start = int(place * len(content))
    damaged = content[:start] + junk + content[start + len(junk) :]
    try:
        found = read_model(io.BytesIO(damaged), LIMIT)
    except InputError:
        return
    np.testing.assert_equal(pack_model(found), pack_model(model))


def reread(model):
    write_model(model, file := io.BytesIO())
    return read_model(io.BytesIO(file.getvalue()), LIMIT)


def test_a_version_1_file_opens(model, content):
    added = "log_input unit_output residual inverse_residual imputer crowding reach"
    meta, arrays = pack_model(model)
    views = {n: {k: v[k] for k in v if k not in added.split()} for n, v in meta["views"].items()}
    old = {"format": "cospace-model", "version": 1, "kind": "embedding", "hubness": model.hubness}
    np.testing.assert_equal(pack_model(unpack_model(old | {"views": views}, arrays))[1], arrays)
    opened = read_model(edited(content, {"version": 1, "views": views}), LIMIT)
    np.testing.assert_equal(pack_model(opened)[1], arrays)


def test_every_step_comes_back_and_does_what_its_formula_says():
    model, counts = flexible_model()
    model = reread(model)
    view = model.views["a"]

    def bumps(z, residual):
        heights = np.exp(
            -(cdist(unit_rows(z @ residual.basis), residual.centres) ** 2) / residual.widths
        )
        return heights @ residual.weights @ residual.axes

    logs = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    z = unit_rows((unit_rows(logs) - view.map.mean) @ view.map.projection)
    z = unit_rows(z + bumps(z, view.map.residual))
    back = unit_rows(z @ view.inverse + bumps(z, view.inverse_residual) + view.map.mean)
    for rows in (counts, csr_array(counts), counts.astype(np.float32)):
        np.testing.assert_allclose(transform(model, "a", rows), z, atol=1e-5)
        found = transform(model, "a", rows, "a")
        np.testing.assert_allclose(found, np.expm1(back * view.length).clip(0), 1e-3, 1e-3)
    assert model.verdict == "ambiguous"
    with pytest.raises(InputError, match="negative value in row 0"):
        transform(model, "a", -counts)


def test_a_view_without_a_map_is_searched_but_takes_no_new_rows():
    model = reread(flexible_model()[0])
    assert match(model, "a", "graph", 1).indices[:, 0].tolist() == list(range(40))
    with pytest.raises(InputError, match="no map for new rows"):
        transform(model, "graph", np.ones((1, 3)))


def test_without_its_rows_a_model_only_transforms(model):
    bare = reread(without_rows(model))
    for name, columns in (("a", 3), ("b", 30), ("c", 5)):
        rows = np.random.default_rng(0).uniform(size=(4, columns))
        np.testing.assert_array_equal(transform(bare, name, rows), transform(model, name, rows))
    assert (bare.views["a"].ids, bare.views["a"].labels) == (None, None)
    with pytest.raises(InputError, match="without the fitted rows"):
        match(bare, "c", "a", 1, rows)
    assert match(bare, "c", "c", 1, rows, rows).indices[:, 0].tolist() == [0, 1, 2, 3]
