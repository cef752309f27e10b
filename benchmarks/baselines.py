"""`make baselines`: trains each recipe in configs/baselines, and rewrites docs/baselines.md.

A rerun goes on from the runs in `--out`, and the page shows all that are finished there.
"""

import itertools
import re
from collections import defaultdict
from pathlib import Path

import click
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from addams_agents import evaluate
from addams_agents.training.config import load_config
from addams_agents.training.run import Run
from addams_agents.training.trainer import resume, train
from addams_env.files import atomic_write, write_file

ROOT = Path(__file__).parents[1]
RECIPES = {path.stem: path for path in sorted((ROOT / "configs" / "baselines").glob("*.toml"))}
TABLES = {  # the game, its players, and how many fresh games rate a run
    "hand-2": ("card_game_hand", 2, 4_000),
    "reunion-2": ("family_reunion", 2, 40_000),
    "reunion-4": ("family_reunion", 4, 40_000),
}
FRESH_DEALS = 99


def finished_runs(out):
    """By table and recipe: each run with its counters."""
    found = defaultdict(lambda: defaultdict(list))
    for path in sorted(out.glob("*/*/seed-*/run.json")):
        run = Run.open(path.parent)
        if run.share_done(counters := run.load_checkpoint()[0]) == 1:
            found[path.parts[-4]][path.parts[-3]].append((run, counters))
    return found


def rating(run, games):
    """Of the last weights, since choosing the best would flatter them."""
    note = run.folder / "rating.txt"
    if not note.exists():
        game = run.config.build_game()
        result = evaluate(
            game, run.latest, "heuristic-v1", games=games, seed=FRESH_DEALS, chunk_games=4096
        )
        write_file(note, f"{100 * result.win_rate:.1f} ± {50 * (result.high - result.low):.1f}")
    return note.read_text(encoding="utf-8")


def table_of(found):
    rows = [["table", "recipe", "million steps", "wins, for each seed (%)"], ["---"] * 4]
    for table, recipes in found.items():
        for recipe, runs in recipes.items():
            steps = dict.fromkeys(f"{counters.steps / 1e6:.1f}" for _, counters in runs)
            rates = (rating(run, TABLES[table][2]) for run, _ in runs)
            rows.append([table, f"`{recipe}`", ", ".join(steps), ", ".join(rates)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def draw(found):
    figure = Figure(figsize=(4 * len(found), 4), dpi=110, layout="constrained")
    lines = {}
    for axes, table in zip(figure.subplots(1, len(found), squeeze=False)[0], found, strict=True):
        for recipe, runs in found[table].items():
            for _, counters in runs:
                points = zip(*((c.steps, c.win_rate) for c in counters.scores), strict=True)
                colour = f"C{list(RECIPES).index(recipe)}"
                (lines[recipe],) = axes.plot(*points, "o-", ms=3, color=colour)
        axes.axhline(1 / TABLES[table][1], color="grey", ls="--", lw=1)
        axes.set(title=table, xlabel="steps", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    with atomic_write(ROOT / "docs" / "images" / "baselines.png", replace=True) as scratch:
        figure.savefig(scratch)


@click.command(help=__doc__)
@click.option("--out", type=Path, default=ROOT / "runs" / "baselines")
@click.option("--table", "tables", type=click.Choice(TABLES), multiple=True, default=list(TABLES))
@click.option(
    "--recipe", "recipes", type=click.Choice(RECIPES), multiple=True, default=list(RECIPES)
)
@click.option("--seeds", default=3, help="With 0, only write the page.")
@click.option("--steps", type=int, help="For each run, in place of ten minutes.")
@click.option("--threads", type=int)
def main(out, tables, recipes, seeds, **settings):
    settings = {key: value for key, value in settings.items() if value}
    for table, recipe, seed in itertools.product(tables, recipes, range(seeds)):
        game, players, _ = TABLES[table]
        folder = out / table / recipe / f"seed-{seed}"
        if folder.exists():
            resume(folder, show_progress=True)
        else:
            own = {"game": game, "options": {"players": players}, "seed": seed}
            train(load_config(RECIPES[recipe], **own, **settings), folder, show_progress=True)
    if not (found := finished_runs(out)):
        raise click.ClickException(f"{out} holds no finished runs")
    draw(found)
    page = ROOT / "docs" / "baselines.md"
    measured = re.compile(r"(?<=<!-- measured -->\n).*?(?=<!-- end -->)", re.DOTALL)
    write_file(page, measured.sub(table_of(found), page.read_text(encoding="utf-8")), replace=True)


if __name__ == "__main__":
    main()
