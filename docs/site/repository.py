"""A Sphinx extension that lets the same Markdown read well in the repository and on the site.

The README is the home page, and its table of pages is the navigation. A link to any other file or
folder of the repository leads to a page that shows it.
"""

import html
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from sphinx.application import Sphinx

ROOT = Path(__file__).resolve().parents[2]
LINK = re.compile(r"\]\((?!\w+:|#)([^)#\s]+)\)")
SHOWN_BY_SPHINX = {".md", ".png", ".gif"}
LANGUAGES = {".py": "python", ".toml": "toml", ".cff": "yaml"}

linked: set[Path] = set()


def navigation(readme: str) -> str:
    trees = ""
    for topic, cell in re.findall(r"(?m)^\| (.+?) \| (.*\]\(.*) \|$", readme.split("## Manual")[1]):
        pages = "\n".join(LINK.findall(cell))
        trees += f"\n```{{toctree}}\n:hidden:\n:caption: {topic}\n{pages}\n```\n"
    return trees


def page_of(path: Path) -> str:
    return f"files/{path.relative_to(ROOT).as_posix()}"


def adapt(app: Sphinx, name: str, source: list[str]) -> None:
    folder = (ROOT / name).parent

    def redirect(link: re.Match[str]) -> str:
        target = (folder / link[1]).resolve()
        if target.suffix in SHOWN_BY_SPHINX or not target.exists():  # Sphinx reports the latter
            return link[0]
        linked.add(target)
        return f"]({os.path.relpath(ROOT / page_of(target), folder)}.html){{.external}}"

    source[0] = LINK.sub(redirect, source[0])
    if name == app.config.root_doc:
        source[0] += navigation(source[0])


def file_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    waiting = sorted(linked)
    while waiting:
        path = waiting.pop()
        if path.is_dir():
            inside = sorted(each for each in path.iterdir() if each.name != "__pycache__")
            waiting += inside
            items = (f'<li><a href="{path.name}/{f.name}.html">{f.name}</a></li>' for f in inside)
            body = f"<ul>{''.join(items)}</ul>"
        else:
            text, language = path.read_text(encoding="utf-8"), LANGUAGES.get(path.suffix, "text")
            body = app.builder.highlighter.highlight_block(text, language)
        title = html.escape(path.relative_to(ROOT).as_posix())
        yield page_of(path), {"title": title, "body": f"<h1>{title}</h1>{body}"}, "page.html"


def add_home_page(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(app.outdir / f"{app.config.root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", adapt)
    app.connect("html-collect-pages", file_pages)
    app.connect("build-finished", add_home_page)
