from pathlib import Path

import numpy as np
import pytest

from cospace_worker.store.upkeep import FORMAT_VERSION
from tests.harness import WAIT, download
from tests.service.stored.record import replay


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_what_each_release_stored_still_works(bare_redis, start_service, version):
    replay(Path(__file__).with_name("stored") / f"format-{version}.jsonl", bare_redis.client)
    api = start_service(redis_url=bare_redis.url).wait_until_ready().api
    waiting, done = api.get("/v1/jobs").json()["items"]

    values = download(api, f"/v1/datasets/{done['views'][0]['dataset']}/values")
    assert values.tolist() == [[t, t * t % 7] for t in range(12)]
    mapped = api.post("/v1/models/kept/transform", json={"view": "a", "data": values.tolist()})
    embedding = download(api, f"/v1/jobs/{done['id']}/arrays/a.embedding")
    np.testing.assert_allclose(mapped.json()["data"], embedding, atol=1e-9)
    assert api.get(f"/v1/jobs/{waiting['id']}", headers=WAIT).json()["result"]["dimension"] == 1
