"""A survey as a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from addams_agents.stats.survey import Lengths, SeatResult, Survey
from addams_env.support.files import PathLike, atomic_write

_PLUM, _GOLD = "#5b4385", "#b9892a"
_MOST_BARS = 50
_COLUMNS = 3


def save_plot(path: PathLike, found: Survey) -> None:
    results, lengths, shares = (found.titled(kind) for kind in (list, Lengths, dict))
    cells = [*results, *lengths, *shares]
    rows = [cells[at : at + _COLUMNS] for at in range(0, len(cells), _COLUMNS)]
    rows[-1] += rows[-1][-1:] * (len(rows[0]) - len(rows[-1]))  # the last plot fills its row
    figure = Figure(figsize=(12, 3.6 * len(rows)), layout="constrained")
    heading = f"{found.game}: {found.games:,} games of {found.weights or found.policy}"
    figure.suptitle(heading, fontsize=10, parse_math=False)
    axes = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
    for title in results:
        _plot_scores(axes[title], title, results[title], 1 / len(found.seats))
    for title in lengths:
        _plot_lengths(axes[title], title, lengths[title])
    for title in shares:
        _plot_shares(axes[title], title, shares[title])
    for plot in axes.values():
        plot.spines[["top", "right"]].set_visible(False)
    with atomic_write(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)


def _plot_scores(plot: Axes, heading: str, results: list[SeatResult], even: float) -> None:
    names = [r.name for r in results]
    plot.hlines(names, [r.score_low for r in results], [r.score_high for r in results], _PLUM)
    plot.plot([r.score for r in results], names, "o", color=_PLUM)
    plot.axvline(even, color=_GOLD, linestyle="--")
    plot.set(title=heading, xlabel="score (95% interval); dashed: even")
    plot.set_ylim(len(results) - 0.5, -0.5)
    plot.xaxis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
    plot.xaxis.set_major_formatter(PercentFormatter(1, decimals=1))


def _plot_lengths(plot: Axes, heading: str, lengths: Lengths) -> None:
    values, times = np.array(list(lengths.counts.items())).T
    step = max(-(-lengths.longest // _MOST_BARS), 1)
    shortest = min(values[0], 1)  # from a position, a game can end within its first cycle
    edges = np.arange(shortest - 0.5, lengths.longest + step + 0.5, step).tolist()
    plot.hist(values, edges, weights=times / times.sum(), color=_PLUM, rwidth=0.9)
    plot.axvline(lengths.median, color=_GOLD, linestyle="--")
    plot.set(title=heading, xlabel=f"{lengths.unit}; dashed: the median, {lengths.median:,}")
    plot.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    plot.yaxis.set_major_formatter(PercentFormatter(1))


def _plot_shares(plot: Axes, heading: str, shares: dict[str, float]) -> None:
    plot.bar(list(shares), list(shares.values()), color=_PLUM)
    plot.axhline(1 / len(shares), color=_GOLD, linestyle="--")
    plot.set(title=heading, xlim=(-0.7, len(shares) - 0.3))
    plot.tick_params("x", labelrotation=90, labelsize=7.5)
    plot.yaxis.set_major_formatter(PercentFormatter(1))
