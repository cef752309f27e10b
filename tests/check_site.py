"""`make site` ends with these checks of the pages that it has built."""

import functools
import re
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

SITE = Path(__file__).parents[1] / "build" / "site"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.anchors.add(given.get("id"))
        if address := given.get("href") or given.get("src"):
            (self.links if tag == "a" else self.loads).add(urlsplit(address))


page_at = functools.cache(Page)


def pages():
    found = {path: page_at(path) for path in SITE.rglob("*.html") if "_static" not in path.parts}
    assert SITE / "index.html" in found
    return found


def test_every_link_leads_somewhere():
    for path, page in pages().items():
        for link in (each for each in page.links | page.loads if not each.netloc):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert target.is_file(), (path, link)
            assert not link.fragment or link.fragment in page_at(target).anchors, (path, link)


def test_nothing_is_loaded_from_another_host():
    assert not [load for page in pages().values() for load in page.loads if load.netloc]
    for path in [*SITE.rglob("*.css"), *SITE.rglob("*.js")]:
        loading = r"""(url\(|@import |fetch\(|\.src ?= ?)["'`]?(https?:)?//"""
        assert not re.search(loading, path.read_text(encoding="utf-8")), path
