"""Records what this release stores: `python -m tests.service.stored.record`.

Run it once for each new format. A recording that has been released is never changed, since later
releases must still open it.
"""

import base64
import json
import tempfile
from pathlib import Path

from cospace_worker.store.upkeep import FORMAT_VERSION
from tests.harness import WAIT, BareRedis, Service

CENTURY = 100 * 365 * 86400
TABLE = "id,x,y\n" + "".join(f"p{t},{t},{t * t % 7}\n" for t in range(12))


def snapshot(client):
    """Commands that rebuild every key. Unlike Redis's own dumps, any version can run them."""
    for key in sorted(client.keys("cospace:*")):
        match client.type(key):
            case b"hash":
                yield from (["HSET", key, *entry] for entry in sorted(client.hgetall(key).items()))
            case b"set":
                yield ["SADD", key, *client.smembers(key)]
            case b"zset" if key != b"cospace:workers":
                for member, score in client.zrange(key, 0, -1, withscores=True):
                    yield ["ZADD", key, repr(score), member]
            case b"string":
                yield ["SET", key, client.get(key)]


def encode(word):
    try:
        return word if isinstance(word, str) else word.decode("ascii")
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(word).decode()}


def replay(path, client):
    for line in path.read_text().splitlines():
        words = json.loads(line)
        client.execute_command(
            *(it if isinstance(it, str) else base64.b64decode(it["base64"]) for it in words)
        )


def record(folder):
    """A dataset, a job that succeeded, its model kept as `kept`, and a job that waits."""
    redis = BareRedis(folder / "redis")
    service = Service(folder / "data", redis_url=redis.url, ttl_seconds=CENTURY)
    dataset = service.api.post("/v1/datasets?filename=a.csv", content=TABLE).json()["id"]
    request = {"views": [{"name": name, "data": dataset} for name in "ab"], "regularization": 0}
    job = service.wait_until_ready().api.post("/v1/embeddings", json=request, headers=WAIT).json()
    service.api.put("/v1/models/kept", json={"job": job["id"]}).raise_for_status()
    service.stop()
    service.settings["workers"] = 0
    service.start()
    service.api.post("/v1/embeddings", json=request | {"dimension": 1}).raise_for_status()
    service.stop()
    lines = [json.dumps(list(map(encode, command))) + "\n" for command in snapshot(redis.client)]
    redis.stop()
    Path(__file__).with_name(f"format-{FORMAT_VERSION}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
