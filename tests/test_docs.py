"""The commands and code that the manual shows are run, page by page."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "data_samples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<not_run><!-- not run: [^\n]+ -->\n+)?^```(?P<language>\w*)\n(?P<code>.*?)^```", re.M | re.S
)


def program_of(page):
    """One Python program, so that a page's names carry over from block to block."""
    parts = {
        "python": lambda code: code,
        "sh": lambda code: f"__import__('subprocess').run(['bash', '-euc', {code!r}], check=True)\n",
    }
    blocks = [b for b in BLOCK.finditer(page.read_text()) if b["language"] in parts and not b["not_run"]]
    return "".join(parts[block["language"]](block["code"]) for block in blocks)


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if program_of(page)], ids=name_of)
def test_a_page_runs(page, tmp_path, request):
    if re.search(r"spark(?![-_]log)", program_of(page)):
        request.getfixturevalue("spark_available")
    for folder in ("data_samples", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "page.py").write_text(
        f"if __name__ == '__main__':\n    exec(compile({program_of(page)!r}, 'page', 'exec'))"
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-4000:]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
