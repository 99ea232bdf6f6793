"""Readings that only a job can show to be right."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import cospace

RANDOM = np.random.default_rng(0)
POINTS = pd.DataFrame(RANDOM.exponential(size=(60, 3)) * [1, 2, 4], columns=list("xyz"))
NOISE = pd.DataFrame(RANDOM.normal(size=(60, 3)), columns=list("pqr"))


@pytest.fixture
def files(tmp_path):
    def files(*frames, **options):
        paths = {name: tmp_path / f"{name}.csv" for name in "ab"}
        for path, frame in zip(paths.values(), frames, strict=True):
            frame.to_csv(path, **options)
        return paths

    return files


def test_a_subject_number_does_not_make_noise_correlate(files):
    frames = (frame.set_axis(range(1001, 1061)) for frame in (POINTS, NOISE))
    assert cospace.embed(files(*frames, index_label="Subject No")).verdict == "unreliable"


def test_row_names_join_a_sorted_file_to_a_shuffled_one(files):
    frame = POINTS.set_axis(range(1, 61))
    result = cospace.embed(files(frame, 2 * frame.sample(frac=1, random_state=0)))
    assert result.verdict == "reliable"


def test_one_triangle_of_zeros_gives_the_whole_matrix(files):
    distances = squareform(pdist(POINTS))
    paths = files(pd.DataFrame(np.tril(distances)), pd.DataFrame(distances))
    result = cospace.embed(
        {name: {"data": it, "kind": "dissimilarities"} for name, it in paths.items()}
    )
    np.testing.assert_allclose(result.embedding("a"), result.embedding("b"), atol=1e-4)


def test_axes_in_another_order_are_no_mirror_image(files):
    result = cospace.align(*files(POINTS[list("yxz")], POINTS).values())
    assert result.report["superposition"]["mirrored"] is False


def test_only_an_embedding_takes_a_missing_value(files):
    holed = POINTS.copy()
    holed.loc[7, "y"] = np.nan
    paths = files(holed, POINTS)
    assert cospace.embed(paths).verdict == "reliable"
    with pytest.raises(Exception, match="row 7, column 1"):
        cospace.align(*paths.values())
