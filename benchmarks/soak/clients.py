"""A client that retries as a careful user would, and checks what it is told."""

import io
import time
from collections import Counter, deque

import httpx
import numpy as np

_MIX = {"embedding": 0.6, "alignment": 0.15, "repeat": 0.12, "long": 0.05, "cancel": 0.08}
_STUCK_SECONDS = 300
# One embedding in so many has its model applied to a store of this many shards.
_TRANSFORM_EVERY = 10
_SHARDS = 6


class Tally(Counter):
    """Outcomes by name. Those in capitals are broken promises."""

    @property
    def broken(self):
        return {name: count for name, count in self.items() if name.isupper()}


class SoakClient:
    def __init__(self, urls, shards, seed):
        self._shards = shards
        self._urls, self._rng = urls, np.random.default_rng(seed)
        self._http = httpx.Client(timeout=30, trust_env=False)
        self._ended = deque()
        self.tally, self.seconds = Tally(), {kind: [] for kind in (*_MIX, "transform")}

    def run(self, numbers):
        with self._http:
            for number in numbers:
                self._one_job(number)
                if len(self._ended) > 3:
                    self._recheck_and_delete(*self._ended.popleft())
            for job, content in self._ended:
                self._recheck_and_delete(job, content)
        return self

    def _one_job(self, number):
        kind = self._rng.choice(list(_MIX), p=list(_MIX.values()))
        route, request = _request(kind, number)
        if job := self._submit_and_wait(kind, route, request, str(number)):
            self._ended.append((job, self._embeddings(job)))
            if kind == "embedding" and job["result"] and number % _TRANSFORM_EVERY == 0:
                self._transform(job, np.array(request["views"][0]["data"]))

    def _transform(self, fitted, rows):
        """Each shard holds the fitted rows, so it must come out as their embedding."""
        store = self._shards / fitted["id"]
        (store / "in").mkdir(parents=True)
        for number in range(_SHARDS):
            np.save(store / "in" / str(number), rows)
        request = {
            "model": fitted["id"],
            "view": "a",
            "input": f"{store}/in",
            "output": f"{store}/out",
        }
        if job := self._submit_and_wait("transform", "/v1/transforms", request, fitted["id"]):
            expected = np.load(io.BytesIO(self._ended[-1][1][0]))
            right = sum(np.allclose(np.load(it), expected) for it in store.glob("out/*.npy"))
            self.tally["transforms"] += 1
            self.tally["WRONG SHARDS"] += _SHARDS - right if job["result"] else 0
            self._ended.append((job, []))

    def _submit_and_wait(self, kind, route, request, key):
        started = time.monotonic()
        reply = self._send("POST", route, json=request, headers={"Idempotency-Key": key})
        url = reply.raise_for_status().headers["location"]
        if kind == "cancel":
            time.sleep(self._rng.uniform(0, 2))
            reply = self._send("POST", f"{url}/cancel")
        while reply.is_success and reply.json()["status"] in ("queued", "running"):
            if time.monotonic() - started > _STUCK_SECONDS:
                self.tally["STUCK"] += 1
                return None
            reply = self._send("GET", url, headers={"Prefer": "wait=10"})
        if not reply.is_success:
            self.tally["LOST"] += 1
            return None
        job = reply.json()
        self.seconds[kind].append(time.monotonic() - started)
        self.tally[job["error"]["code"] if job["error"] else job["status"]] += 1
        self.tally["ran again"] += job["attempts"] > 1
        self.tally["cached"] += job["cached"]
        return job

    def _embeddings(self, job):
        contents = []
        for view in job["views"] if job["result"] else ():
            url = job["result"]["arrays"][f"{view['name']}.embedding"]["url"]
            reply = self._send("GET", url)
            if not reply.is_success or len(np.load(io.BytesIO(reply.content))) != view["rows"]:
                self.tally["INCOMPLETE"] += 1
            contents.append(reply.content)
        return contents

    def _recheck_and_delete(self, job, content):
        url = f"/v1/jobs/{job['id']}"
        if self._send("GET", url).json() != job or self._embeddings(job) != content:
            self.tally["CHANGED"] += 1
        self._send("DELETE", url)

    def _send(self, method, path, **parts):
        for _ in range(_STUCK_SECONDS):
            try:
                reply = self._http.request(method, self._rng.choice(self._urls) + path, **parts)
                if reply.status_code not in (429, 503):
                    return reply
            except httpx.TransportError:
                pass
            self.tally["retried requests"] += 1
            time.sleep(1)
        raise TimeoutError(f"{method} {path} was never answered")


def _request(kind, number):
    """Requests of the kind `repeat` are drawn from five, so that clients share runs."""
    rng = np.random.default_rng([1, number % 5] if kind == "repeat" else [2, number])
    first = rng.exponential(size=(3000, 20) if kind == "long" else (40, 3))
    second = first @ np.linalg.qr(rng.normal(size=(first.shape[1],) * 2))[0]
    a, b = ({"data": values.round(4).tolist()} for values in (first, second))
    if kind == "alignment":
        return "/v1/alignments", {"source": a, "target": b}
    return "/v1/embeddings", {"views": [a | {"name": "a"}, b | {"name": "b"}]}
