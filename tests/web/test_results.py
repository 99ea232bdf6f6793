import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.client.samples import LABELS, MOVED, ORDER, ROWS, SHAPE, VIEWS, names, write_csv
from tests.web.steps import card, choose, open_job, run, save

PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
MIRRORED = {
    "source": {"data": SHAPE.tolist(), "ids": names("s"), "labels": [i % 14 for i in range(ROWS)]},
    "target": {"data": (2 * SHAPE * [1, 1, -1])[ORDER].tolist(), "ids": names("t", ORDER)},
}
# A place on a canvas where a point is drawn.
A_POINT = """canvas => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const at = data.findIndex((alpha, at) => at % 4 === 3 && alpha > 200) >> 2;
    const scale = canvas.clientWidth / canvas.width;
    return { x: scale * (at % canvas.width), y: scale * Math.floor(at / canvas.width) };
}"""


def saved_rows(page, button):
    return list(csv.DictReader(save(page, button).read_text().splitlines()))


def test_matches_are_shown_searched_and_saved(page, service):
    open_job(page, service, json=MIRRORED)
    expect(page.locator(".verdict")).to_contain_text("mirror image")
    expect(page.locator(".verdict")).to_contain_text("2 × source")  # noqa: RUF001
    matches = card(page, "Matches")
    expect(matches).to_contain_text("1 to 10 of 200")
    matches.get_by_role("button", name="Next").click()
    expect(matches.locator("td").nth(1)).to_have_text("t10")
    page.get_by_label("Search the matches").fill("T137")
    expect(matches.locator("tbody tr")).to_have_text([re.compile(r"^s137.*t137\d+%")])
    assert [row["target"] for row in saved_rows(page, "Save as CSV")] == names("t")
    assert saved_rows(page, "Download source.embedding.csv")[13]["label"] == "13"

    page.get_by_label("colour by label").check()
    sides, labels = (page.locator(".legend:has(span)").nth(at).locator("path") for at in (0, 1))
    assert len({path.get_attribute("d") for path in sides.all()}) == 2
    assert len({path.get_attribute("fill") for path in labels.all()}) == 14


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_phone_lands_on_the_verdict_and_a_tap_names_a_point(page, service):
    open_job(page, service, json=MIRRORED)
    canvas = card(page, "After").locator("canvas")
    expect(canvas).to_be_visible()
    expect(page.locator(".verdict h2")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    canvas.tap(position=canvas.evaluate(A_POINT))
    expect(page.locator(".tip:visible")).to_have_text(re.compile(r"[st](\d+).*\smatches [st]\1,"))


def test_an_ambiguous_job_is_settled_by_a_pair_and_run_again(page, service):
    half = np.random.default_rng(1).normal(size=(30, 2)) * [3, 1] + [4, 0]
    points = np.vstack([half, -half])
    sides = {
        "source": {"data": points.tolist(), "ids": names("s", range(60))},
        "target": {"data": (points @ [[0, 1], [-1, 0]]).tolist(), "ids": names("t", range(60))},
    }
    open_job(page, service, json=sides | {"map": "rigid"})
    pairing = card(page, "Give a known pair")
    row = pairing.locator("strong").first.inner_text()[1:]
    page.get_by_label("row of source").fill("s1")
    page.get_by_label("row of target").fill("t1x")
    page.get_by_text("Run again with this pair").click()
    expect(pairing.get_by_role("alert")).to_contain_text("target has no row")
    pairing.get_by_role("button", name=re.compile(rf"^t{row}\b")).first.click()
    sent = run(page, "Run again with this pair")
    assert (sent["anchors"], sent["map"]) == ([[f"s{row}", f"t{row}"]], "rigid")
    expect(page.locator(".verdict h2")).to_have_text("reliable")
    assert [row["target"] for row in saved_rows(page, "Save as CSV")] == sides["target"]["ids"]
    expect(page.locator("#recent [aria-current]")).to_contain_text("map rigid, 1 known pair")

    page.get_by_role("button", name="Change and run again").click()
    expect(page.get_by_role("combobox", name="map")).to_have_value("rigid")
    page.get_by_label("seed").fill("3")
    assert run(page) == sent | {"seed": 3}


def test_the_bad_view_of_three_is_named_by_its_file(page, service, tmp_path):
    noise = np.random.default_rng(0).normal(size=(ROWS, 4))
    tables = {"形状": SHAPE, "噪声": noise, "Größe": VIEWS["b"]}
    files = [
        write_csv(tmp_path / f"{name}.csv", values, id=names("item"), label=LABELS)
        for name, values in tables.items()
    ]
    choose(page, service, *files)
    page.get_by_text("Embed", exact=True).click()
    run(page)
    expect(page.locator(".verdict .fact")).to_have_text([re.compile("^噪声 shows no relation")])
    expect(card(page, "Views").locator("td:first-child")).to_have_text(list(tables))
    assert [row["label"] for row in saved_rows(page, "Download consensus.csv")] == LABELS


def test_old_jobs_can_be_reached_and_a_deleted_one_says_so(page, service):
    request = {"source": {"data": SHAPE.tolist()}, "target": {"data": MOVED.tolist()}}
    oldest = open_job(page, service, json=request)["id"]
    for _ in range(12):
        service.api.post("/v1/alignments", json=request).raise_for_status()
    page.reload()
    page.get_by_text("Show older jobs").click()
    expect(page.locator("#recent [aria-current]")).to_have_attribute("href", f"#{oldest}")
    service.api.delete(f"/v1/jobs/{oldest}").raise_for_status()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("main")).to_have_text("This job has been deleted, or has expired.")
