"""`make exact`: measures the ladder of small games, and rewrites its table and plot in the docs."""

import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from pages import DOCS, rewrite, table

import addams_env
from addams_agents import exploit_exactly, solve
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train
from addams_env.support.files import atomic_write

LADDER = {
    "Five": ("card_game_hand", {"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3}),
    "Pick-up": ("card_game_pickup", {"deck": "2-2-2-1", "max_cycles": 8}),
    "Trio": ("card_game_hand", {"players": 3, "deck": "2-2-2-1", "hand_size": 2, "max_cycles": 3}),
    "Seven": ("card_game_hand", {"deck": "2-2-2-1", "hand_size": 2, "max_cycles": 4}),
}
SEARCH_SAMPLES = 32
BUDGETS = 1, 10, 100, 1000, 10_000
STEPS = 1_000_000
UPDATES_A_POINT = 3


def self_play(name, options):
    """(steps, NashConv) through one run of the default trainer."""
    snapshots = []
    config = load_config(
        game=name,
        options=options,
        steps=STEPS,
        evaluation={"against": "random", "times": 1, "games": 100},
    )
    with tempfile.TemporaryDirectory() as folder:
        train(config, Path(folder, "run"), on_update=lambda *point: snapshots.append(point))
    kept = snapshots[::-UPDATES_A_POINT][::-1]
    return [(steps, exploit_exactly(name, each, **options).nash_conv) for steps, each in kept]


def budget_table():
    rows = [["name", *(f"`@{nodes}`" for nodes in BUDGETS)]]
    for title, (name, options) in LADDER.items():
        results = (exploit_exactly(name, f"search-v2@{nodes}", **options) for nodes in BUDGETS)
        rows.append([title, *(f"{result.nash_conv:.3f}" for result in results)])
    return table(*rows)


def draw(curves):
    figure = Figure(figsize=(7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    for title, points in curves.items():
        axes.plot(*zip(*points, strict=True), "o-", ms=3, label=title)
    axes.set(title="Exact NashConv during self-play", xlabel="steps", ylim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with atomic_write(DOCS / "images" / "nash_conv.png", replace=True) as scratch:
        figure.savefig(scratch)


def main():
    sizes = [["name", "game", "options", "information sets", "histories", "value"]]
    gaps = [["name", "`random`", "`heuristic`", "`search-v1`", "self-play"]]
    curves = {}
    for title, (name, options) in LADDER.items():
        game = addams_env.game(name, **options)
        names = "random", "heuristic", "search-v1"
        results = [exploit_exactly(game, each, samples=SEARCH_SAMPLES) for each in names]
        curves[title] = self_play(name, options)
        flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
        counts = f"{results[0].information_sets:,}", f"{results[0].histories:,}"
        value = f"{solve(game).value:.4f}" if game.players == 2 else "none"
        sizes.append([title, f"`{name}`", f"`{flags}`", *counts, value])
        figures = *(result.nash_conv for result in results), curves[title][-1][1]
        gaps.append([title, *(f"{figure:.3f}" for figure in figures)])
        print(*sizes[-1], *gaps[-1][1:], flush=True)
    draw(curves)
    rewrite("exact.md", ladder=table(*sizes), nash_conv=table(*gaps), budgets=budget_table())


if __name__ == "__main__":
    main()
