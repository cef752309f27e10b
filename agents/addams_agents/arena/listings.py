"""Results as plain data, and as rows of text for the terminal, a notebook and the report."""

import dataclasses
import html
from typing import Any, NamedTuple

from addams_agents.arena.tally import Estimate


class Listing(NamedTuple):
    title: str
    note: str
    header: list[str]  # which may be empty
    rows: list[list[str]]

    def as_text(self) -> str:
        table = [cells for cells in (self.header, *self.rows) if cells]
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


def as_data(value: Any) -> Any:
    """A result and all within it as plain data, as JSON holds it."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, Estimate):
        return value._asdict()
    if isinstance(value, dict):
        return {str(key): as_data(inner) for key, inner in value.items()}
    return list(map(as_data, value)) if isinstance(value, list) else value


class Listed:
    """A result that shows itself as a short table. As a dataclass, it needs `repr=False`."""

    to_dict = as_data

    def _listing(self) -> Listing:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._listing().as_text()

    def _repr_html_(self) -> str:
        return self._listing().as_html()
