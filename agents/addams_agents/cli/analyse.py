"""`addams analyse`."""

import json
from pathlib import Path
from typing import Any

import click

from addams_agents.cli.options import given
from addams_agents.cli.progress import progress_bar


@click.command()
@click.argument("position", type=click.Path(path_type=Path))
@click.option(
    "--policy", metavar="NAME", help="The agent that plays on, in every seat. Default: heuristic."
)
@click.option(
    "--games", type=int, help="Games for each action. Default: 10,000, or 0 for a search."
)
@click.option("--seed", type=int, help="Decides the hidden cards, spins and shuffles. Default: 0.")
@click.option("--json", "as_json", is_flag=True, help="Print every figure as JSON.")
def analyse(position: Path, as_json: bool, **settings: Any) -> None:
    """Find the best action in a position.

    POSITION is a TOML or JSON file. Each legal action is tried in many games, with hidden cards
    that fit what the player to act knows.
    """
    from addams_agents import analyse

    with progress_bar() as progress:
        result = analyse(position, progress=progress, **given(settings))
    click.echo(json.dumps(result.to_dict()) if as_json else f"{result.view}\n\n{result}")
