import itertools

import numpy as np
import pytest

from tests.harness import BareRedis

_seeds = itertools.count()


@pytest.fixture
def shapes():
    """A set that no other test sends, and its turned copy at twice the size."""
    source = np.random.default_rng([7, next(_seeds)]).exponential(size=(40, 3)) * [3, 2, 1]
    return source, 2 * source[:, [1, 2, 0]] + 5


@pytest.fixture
def alignment(shapes):
    return {"source": {"data": shapes[0].tolist()}, "target": {"data": shapes[1].tolist()}}


@pytest.fixture
def bare_redis(tmp_path):
    server = BareRedis(tmp_path / "redis")
    yield server
    server.stop()
