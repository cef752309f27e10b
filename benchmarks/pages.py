"""Putting measured tables into the docs."""

import re
from pathlib import Path

from matplotlib.ticker import EngFormatter

from addams_env.support.files import write_file

DOCS = Path(__file__).parents[1] / "docs"


def table(header, *rows):
    lines = header, ["---"] * len(header), *rows
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def duration(seconds):
    return EngFormatter(unit="s", sep="\N{NO-BREAK SPACE}")(float(f"{seconds:.2g}"))


def rewrite(page, **parts):
    """Replace what stands between each `<!-- name -->` and the next `<!-- end -->`."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, part in parts.items():
        before, rest = re.split(f"(?<=<!-- {name} -->\n)", text)
        text = before + part + rest[rest.index("<!-- end -->") :]
    write_file(DOCS / page, text, replace=True)
