"""`addams evaluate`."""

import dataclasses
import json
from typing import Any

import click

from addams_agents.cli.options import game_options


@click.command()
@click.argument("game")
@click.argument("name")
@click.option("--against", default="random", show_default=True, help="The other seats' policy.")
@click.option("--games", default=10_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@game_options
def evaluate(
    game: str,
    name: str,
    against: str,
    games: int,
    seed: int,
    as_json: bool,
    options: dict[str, Any],
) -> None:
    """Measure how often one policy wins against copies of another."""
    from addams_agents import evaluate

    result = evaluate(game, name, against, games=games, seed=seed, **options)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(result)))
    else:
        click.echo(f"{name} wins {result.win_rate:.1%} ({result.low:.1%} to {result.high:.1%})")
