import os
import time

from playwright.sync_api import expect

from tests.web.steps import card, choose, pick, run


def roles(page):
    return page.locator("#files summary > :is(strong, .role)")


def test_a_replaced_file_keeps_every_role_and_a_double_click_is_one_job(page, service, samples):
    (samples / "bad.csv").write_text("no,numbers\nat,all\n\0")
    choose(page, service, samples / "bad.csv", samples / "target.csv")
    page.set_input_files("#pairs-chooser", samples / "anchors.csv")
    page.get_by_label("Remove bad.csv").click()
    expect(roles(page)).to_have_text(["target.csv", "target", "anchors.csv", "known pairs"])
    expect(page.locator("#run")).to_be_disabled()
    page.set_input_files("#chooser", samples / "source.csv")
    expect(roles(page)).to_have_text(
        ["source.csv", "source", "target.csv", "target", "anchors.csv", "known pairs"]
    )
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("overlap").fill(".7")
    assert run(page)["overlap"] == 0.7
    first = page.url
    run(page)
    assert page.url == first
    expect(card(page, "Settings").locator(".given")).to_have_text(["overlap0.7"])


def test_a_pair_file_that_changed_on_disk_is_not_run_as_it_was(page, service, samples):
    pairs = samples / "anchors.csv"
    choose(page, service, samples / "source.csv", samples / "target.csv", pairs)
    expect(page.locator("#files summary").last).to_contain_text("known pairs5 pairs")
    pairs.write_text("s0,t0\ns90,t90\ns7,nobody\n")
    os.utime(pairs, (time.time() + 5,) * 2)
    page.locator("#run").click()
    expect(page.locator("#files .error")).to_contain_text("changed on disk")
    expect(page.locator("#outage")).to_be_hidden()
    pick(page, "Choose it again", pairs)
    run(page)
    expect(page.locator(".verdict")).to_contain_text("3 known pairs: 1 skipped")


def test_a_file_shows_its_own_settings_and_outlasts_an_example(page, service, samples):
    choose(page, service, samples / "source.npy")
    page.locator("#files summary").filter(has_text="200").click()
    shown = page.locator("#files label:visible span")
    expect(shown).to_have_text(["kind", "metric", "transpose"])
    page.get_by_text("More read settings").click()
    expect(page.get_by_label("row limit")).to_be_visible()
    expect(page.get_by_label("separator")).to_be_hidden()
    page.get_by_text("A shape in two poses").click()
    expect(page.locator(".job-heading")).to_contain_text("shell.csv")
    expect(roles(page)).to_have_text(["source.npy", "source"])


def test_an_outage_is_waited_out_and_then_forgotten(page, service, samples):
    choose(page, service)
    page.context.set_offline(True)
    page.set_input_files("#chooser", samples / "source.csv")
    expect(page.locator("#outage")).to_contain_text("The service does not answer.")
    page.context.set_offline(False)
    expect(page.locator("#files summary")).to_contain_text("ids, labels")
    expect(page.locator("#outage")).to_be_hidden()
