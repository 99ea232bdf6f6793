import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.client.samples import write_samples

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser, request):
    """Fails on a script's error, on a breach of the page's policy, and on any other host."""
    faults, hosts = [], set()
    page = browser.new_page(**getattr(request, "param", {}))
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    yield page
    page.close()
    assert faults == []
    assert len(hosts) == 1


@pytest.fixture
def samples(tmp_path):
    return write_samples(tmp_path)
