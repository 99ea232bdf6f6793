"""The one-file form of a model."""

import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cospace_core.errors import InputError
from cospace_core.model.file import pack_model, read_model, write_model
from tests.core.fusion.helpers import planted, solve, view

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
        ({"meta": {"version": 2, "views": 7}}, "format version 2"),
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
