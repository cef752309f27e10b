"""A survey as a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from addams_agents.stats.survey import Landing, Lengths, Survey, WinRate
from addams_agents.stats.wording import win_rate_tables
from addams_env.files import PathLike, atomic_write

_PLUM, _GOLD = "#5b4385", "#b9892a"
_MOST_BARS = 50


def save_plot(path: PathLike, found: Survey) -> None:
    tables = win_rate_tables(found)
    if found.landings:
        rows = [list(tables), ["length", "landings", "landings"]]
    else:
        rows = [[*tables, "length", *["battles"] * (found.battle_length is not None)]]
    figure = Figure(figsize=(12, 3.6 * len(rows)), layout="constrained")
    heading = f"{found.game}: {found.games:,} games of {found.policy}"
    figure.suptitle(heading, fontsize=10, parse_math=False)
    axes = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
    for name, rates in tables.items():
        _plot_rates(
            axes[name], name, rates, fair=(1 - found.truncated / found.games) / len(found.seats)
        )
    _plot_lengths(axes["length"], "Game length", found.length)
    if found.battle_length is not None:
        _plot_lengths(axes["battles"], "Battle length", found.battle_length)
    if found.landings:
        _plot_landings(axes["landings"], found.landings)
    for plot in axes.values():
        plot.spines[["top", "right"]].set_visible(False)
    with atomic_write(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)


def _plot_rates(plot: Axes, heading: str, rates: list[WinRate], fair: float) -> None:
    names = [rate.name for rate in rates]
    plot.hlines(names, [rate.low for rate in rates], [rate.high for rate in rates], _PLUM)
    plot.plot([rate.win_rate for rate in rates], names, "o", color=_PLUM)
    plot.axvline(fair, color=_GOLD, linestyle="--")
    plot.set(title=heading, xlabel="with 95% intervals; dashed: an equal share")
    plot.set_ylim(len(rates) - 0.5, -0.5)
    plot.xaxis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
    plot.xaxis.set_major_formatter(PercentFormatter(1, decimals=1))


def _plot_lengths(plot: Axes, heading: str, lengths: Lengths) -> None:
    values, times = np.array(list(lengths.counts.items())).T
    step = -(-lengths.longest // _MOST_BARS)
    edges = np.arange(0.5, lengths.longest + step + 0.5, step).tolist()
    plot.hist(values, edges, weights=times / times.sum(), color=_PLUM, rwidth=0.9)
    plot.axvline(lengths.median, color=_GOLD, linestyle="--")
    plot.set(title=heading, xlabel=f"{lengths.unit}; dashed: the median, {lengths.median:,}")
    plot.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    plot.yaxis.set_major_formatter(PercentFormatter(1))


def _plot_landings(plot: Axes, landings: list[Landing]) -> None:
    names = [f"{landing.space} {landing.square}" for landing in landings]
    plot.bar(names, [landing.share for landing in landings], color=_PLUM)
    plot.axhline(1 / len(landings), color=_GOLD, linestyle="--")
    plot.set(title="Share of landings, by square", xlim=(-0.7, len(landings) - 0.3))
    plot.tick_params("x", labelrotation=90, labelsize=7.5)
    plot.yaxis.set_major_formatter(PercentFormatter(1))
