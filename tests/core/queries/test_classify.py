"""Labels carried from one view to another."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cospace_core.errors import InputError
from cospace_core.model.queries.classify import classify
from cospace_core.model.queries.options import ClassifyOptions
from tests.core.alignment.helpers import moons
from tests.core.fusion.helpers import embeddings, planted, solve, view
from tests.core.queries.helpers import plain_model

ACROSS = ClassifyOptions(view="target", train_on=["source"])


@pytest.mark.parametrize("seed", range(5))
def test_interleaved_moons_are_labelled_without_a_fault(seed):
    rng, labels = np.random.default_rng(seed), ["upper"] * 150 + ["lower"] * 150
    found = classify(plain_model(moons(rng), moons(rng), labels), ACROSS)
    assert (found.labels, found.classes) == (labels, ["lower", "upper"])
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("labels", [[0, 1, 2] * 100 + [3] * 3, list(range(250)) * 2, [0, 1], [0]])
def test_rare_classes_and_many_classes_are_kept(labels):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(250, 30))[labels]
    source, target = centres + 0.3 * rng.normal(size=(2, *centres.shape))
    assert classify(plain_model(source, target, labels), ACROSS).labels == labels


def test_it_beats_the_nearest_neighbour_on_noisy_classes_whatever_the_batch():
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    source, target = rng.normal(size=(4, 30))[labels] + 2.5 * rng.normal(size=(2, 400, 30))
    model = plain_model(source, target, labels.tolist())
    found = classify(model, ACROSS)
    accuracy = (found.labels == labels).mean()
    assert accuracy > (labels[cdist(target, source).argmin(axis=1)] == labels).mean() + 0.1
    assert found.probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)
    alone = classify(model, ACROSS, target[9:10])
    np.testing.assert_allclose(alone.probabilities, found.probabilities[9:10], atol=1e-9)


def test_the_papers_vote_uses_the_mean_of_views_and_leaves_one_out():
    first, second, third = planted(120, (5, 6, 7), noise=1)
    known = np.arange(40, 120)
    truth = (first[:, 0] > 0).astype(int)
    labels = [int(truth[row]) if row in known else None for row in range(120)]
    solution = solve(first, view(second, labels=labels), third)
    tested, *teachers = embeddings(solution)
    distances = cdist(tested, np.mean(teachers, axis=0))
    np.fill_diagonal(distances, np.inf)
    shares = truth[known][distances[:, known].argsort(axis=1)[:, :5]].mean(axis=1)
    options = ClassifyOptions(view="a", train_on=["b", "c"], leave_one_out=True)
    found = classify(solution.model, options)
    np.testing.assert_allclose(found.probabilities[:, 1], shares, atol=1e-6)


def test_a_view_without_labels_cannot_teach():
    model = plain_model(np.eye(3), np.eye(3), [1, "1", None])
    assert classify(model, ACROSS).classes == [1, "1"]
    with pytest.raises(InputError, match="Views with labels: source"):
        classify(model, ClassifyOptions(view="source", train_on=["target"]))
