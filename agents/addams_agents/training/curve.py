"""The picture of a run's evaluations."""

import numpy as np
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
    columns = [(c.score, c.score_low, c.score_high, c.win_rate) for c in checkups]
    scores, lows, highs, win_rates = np.array(columns, float).T  # a missing score leaves a gap
    axes.fill_between(steps, lows, highs, color=_INK, alpha=0.2, lw=0, label="95% interval")
    axes.plot(steps, scores, "o-", color=_INK, ms=4, label="score, with draws shared")
    axes.plot(steps, win_rates, ".:", color=_INK, lw=1, label="wins alone")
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
