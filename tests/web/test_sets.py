import re

import numpy as np
from playwright.sync_api import expect

from tests.client.samples import ORDER, ROWS, SHAPE, names, write_csv
from tests.web.steps import card, choose, open_job, run


def test_each_of_three_sets_has_its_verdict_and_pairs_tie_any_two(page, service, samples):
    noise = write_csv(samples / "noise.csv", np.random.default_rng(0).random((ROWS, 3)))
    choose(page, service, samples / "source.csv", noise, samples / "target.csv")
    page.set_input_files("#pairs-chooser", samples / "anchors.csv")
    page.get_by_label("second column").select_option("target")
    (tie,) = run(page)["anchors"]
    assert (tie["source"], tie["target"]) == ("source", "target")
    verdicts = card(page, "Sets").locator(".state")
    expect(verdicts).to_have_text(["reliable", re.compile("unreliable|ambiguous"), "reliable"])
    page.get_by_label("Whose matches").select_option("target")
    expect(card(page, "Matches").locator("td").nth(1)).to_contain_text(f"s{ORDER[0]}")
    expect(page.locator("canvas")).to_have_count(2)


def test_one_file_is_split_by_its_group_column(page, service, tmp_path):
    values, batch = np.vstack([SHAPE, SHAPE + 1]), ["one"] * ROWS + ["two"] * ROWS
    choose(page, service, write_csv(tmp_path / "cells.csv", values, batch=batch))
    page.locator("#files summary").click()
    page.get_by_label("group column").fill("batch")
    page.keyboard.press("Tab")
    assert run(page)["shared_features"] is True
    expect(card(page, "Sets").locator("td:first-child")).to_have_text(["one", "two"])
    page.get_by_role("button", name="Change and run again").click()
    expect(page.locator("#files > li")).to_have_count(2)
    assert [view["name"] for view in run(page)["views"]] == ["one", "two"]


def test_edge_lists_are_taken_as_graphs(page, service, tmp_path):
    for name, text in service.api.get("/web/examples/networks").json().items():
        (tmp_path / name).write_text(text)
    choose(page, service, tmp_path / "friends.csv", tmp_path / "contacts.csv")
    assert run(page)["target"]["kind"] == "graph"
    page.get_by_label("Search the matches").fill("f123")
    expect(card(page, "Matches").locator("td").nth(1)).to_have_text("c123")
    expect(card(page, "After").locator("canvas")).to_be_visible()


def test_a_change_of_model_is_forecast(page, service):
    rng = np.random.default_rng(0)
    old = rng.normal(size=(300, 128)) * 0.98 ** np.arange(128)
    new = old @ rng.normal(size=(128, 144)) + rng.normal(size=(300, 144))
    sides = {
        name: {
            "data": (it / np.linalg.norm(it, axis=1, keepdims=True)).tolist(),
            "ids": names("", range(300)),
        }
        for name, it in (("source", old), ("target", new))
    }
    report = open_job(page, service, json=sides | {"anchor_ids": True})["result"]["migration"]
    ways = card(page, "Changing model").locator("tbody tr")
    expect(ways.first).to_contain_text(f"{report['mapped_index']['recall']:.1%} ±")
    expect(ways.filter(has_text="recommended")).to_have_count(1)
