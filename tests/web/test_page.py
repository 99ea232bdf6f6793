import numpy as np
import pytest
from playwright.sync_api import expect

from tests.client.samples import ROWS, SHAPE, write_csv, write_samples
from tests.web.steps import choose, run, save

MARKUP = "<img src=x onerror=alert(1)>"
# Counts a canvas's pixels in the first two views' colours, blue and orange.
COLOURED_PIXELS = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const counts = [0, 0];
    for (let at = 0; at < data.length; at += 4) {
        if (Math.abs(data[at] - data[at + 2]) > 60) counts[Number(data[at] > data[at + 2])]++;
    }
    return counts;
}"""


def assert_drawn(page):
    expect(page.locator("canvas")).to_have_count(2)
    expect(page.locator("svg.chart").first).to_be_visible()
    for canvas in page.locator("canvas").all():
        assert min(canvas.evaluate(COLOURED_PIXELS)) > 50


def downloaded_embedding(page):
    return np.load(save(page, "Download source.embedding.npy"))


@pytest.mark.parametrize(
    ("title", "verdict"),
    [
        ("Three views of one catalogue", "reliable"),
        ("Nothing in common", "unreliable"),
    ],
)
def test_an_example_runs_to_its_verdict(page, service, title, verdict):
    policy = page.goto(service.url).headers["content-security-policy"]
    assert "default-src 'none'" in policy
    page.get_by_text(title).click()
    assert page.locator(".verdict h2").text_content(timeout=60_000) == verdict
    assert_drawn(page)
    expect(page.locator("#recent [aria-current]")).to_contain_text(verdict)


def test_a_users_files_with_markup_in_them_stay_text(page, service, tmp_path):
    source = write_csv(tmp_path / f"{MARKUP}.csv", SHAPE, label=[MARKUP, "plain"] * (ROWS // 2))
    choose(page, service, source, write_samples(tmp_path) / "target.csv")
    expect(page.locator("#files li").first).to_contain_text("200 × 3")  # noqa: RUF001
    page.get_by_text("Options", exact=True).click()
    page.locator("#options").get_by_label("dimension").fill("2")
    run(page)
    assert_drawn(page)
    page.get_by_label("colour by label").check()
    for place in (".job-heading", "#recent", ".legend:has(span) >> nth=1", "tbody"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    assert page.locator("img").count() == 1
    assert downloaded_embedding(page).shape == (ROWS, 2)


def test_an_unreadable_file_says_why_and_can_be_settled(page, service, tmp_path):
    np.savez(tmp_path / "two.npz", first=SHAPE, second=SHAPE[:50])
    choose(page, service, tmp_path / "two.npz")
    page.locator("#files .error").filter(has_text="key").click()
    page.locator("#files").get_by_label("key").fill("second")
    page.keyboard.press("Tab")
    expect(page.locator("#files summary")).to_contain_text("50 × 3")  # noqa: RUF001


def test_a_waiting_job_is_canceled_and_deleted(page, start_service):
    page.goto(start_service("--workers", "0").url)
    page.get_by_text("A shape in two poses").click()
    expect(page.get_by_role("status")).to_have_text("Waiting for a worker")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("main")).to_contain_text("This job was canceled.")
    page.get_by_role("button", name="Change and run again").click()
    expect(page.locator("#form-error")).to_contain_text("keeps no options")
    expect(page.locator("#files strong")).to_have_text(["shell.csv", "shell-turned.csv"])
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#recent")).to_have_text("None yet.")


def test_a_service_with_a_key_asks_for_it(page, start_service):
    page.goto(start_service("--workers", "1", api_key="k" * 16).url)
    for key, hint in (("wrong", "COSPACE_API_KEY"), ("k" * 16, "refused")):
        expect(page.locator("#key-hint")).to_contain_text(hint)
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    page.get_by_text("A shape in two poses").click()
    expect(page.locator(".verdict h2")).to_have_text("reliable")
    assert_drawn(page)
    assert downloaded_embedding(page).shape == (400, 3)
