import numpy as np
import pytest

from benchmarks import scores
from benchmarks.figure import Figure, Peer, worst
from benchmarks.report import table


def test_the_worst_seed_is_reported_whichever_way_is_better():
    runs = [(99, 0.1, 2), (94, 0.3, 5), (97, 0.2, 3)]
    figures = [
        figure
        for accuracy, error, seconds in runs
        for figure in (
            Figure("accuracy", accuracy, "%", at_least=95),
            Figure("error", error, at_most=0.5),
            Figure("time", seconds, "s", peer=Peer("other", 50)),
        )
    ]
    chosen = worst(figures)
    assert [(one.value, one.holds) for one in chosen] == [(94, False), (0.3, True), (5, None)]
    assert "| 10x " in table(chosen)


def test_foscttm_runs_from_perfect_to_chance():
    first, second = np.random.default_rng(0).normal(size=(2, 500, 4))
    assert scores.foscttm(first, first) == 0
    assert scores.foscttm(first, second) == pytest.approx(0.5, abs=0.03)
