"""A model on the real service."""

import numpy as np
import pytest

from tests.core.fusion.helpers import planted


@pytest.fixture(scope="session")
def rows():
    return dict(zip("ab", planted(120, (5, 7)), strict=True))


@pytest.fixture
def submit(api, rows):
    def run(seed=0, views=None):
        ids = [f"o{row}" for row in range(120)]
        labels = np.where(rows["a"][:, 0] > 0, "up", "down").tolist()
        views = views or [
            {"name": "a", "data": rows["a"].tolist(), "ids": ids, "labels": labels},
            {"name": "b", "data": rows["b"].tolist(), "ids": ids, "labels": labels},
        ]
        body = {"views": views, "seed": seed}
        job = api.post("/v1/embeddings", json=body, headers={"Prefer": "wait=60"}).json()
        assert job["status"] == "succeeded", job
        return job

    return run


@pytest.fixture
def job(submit):
    return submit()


@pytest.fixture
def ask(api, job):
    def post(question, **body):
        return api.post(f"/v1/models/{job['result']['model']}/{question}", json=body)

    return post
