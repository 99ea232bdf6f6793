"""`cospace serve` with its own Redis: stops, kills and restarts."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import redis

from tests.faults.rigging import RIG, RiggedJob
from tests.harness import COSPACE, Program, Service, environment, is_gone, wait_until


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("whole") / "data", env=RIG)
    yield service
    service.stop()


@pytest.mark.parametrize(
    ("by", "attempts"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGKILL, 2)]
)
def test_no_process_is_left_and_jobs_go_on_at_the_next_start(whole, by, attempts):
    # A file of this size is read in a child process, which must end too.
    whole.api.post("/v1/datasets", content=f"{by},2\n3,4\n" * 50_000).raise_for_status()
    job = RiggedJob(whole)
    job.process()
    waiting = RiggedJob(whole)
    family = whole.family()
    assert whole.stop(by) == (-by if by == signal.SIGKILL else 0)
    wait_until(lambda: all(map(is_gone, family)), seconds=10 if by == signal.SIGKILL else 0.5)
    whole.start()
    assert job.succeeds()["attempts"] == attempts
    waiting.succeeds()
    assert "Traceback" not in whole.log


def test_it_restarts_its_redis_and_its_pool(whole):
    job = RiggedJob(whole)
    pool = job.process().parent().parent()
    next(it for it in whole.family() if it.name().endswith("-server")).kill()
    pool.kill()
    job.process(start=2)
    job.succeeds()


def test_its_redis_needs_the_password_which_only_the_owner_can_read(whole):
    port = httpx.URL(whole.redis_url).port
    with (
        redis.Redis.from_url(f"redis://127.0.0.1:{port}") as stranger,
        pytest.raises(redis.AuthenticationError),
    ):
        stranger.ping()
    password = httpx.URL(whole.redis_url).password
    assert password not in whole.log + str([it.cmdline() for it in whole.family()])
    assert (whole.data_dir / "redis").stat().st_mode & 0o077 == 0


def test_a_second_service_is_refused_the_data_folder(whole):
    second = subprocess.run(
        [*COSPACE, "serve"],
        env=environment(port=0, data_dir=whole.data_dir),
        capture_output=True,
        text=True,
    )
    assert second.returncode == 1
    assert "in use by another cospace service" in second.stderr
    assert whole.api.get("/v1/jobs").is_success


def test_a_stop_ends_event_streams_and_a_later_pool_finds_the_redis(start_service):
    service = start_service(workers=0)
    job = RiggedJob(service)
    with (
        httpx.stream("GET", f"{service.url}{job.url}/events") as events,
        ThreadPoolExecutor() as on,
    ):
        rest = on.submit(events.read)
        assert service.stop() == 0
        assert rest.result().startswith(b"event: progress")
    service.start()
    pool = Program(
        [*COSPACE, "worker"], service.log_path, RIG, data_dir=service.data_dir, workers=1
    )
    try:
        job.succeeds()
    finally:
        pool.stop()


def test_it_stops_with_the_cause_if_its_pool_can_never_start(start_service, tmp_path):
    broken = "import sys\nif 'worker' in sys.orig_argv: sys.modules['rq'] = None\n"
    (tmp_path / "sitecustomize.py").write_text(broken)
    service = start_service(env={"PYTHONPATH": f"{tmp_path}:{RIG['PYTHONPATH']}"})
    assert service.process.wait(90) == 1
    assert "import of rq halted" in service.log
    assert service.log.endswith("The workers cannot start. The log above says why.\n")
