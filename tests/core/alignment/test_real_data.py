"""Small cuts of the benchmarks, through HTTP."""

import numpy as np
import pytest

from benchmarks.data import DataFolder
from benchmarks.problems import cells, language, shapes
from cospace_client import Client

PROBLEMS = {
    "protein": lambda data, rng: shapes.protein(data, 21, 4, rng),
    "moons": lambda data, rng: shapes.moons(130, False, rng),
    "noisy moons": lambda data, rng: shapes.moons(70, True, rng),
    "cells": lambda data, rng: cells.cells(data, "scgem", rng, 0.2),
    "tokens": lambda data, rng: language.tokens(data, True, rng),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_figures_meet_their_targets(name, real_data, api):
    problem = PROBLEMS[name](DataFolder(real_data), np.random.default_rng(0))
    with Client(str(api.base_url)) as client:
        figures = list(
            problem.score(client.align(problem.source, problem.target, **problem.options))
        )
    assert figures
    assert [figure for figure in figures if not figure.holds] == []
