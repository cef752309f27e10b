"""The picture of a run's evaluations."""

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from addams_agents.training.run import Checkup, Run
from addams_env.support.files import atomic_write

_INK = "#5b2a86"


def draw_curve(run: Run, checkups: tuple[Checkup, ...]) -> None:
    config = run.config
    players = config.options["players"]
    steps = [checkup.steps for checkup in checkups]
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    lows, highs = [checkup.low for checkup in checkups], [checkup.high for checkup in checkups]
    axes.fill_between(steps, lows, highs, color=_INK, alpha=0.2, lw=0, label="95% interval")
    rates = [checkup.win_rate for checkup in checkups]
    axes.plot(steps, rates, "o-", color=_INK, ms=4, label="win rate")
    axes.axhline(1 / players, color="grey", ls="--", lw=1, label="an equal player")
    title = f"{config.game}, {players} players, against {config.evaluation_opponent}"
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with atomic_write(run.curve, replace=True) as scratch:
        figure.savefig(scratch)
