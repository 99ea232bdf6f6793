"""`cospace serve`: starts Redis, the pool and the API, keeps them up, and ends them in order."""

import json
import os
import socket
import sys
import threading
import time
from contextlib import ExitStack, suppress

import psutil

from cospace_worker.own_redis import own_redis
from cospace_worker.processes import Child, stop_on_signals
from cospace_worker.settings import Settings, SetupError, is_loopback


def run_service(settings: Settings) -> None:
    stop = stop_on_signals()
    # Python processes that start from here must not import from the working directory.
    os.environ["PYTHONSAFEPATH"] = "1"
    with ExitStack() as stack:
        stack.callback(_end_stragglers, stop)
        listener = stack.enter_context(_listen(settings))
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        children, redis = [], None
        if settings.redis_url is None:
            redis = stack.enter_context(own_redis(settings.data_dir, settings.persist))
            settings = settings.with_redis(redis.url)
            if settings.blob_url is None:
                settings = settings.model_copy(update={"blob_url": str(redis.arrays)})
            children.append(redis.process)
        pools = [_start_pool(settings)] if settings.workers else []
        for pool in pools:
            stack.callback(pool.stop, patience=4)

        # Imported late, so that Redis and the pool start meanwhile.
        from cospace_app.http_server import HttpServer

        if redis is not None:
            redis.wait_until_ready(stop)
        _check_redis(settings, stop)
        if stop.is_set():
            return
        server = HttpServer(settings, listener, stop)
        server.start()
        stack.callback(server.stop)
        _announce(settings, listener.getsockname()[1])
        while server.alive and not stop.is_set():
            for child in children + pools:
                child.revive()
            if any(pool.cannot_start for pool in pools):
                raise SetupError("The workers cannot start. The log above says why.")
            time.sleep(0.05)
        # The pool winds down while the API answers its last requests.
        for pool in pools:
            pool.ask_to_stop()
    if not stop.is_set():
        raise SetupError("The API stopped. The log above says why.")


def _listen(settings: Settings) -> socket.socket:
    if settings.api_key is None and not is_loopback(settings.host):
        raise SetupError(
            f"Listening on {settings.host!r} would open your data to the network. "
            "Set COSPACE_API_KEY first, for example to the output of `openssl rand -hex 24`."
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. "
            "Choose another with --port or COSPACE_PORT."
        ) from None


def _start_pool(settings: Settings) -> Child:
    url = settings.redis_url.get_secret_value() if settings.redis_url else ""
    command = [sys.executable, "-m", "cospace_app", "worker", "--workers", str(settings.workers)]
    # In the environment, since any user of the machine can read a command line.
    env = {"REDIS_URL": url, "BLOB_URL": settings.blob_url or "", "DATA_DIR": settings.data_dir}
    return Child("pool", command, env=os.environ | {f"COSPACE_{n}": str(env[n]) for n in env})


def _check_redis(settings: Settings, stop: threading.Event) -> None:
    from cospace_worker.store import Store

    store = Store(settings)
    store.upkeep.wait_for_redis(stop)
    if not stop.is_set():
        store.shelf.attach(may_move=True)
    store.redis.close()


def _announce(settings: Settings, port: int) -> None:
    from cospace_app.submission.requests import ALIGNMENT_EXAMPLE

    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key = ' -H "Authorization: Bearer $COSPACE_API_KEY"' if settings.api_key else ""
    body = json.dumps(ALIGNMENT_EXAMPLE, separators=(",", ":"))
    print(
        f"cospace is listening on {url}\n\nOpen that address in a browser, or try:\n\n"
        f"curl {url}/v1/alignments{key} -H 'Prefer: wait=60' "
        f"-H 'Content-Type: application/json' -d '{body}'\n",
        flush=True,
    )


def _end_stragglers(stop: threading.Event) -> None:
    """Readers may still be at work, in child processes or on threads that cannot be stopped."""
    stragglers = psutil.Process().children(recursive=True)
    for process in stragglers:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    last_resort = threading.Timer(1, os._exit, [0 if stop.is_set() else 1])
    last_resort.daemon = True
    last_resort.start()
