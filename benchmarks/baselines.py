"""`make baselines`: trains the runs that docs/baselines.md shows, and rewrites its figures.

A rerun keeps the finished runs in `--out`. It starts a stopped one again, so as to time it whole.
"""

import itertools
import json
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from matplotlib.figure import Figure
from pages import rewrite, table

from addams_agents import evaluate
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train
from addams_env.support.files import atomic_write, read_json, write_file

ROOT = Path(__file__).parents[1]
RECIPES = {path.stem: path for path in sorted((ROOT / "configs" / "baselines").glob("*.toml"))}
SEEDS, CHECKUPS, FRESH_DEALS = range(3), 5, 99


class Study(NamedTuple):
    title: str
    game: str
    players: int
    recipes: list[str]
    steps: int
    checkup_games: int
    rating_games: int


HAND = ["ppo-fields-hand", "ppo-fields-hand-meets-heuristic"]
FIELDS, MILLION = ["ppo-fields"], 10**6
ANY_GAME = [recipe for recipe in RECIPES if recipe not in HAND]
STUDIES = {
    "hand-2": Study("Hand, 2", "card_game_hand", 2, HAND, 5 * MILLION, 300, 4000),
    "reunion-4": Study("Reunion, 4", "family_reunion", 4, FIELDS, 5 * MILLION, 4000, 50_000),
    "reunion-2": Study("Reunion, 2", "family_reunion", 2, FIELDS, 2 * MILLION, 4000, 20_000),
    "short": Study("Reunion, 2", "family_reunion", 2, ANY_GAME, MILLION, 4000, 20_000),
}


def result_file(out, name, recipe, seed):
    return out / name / recipe / f"seed-{seed}" / "result.json"


def measure(study, recipe, seed, folder):
    """It rates the last weights, since the best of several noisy scores is too high."""
    config = load_config(
        RECIPES[recipe],
        game=study.game,
        options={"players": study.players},
        seed=seed,
        steps=study.steps,
        threads=1,
        evaluation={"times": CHECKUPS, "games": study.checkup_games},
    )
    start = time.process_time()
    run = train(config, folder, show_progress=True)
    minutes = (time.process_time() - start) / 60
    fresh = {"games": study.rating_games, "seed": FRESH_DEALS, "chunk_games": 4096, "threads": 1}
    rating = evaluate(config.build_game(), run.latest, config.evaluation.against, **fresh)
    return {
        "minutes": minutes,
        "curve": [checkup.win_rate for checkup in run.load_checkpoint()[0].scores],
        "win_rate": rating.win_rate,
        "margin": (rating.high - rating.low) / 2,
    }


def table_of(results):
    heads = [
        "game, players",
        "recipe",
        "million steps",
        "CPU minutes",
        "wins of each seed (%)",
        "±",
    ]
    rows = [heads]
    for (name, recipe), runs in results.items():
        minutes = np.median([run["minutes"] for run in runs])
        rates = ", ".join(f"{100 * run['win_rate']:.1f}" for run in runs)
        margin = 100 * max(run["margin"] for run in runs)
        study = STUDIES[name]
        length = f"{study.steps / 1e6:g}", f"{minutes:.1f}"
        rows.append([study.title, f"`{recipe}`", *length, rates, f"{margin:.1f}"])
    return table(*rows)


def draw(results):
    """Each line is the mean of the seeds, and its band is their range."""
    figure = Figure(figsize=(13, 4.4), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(STUDIES), width_ratios=[1, 1, 1, 2])
    lines = {}
    for axes, (name, study) in zip(panels, STUDIES.items(), strict=True):
        for recipe in study.recipes:
            runs, colour = results[name, recipe], f"C{list(RECIPES).index(recipe)}"
            rates = np.array([run["curve"] for run in runs])
            minutes = np.linspace(0, np.median([run["minutes"] for run in runs]), CHECKUPS + 1)[1:]
            (lines[recipe],) = axes.plot(minutes, rates.mean(0), "o-", ms=3, color=colour)
            axes.fill_between(minutes, rates.min(0), rates.max(0), color=colour, alpha=0.15, lw=0)
        axes.axhline(1 / study.players, color="grey", ls="--", lw=1)
        title = f"{study.title} players, {study.steps // MILLION}M steps"
        axes.set(title=title, xlabel="CPU minutes", xlim=(0, None))
        axes.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("wins against heuristic-v1")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=5, frameon=False)
    with atomic_write(ROOT / "docs" / "images" / "baselines.png", replace=True) as scratch:
        figure.savefig(scratch)


@click.command(help=__doc__)
@click.option("--out", type=Path, default=ROOT / "runs" / "baselines")
@click.option("--study", "names", type=click.Choice(STUDIES), multiple=True, help="Only these.")
@click.option("--recipe", "recipes", type=click.Choice(RECIPES), multiple=True, help="Likewise.")
@click.option("--seed", "seeds", type=click.Choice(SEEDS), multiple=True, help="Likewise.")
def main(out, names, recipes, seeds):
    rows = [(name, recipe) for name, study in STUDIES.items() for recipe in study.recipes]
    files = {row: [result_file(out, *row, seed) for seed in SEEDS] for row in rows}
    for (name, recipe), seed in itertools.product(rows, seeds or SEEDS):
        path = files[name, recipe][seed]
        if name in (names or STUDIES) and recipe in (recipes or RECIPES) and not path.exists():
            shutil.rmtree(path.parent, ignore_errors=True)
            write_file(path, json.dumps(measure(STUDIES[name], recipe, seed, path.parent)))
    results = {row: [read_json(p) for p in paths if p.exists()] for row, paths in files.items()}
    if missing := sum(not runs for runs in results.values()):
        click.echo(f"The page stays as it is, since {missing} rows have no run yet.")
        return
    draw(results)
    rewrite("baselines.md", measured=table_of(results))


if __name__ == "__main__":
    main()
