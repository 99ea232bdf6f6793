"""How quickly polls are answered while the workers are busy and a large file is uploaded."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np

from tests.harness import WAIT, upload


def measure_polls(service, folder):
    api, rng = service.api, np.random.default_rng(0)
    np.save(folder / "large.npy", rng.random((400_000, 384), np.float32))
    rows = "".join(",".join(map(str, row)) + "\n" for row in rng.random((1000, 100)).round(6))
    (folder / "large.csv").write_text(rows * 200)
    source, target = ({"data": upload(api, rng.normal(size=(5000, 64)))} for _ in range(2))
    request = {"source": source, "target": target, "effort": "thorough"}
    jobs = [api.post("/v1/alignments", json=request | {"seed": n}).json()["id"] for n in range(40)]

    for path in (folder / "large.npy", folder / "large.csv"):
        with ThreadPoolExecutor() as thread:
            sending = thread.submit(_send_file, service.url, path)
            waits = []
            while not sending.done():
                waits.append(_milliseconds(api.get, f"/v1/jobs/{jobs[-1]}"))
                time.sleep(0.005)
        median, p99 = np.percentile(waits, [50, 99])
        print(
            f"{len(waits)} polls during {path.stat().st_size / 1e6:.0f} MB of {path.suffix} "
            f"({sending.result() / 1000:.1f} s): median {median:.1f} ms, p99 {p99:.1f} ms"
        )
    views = [{"name": name, "data": rng.normal(size=(40, 3)).tolist()} for name in "ab"]
    short = _milliseconds(api.post, "/v1/embeddings", json={"views": views}, headers=WAIT)
    waiting = len(api.get("/v1/jobs?status=queued&limit=100").json()["items"])
    print(f"a short job behind {waiting} waiting long ones: {short:.0f} ms")


def _send_file(url, path):
    with path.open("rb") as file, httpx.Client(timeout=300, trust_env=False) as client:
        return _milliseconds(client.post, f"{url}/v1/datasets?filename={path.name}", content=file)


def _milliseconds(send, *arguments, **parts):
    started = time.perf_counter()
    send(*arguments, **parts).raise_for_status()
    return 1000 * (time.perf_counter() - started)
