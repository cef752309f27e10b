"""Putting measured tables into the docs."""

import re
from pathlib import Path

from matplotlib.ticker import EngFormatter

from addams_env.support.files import write_file

DOCS = Path(__file__).parents[1] / "docs"


def row(cells):
    return f"| {' | '.join(map(str, cells))} |\n"


def table(header, *rows):
    return "".join(map(row, (header, ["---"] * len(header), *rows)))


def duration(seconds):
    return EngFormatter(unit="s", sep="\N{NO-BREAK SPACE}")(float(f"{seconds:.2g}"))


def rewrite(page, **parts):
    """Replace what stands between each `<!-- name -->` and the next `<!-- end -->`."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, part in parts.items():
        before, rest = re.split(f"(?<=<!-- {name} -->\n)", text)
        text = before + part + rest[rest.index("<!-- end -->") :]
    write_file(DOCS / page, text, replace=True)


def rewrite_rows(page, *rows):
    """Replace some rows of a table, each found by its first cell."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for cells in rows:
        before, after = re.split(rf"(?m)^\| {re.escape(cells[0])} \|.*\n", text)
        text = before + row(cells) + after
    write_file(DOCS / page, text, replace=True)
