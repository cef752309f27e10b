"""Each page's code runs, top to bottom, in an empty folder. Its links lead somewhere.

A block whose first line is a comment such as `# mine.py` is saved as that file.
"""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SLOW_PAGES = {"benchmark", "jax", "sb3", "performance"}
NOT_CODE = {"text", "json", "{toctree}"}
FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|toml))\n")
# Each of these commands goes through docs_shell.py, which cuts long jobs down.
SHELL = "".join(
    f'{name}() {{ "{sys.executable}" "{ROOT}/tests/docs_shell.py" {name} "$@"; }}\n'
    for name in ("addams", "make", "pip", "python", "source")
)


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(markdown, *languages):
    fences = (token for token in MarkdownIt().parse(markdown) if token.type == "fence")
    return [block for block in fences if not languages or block.info in languages]


def pages_with(language):
    return [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.stem in SLOW_PAGES))
        for page in PAGES
        if blocks(read(page), language)
    ]


def script_of(markdown, language):
    """The page with all but that language blanked out, so that errors give the page's lines."""
    script = ""
    for block in blocks(markdown, language):
        script += "\n" * (block.map[0] + 1 - script.count("\n")) + block.content
    return script


def run(markdown, language, folder):
    for block in blocks(markdown):
        if named := FILE_NAME.match(block.content):
            (folder / named[1]).write_text(block.content, encoding="utf-8")
    for shipped in "configs", "examples":
        (folder / shipped).symlink_to(ROOT / shipped)
    script, settings = folder / "the_page.py", {"MINARI_DATASETS_PATH": str(folder / "minari")}
    script.write_text(script_of(markdown, language), encoding="utf-8")
    in_bash = ["bash", "-exc", f"{SHELL}. {script}"]
    return subprocess.run(
        [sys.executable, script] if language == "python" else in_bash,
        cwd=folder,
        env=os.environ | settings | {"SDL_VIDEODRIVER": "dummy"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("page", pages_with("python"))
def test_a_pages_python_runs(page, tmp_path):
    result = run(read(page), "python", tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("sh"))
def test_a_pages_commands_run(page, tmp_path):
    result = run(read(page), "sh", tmp_path)
    assert result.returncode == 0, result.stderr


def test_no_block_escapes_the_tests():
    for page in PAGES:
        assert {b.info for b in blocks(read(page))} <= {"python", "sh", "toml", *NOT_CODE}, page
        for block in blocks(read(page), "toml"):
            assert tomllib.loads(block.content) and FILE_NAME.match(block.content), page


def test_blocks_share_their_names_and_a_fault_is_reported_at_its_line(tmp_path):
    page = "#\n```python\nx = 0\n```\n```sh\na b\n```\n- item\n  ```python\n  1 / x\n  ```"
    result = run(page, "python", tmp_path)
    assert result.returncode != 0
    assert "line 10" in result.stderr
    assert "ZeroDivisionError" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["addams stats --no-such", "make no-such", "pip install '.[no]'", "python no.py"]
)
def test_a_wrong_command_fails_its_page(command, tmp_path):
    assert run(f"```sh\n{command}\nmake test\n```", "sh", tmp_path).returncode != 0


def anchors(page):
    tokens = MarkdownIt().parse(read(page))
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_no_link_is_broken():
    known, broken = {page: anchors(page) for page in PAGES}, []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https://)([^)\s]+)\)", read(page)):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in known[target]):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\(([^)]+\.md)\)", read(PAGES[0]).split("## Manual")[1])
    assert sorted(ROOT / path for path in listed) == sorted(PAGES[1:])
