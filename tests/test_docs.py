"""The Python code blocks of each page run, top to bottom, in an empty folder."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def script_of(markdown):
    """The page with all but its Python blanked out, so that tracebacks give the page's lines."""
    script = ""
    for token in MarkdownIt().parse(markdown):
        if token.type == "fence" and token.info.split()[:1] in (["python"], ["py"]):
            script += "\n" * (token.map[0] + 1 - script.count("\n")) + token.content
    return script


def run(markdown, folder, name):
    script = folder / f"page_{name}.py"
    script.write_text(script_of(markdown), encoding="utf-8")
    settings = {"MINARI_DATASETS_PATH": str(folder / "minari"), "SDL_VIDEODRIVER": "dummy"}
    return subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if script_of(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_a_pages_code_runs(page, tmp_path):
    result = run(page.read_text(encoding="utf-8"), tmp_path, page.stem)
    assert result.returncode == 0, result.stderr


def test_the_reference_is_up_to_date():
    """`make docs` rewrites it."""
    written = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == written


def test_blocks_share_their_names_and_a_fault_is_reported_at_its_line(tmp_path):
    page = "#\n```python\nx = 0\n```\n```sh\na b\n```\n- item\n  ```python\n  1 / x\n  ```"
    result = run(page, tmp_path, "broken")
    assert result.returncode != 0
    assert "line 10" in result.stderr
    assert "ZeroDivisionError" in result.stderr
