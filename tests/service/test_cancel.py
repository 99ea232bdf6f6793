"""Each kind of alignment shows its progress, and a cancel frees its worker at once."""

import json

import numpy as np
import pandas as pd
import psutil
import pytest

from cospace_client import Client, View
from tests.harness import wait_until

RNG = np.random.default_rng(0)
ROWS = [RNG.normal(size=(3000, 70)).astype(np.float32) for _ in range(3)]


def graphs(nodes):
    return [View(RNG.integers(nodes, size=(5 * nodes, 2)), kind="graph") for _ in range(2)]


def scan():
    flat = RNG.uniform(0, 4, (20_000, 2))
    return np.column_stack([flat, np.sin(flat[:, 0] ** 1.5) * np.cos(2 * flat[:, 1])])


BATCHES = pd.DataFrame(np.vstack(ROWS)).assign(batch=np.repeat(list("abc"), 3000))
KINDS = {
    "three sets": (ROWS, {}),
    "small graphs": (graphs(2000), {}),
    "large graphs": (graphs(8000), {}),
    "flexible": (ROWS[:2], {"map": "flexible", "anchors": np.arange(6000).reshape(-1, 2) // 2}),
    "scans": ([scan(), scan()], {"map": "rigid"}),
    "batches": ([View(BATCHES, groups="batch")], {"map": "flexible"}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_canceled_alignment_frees_its_worker(service, kind):
    sets, options = KINDS[kind]
    with Client(service.url) as client:
        job = client.submit_alignment(*sets, effort="thorough", **options)
        wait_until(lambda: job.refresh().progress.fraction > 0)
        started = next(it for it in service.log.splitlines() if job.id in it and "worker_pid" in it)
        worker = psutil.Process(json.loads(started)["worker_pid"])
        assert worker.children()
        job.cancel()
        assert job.status == "canceled"
        wait_until(lambda: not worker.children(), seconds=3)
