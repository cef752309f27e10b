"""One HTML page that needs no other file, and runs no script."""

import base64
import io
import json
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from addams_agents.arena import tables, wording
from addams_agents.arena.standings import Standings

_INK, _FAINT = "#4b2e83", "#9a94a6"
_STYLE = {
    "text.parse_math": False,  # names stay text
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "addams",
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_WIDTH, _ROW_HEIGHT, _MARGIN_HEIGHT = 5.4, 0.32, 1.6  # inches
_LONGEST_LABEL = 24
_LENGTH_BINS = 60


def render(standings: Standings) -> str:
    height = _MARGIN_HEIGHT + _ROW_HEIGHT * len(standings.policies)
    shown = (
        *(Standings.ratings_table, tables.win_matrix, tables.mixed, tables.answers),
        *(tables.boards, tables.differences, tables.matches, tables.policies),
    )
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        game=standings.settings["game"],
        players=standings.settings["options"]["players"],
        summary=wording.settings_line(standings.settings),
        games=f"{sum(standings.lengths.values()):,}",
        truncated=f"{standings.truncated:,}",
        reused=wording.reused_line(standings.reused),
        listings=[listing for make in shown if (listing := make(standings)).rows],
        plots={title: draw(plot, standings, height) for title, plot in PLOTS.items()},
        settings=json.dumps(standings.settings, ensure_ascii=False),
    )


def draw(plot: Callable[[Axes, Any], None], subject: Any, height: float) -> str:
    """The plot as a data URL."""
    svg = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
        figure = Figure((_WIDTH, height), layout="constrained")
        plot(figure.subplots(), subject)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _labels(names: Iterable[str]) -> list[str]:
    return [n if len(n) <= _LONGEST_LABEL else f"…{n[1 - _LONGEST_LABEL :]}" for n in names]


def _plot_ratings(axes: Axes, standings: Standings) -> None:
    methods = list(standings.ratings)
    values, lows, highs = np.array(list(standings.ratings.values())).T
    for name, policy in standings.policies.items():
        if name != policy["method"]:
            seed = standings.policy_ratings[name].value
            axes.plot(seed, methods.index(policy["method"]), "|", color=_FAINT, markersize=14)
    rows = range(len(methods))
    axes.errorbar(values, rows, xerr=(values - lows, highs - values), fmt="o", color=_INK)
    axes.set_yticks(rows, _labels(methods))
    axes.set(xlabel="Elo points", ylim=(len(methods) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)


def _plot_win_matrix(axes: Axes, standings: Standings) -> None:
    matrix = standings.win_matrix
    scores = [[np.nan if a == b else matrix[a][b].value for b in matrix] for a in matrix]
    _heat_map(axes, standings, np.array(scores), _labels(matrix))
    axes.set_xticks(range(len(matrix)), _labels(matrix), rotation=25, ha="right")


def _plot_seats(axes: Axes, standings: Standings) -> None:
    scores = [
        np.mean([r.by_seat for r in row.values()], axis=0) for row in standings.matches.values()
    ]
    _heat_map(axes, standings, np.array(scores), _labels(standings.matches))
    axes.set_xticks(range(len(scores[0])), [f"seat {seat}" for seat in range(len(scores[0]))])


def _heat_map(axes: Axes, standings: Standings, scores: np.ndarray, rows: list[str]) -> None:
    """Orange is below an even share, and purple above."""
    leads = scores - 1 / standings.settings["options"]["players"]
    reach = 2 * max(np.nanmax(np.abs(leads)), 0.01)  # the pale half of the scale keeps text legible
    axes.pcolormesh(*map(np.arange, leads.shape[::-1]), leads, cmap="PuOr", vmin=-reach, vmax=reach)
    for (row, column), score in np.ndenumerate(scores):
        if not np.isnan(score):
            axes.text(column, row, f"{score:.1%}", ha="center", va="center", fontsize=9)
    axes.set_yticks(range(len(rows)), rows)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)


def _plot_lengths(axes: Axes, standings: Standings) -> None:
    lengths, games = np.array(list(standings.lengths.items())).T
    width = lengths.max() // _LENGTH_BINS + 1
    edges = np.arange(0.5, lengths.max() + width, width).tolist()
    axes.hist(lengths, edges, weights=games / games.sum(), color=_INK)
    axes.set(xlabel="decisions in a game, all seats' together", ylabel="games")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


PLOTS = {
    "Ratings, with 95% intervals": _plot_ratings,
    "Score of the row against copies of the column": _plot_win_matrix,
    "Score in each seat, over all of a policy's matches": _plot_seats,
    "Game lengths": _plot_lengths,
}
