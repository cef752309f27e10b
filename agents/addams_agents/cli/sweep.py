"""`addams sweep`."""

from typing import Any

import click

from addams_agents.cli.options import (
    GameCommand,
    given,
    learning_options,
    recipe_from,
    training_options,
)
from addams_agents.cli.progress import progress_bar, resumable
from addams_agents.cli.tournament import print_standings


@click.command(cls=GameCommand)
@click.argument("game", required=False)
@click.option("--seeds", required=True, type=int, help="How many runs, from --seed upwards.")
@click.option(
    "--out",
    required=True,
    type=click.Path(),
    help="The folder for the runs. The same command goes on from there after a stop.",
)
@learning_options
@training_options
@click.option("--against", multiple=True, help="A NAME to rate the runs against. May be repeated.")
@click.option("--games", type=int, help="Games against each of those. Default: 10,000.")
@click.option("--ray", metavar="ADDRESS", help="Train on the Ray cluster at HOST:PORT.")
def sweep(
    seeds: int,
    out: str,
    config: str | None,
    against: tuple[str, ...],
    games: int | None,
    ray: str | None,
    options: dict[str, Any],
    **settings: Any,
) -> None:
    """Train with several seeds, and rate the runs together."""
    if not (config or settings["game"]):
        raise click.UsageError("name a GAME, or give --config")

    from addams_agents.training.sweep import results_folder, sweep

    recipe = recipe_from(config, given(settings) | {"options": options})
    with resumable(), progress_bar("runs") as show:
        standings = sweep(recipe, seeds, out, against=against, games=games, ray=ray, progress=show)
    print_standings(standings, results_folder(out, seeds))
