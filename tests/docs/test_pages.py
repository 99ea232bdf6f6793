"""Runs each `python` and `sh` block of the docs. Blocks in other languages are only shown.

A `text` block right after one is its output. Its first line and its verdicts must be as printed,
but for their numbers. With `COSPACE_REFRESH_DOCS=1`, outputs and pictures are written anew.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```(python|sh)\n(.*?)^```$(?:\n\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL
)
# Variables pass from one block to the next, and an HTTP error fails the block.
SHELL = """
set -a -e -o pipefail
if [ -f .variables ]; then source .variables; fi
curl() {{ command curl --fail-with-body --noproxy '*' "$@"; }}
{block}
export -p > .variables
"""


def run_shell(block):
    run = subprocess.run(["bash", "-c", SHELL.format(block=block)], capture_output=True)
    assert run.returncode == 0, f"{block}\n{run.stdout[-2000:]!r}\n{run.stderr.decode()}"
    return run.stdout.decode(errors="replace")


def gist(output):
    words = re.sub(r"[-\d.,]+", " ", output.partition("\n")[0]).split()
    return words, re.findall(r"^(?:Verdict: )?(reliable|ambiguous|unreliable)\b", output, re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, service, workspace, capsys):
    text, namespace = page.read_text(), {}
    refreshing = os.environ.get("COSPACE_REFRESH_DOCS")

    def run(block):
        language, code, shown = block.groups()
        code = re.sub(r"(127\.0\.0\.1|localhost):8000", service.url.split("//")[1], code)
        if language == "sh":
            printed = run_shell(code)
        else:
            lines_above = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_above + code, page, "exec"), namespace)
            printed = capsys.readouterr().out
        if shown is None:
            return block[0]
        assert refreshing or gist(printed) == gist(shown), printed
        return f"{text[block.start() : block.start(3)]}{printed.rstrip()}\n```"

    refreshed = BLOCK.sub(run, text)
    if refreshing:
        page.write_text(refreshed)
        for picture in workspace.glob("tutorial-*.png"):
            shutil.copy(picture, ROOT / "docs" / "images")


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
