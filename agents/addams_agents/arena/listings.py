"""Results as rows of text, for the terminal, a notebook, the report and the leaderboard."""

from __future__ import annotations

import html
from typing import NamedTuple


class Listing(NamedTuple):
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    def shortened(self, rows: int) -> Listing:
        note = f" These are the first {rows} of {len(self.rows):,}." * (len(self.rows) > rows)
        return self._replace(note=self.note + note, rows=self.rows[:rows])

    def as_text(self) -> str:
        table = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
        return "\n".join([f"{self.title}. {self.note}", *lines])

    def as_html(self) -> str:
        """Notebooks read text between dollar signs as maths, unless it has these classes."""

        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{html.escape(self.title)}.</b> {html.escape(self.note)}</p>"
            f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table></div>"
        )


class Listed:
    """A result that shows itself as a short table. As a dataclass, it needs `repr=False`."""

    def _listing(self) -> Listing:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._listing().as_text()

    def _repr_html_(self) -> str:
        return self._listing().as_html()
