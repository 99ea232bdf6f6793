"""Runs each `python` and `sh` block of the docs. Blocks in other languages are only shown."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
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


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, service, workspace):
    text = re.sub(r"(127\.0\.0\.1|localhost):8000", service.url.split("//")[1], page.read_text())
    namespace = {}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "sh":
            run_shell(code)
        else:
            lines_above = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(lines_above + code, page, "exec"), namespace)


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
