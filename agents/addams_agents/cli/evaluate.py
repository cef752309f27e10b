"""`addams evaluate`."""

import json
from typing import Any

import click

from addams_agents.cli.options import GameCommand, given, match_options
from addams_agents.cli.progress import progress_bar


@click.command(cls=GameCommand)
@click.argument("game")
@click.argument("name")
@click.option("--against", default="random", show_default=True, help="The other seats' policy.")
@match_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def evaluate(game: str, name: str, as_json: bool, options: dict[str, Any], **settings: Any) -> None:
    """Measure how often one policy wins against copies of another.

    Each deal is played once from every seat, with the same cards and spins.
    """
    from addams_agents import evaluate
    from addams_agents.arena.wording import evaluation_lines

    with progress_bar() as progress:
        result = evaluate(game, name, progress=progress, **given(settings), **options)
    click.echo(json.dumps(result.to_dict()) if as_json else "\n".join(evaluation_lines(result)))
