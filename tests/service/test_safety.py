import subprocess

import httpx
import pytest

from cospace_worker.settings import Settings, SetupError
from cospace_worker.store import Store
from tests.harness import COSPACE, environment, refused

KEY = "a-key-that-must-not-be-logged"


def test_with_a_key_only_health_and_static_pages_are_open(start_service, alignment):
    service = start_service(workers=0, api_key=KEY)
    with httpx.Client(base_url=service.url) as stranger:
        document = stranger.get("/openapi.json").json()
        for path, operations in document["paths"].items():
            for method in operations if path not in ("/healthz", "/readyz") else ():
                refused(stranger.request(method, path), 401, "unauthorized")
        for header in (KEY, f"Bearer {KEY}x", "Bearer ", "Bearer é"):
            reply = stranger.get("/v1/jobs", headers={"Authorization": header.strip().encode()})
            refused(reply, 401, "unauthorized")
        assert all(stranger.get(path).is_success for path in ("/", "/docs", "/healthz"))
        refused(stranger.get("/readyz"), 503, "no_workers")
    reply = service.api.post("/v1/alignments", json=alignment, headers={"Host": "cospace.example"})
    assert reply.json()["id"] in service.log
    assert KEY not in service.log
    assert str(alignment["source"]["data"][0][0])[:8] not in service.log


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "example.com"}, "foreign_host"),
        ({"Host": "localhost.example.com"}, "foreign_host"),
        ({"Host": "[::1"}, "foreign_host"),
        ({"Origin": "https://example.com"}, "foreign_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "foreign_origin"),
        ({"Origin": "null"}, "foreign_origin"),
    ],
)
def test_without_a_key_a_foreign_page_is_refused(api, alignment, headers, code):
    refused(api.post("/v1/alignments", json=alignment, headers=headers), 403, code)


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8000"])
def test_without_a_key_its_own_page_is_served(api, host):
    assert api.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).is_success


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"host": "0.0.0.0", "api_key": ""}, "Set COSPACE_API_KEY"),
        ({"max_rows": "many"}, "COSPACE_MAX_ROWS"),
    ],
)
def test_a_bad_set_up_ends_in_one_plain_line(tmp_path, settings, message):
    env = environment(data_dir=tmp_path, port=0, **settings)
    ended = subprocess.run([*COSPACE, "serve"], env=env, capture_output=True, text=True)
    assert ended.returncode == 1
    assert message in ended.stderr
    assert ended.stderr.count("\n") == 1


def refusal_of(url):
    store = Store(Settings(redis_url=url))
    with store.redis, pytest.raises(SetupError) as caught:
        store.upkeep.wait_for_redis()
    return str(caught.value)


def test_a_redis_that_would_evict_or_misread_data_is_refused(bare_redis):
    bare_redis.client.set("cospace:format", 99)
    assert "format 99" in refusal_of(bare_redis.url)
    bare_redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    assert "noeviction" in refusal_of(bare_redis.url)
    bare_redis.client.config_set("requirepass", "right")
    assert "refused the password" in refusal_of(bare_redis.url.replace("//", "//:wrong@"))


def test_a_redis_on_another_host_must_have_a_password(bare_redis, monkeypatch):
    monkeypatch.setattr("cospace_worker.store.upkeep.is_loopback", lambda host: False)
    assert "needs a password" in refusal_of(bare_redis.url)


def test_a_password_given_apart_may_hold_any_character(bare_redis):
    bare_redis.client.config_set("requirepass", "a/b@c:#%41")
    store = Store(Settings(redis_url=bare_redis.url, redis_password="a/b@c:#%41"))
    with store.redis:
        assert store.redis.ping()


@pytest.mark.parametrize(
    "rules", ["~* +@all", "~cospace:* &* +@all", "~* &* +@all -info", "~* &* +@all -unlink"]
)
def test_a_redis_user_that_lacks_a_right_is_refused_with_the_rules_that_do(bare_redis, rules):
    def set_user(rules):
        bare_redis.client.execute_command(f"ACL SETUSER ann reset on >word resetchannels {rules}")

    url = bare_redis.url.replace("//", "//ann@")
    set_user(rules)
    refusal = refusal_of(url.replace("ann@", "ann:word@"))
    assert bare_redis.client.dbsize() == 0
    set_user(refusal.partition("ACL SETUSER NAME ")[2])
    store = Store(Settings(redis_url=url, redis_password="word"))
    with store.redis:
        store.upkeep.wait_for_redis()
        assert store.redis.get("cospace:format")


def test_the_port_that_kubernetes_injects_is_not_a_setting(monkeypatch):
    monkeypatch.setenv("COSPACE_PORT", "tcp://localhost:80")
    assert Settings().port == 8000
