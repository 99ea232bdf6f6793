"""What a user does on the page."""

from playwright.sync_api import expect

from tests.harness import WAIT


def choose(page, service, *files):
    page.goto(service.url)
    expect(page.locator(".example").first).to_be_visible()
    page.set_input_files("#chooser", files)


def pick(page, button, file):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(file)


def run(page, button="Run"):
    """The request that the page sends, once its job is shown."""
    with page.expect_response(
        lambda reply: reply.url.endswith(("alignments", "embeddings"))
    ) as sent:
        page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator(".job-heading")).to_contain_text(sent.value.json()["id"])
    return sent.value.request.post_data_json


def open_job(page, service, route="alignments", **request):
    job = service.api.post(f"/v1/{route}", headers=WAIT, **request).raise_for_status().json()
    page.goto(f"{service.url}/#{job['id']}")
    return job


def save(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    return started.value.path()


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)
