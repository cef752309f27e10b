"""`addams train`."""

import shlex
from typing import Any

import click

from addams_agents.cli.options import GameCommand, as_policy_name, given, training_options
from addams_agents.cli.progress import resumable


@click.command(cls=GameCommand)
@click.argument("game", required=False)
@click.option("--opponents", help="A policy's NAME, or self-play (the default).")
@training_options
@click.option("--out", type=click.Path(), help="A new folder for the run.")
@click.option("--resume", type=click.Path(), help="Carry on the run in this folder.")
def train(
    out: str | None, resume: str | None, config: str | None, options: dict, **settings: Any
) -> None:
    """Train an agent with MaskablePPO. Ctrl-C saves before it stops."""
    settings = given({**settings, "options": options or None})
    if resume and (settings or out or config):
        raise click.UsageError("--resume takes nothing else: the run keeps its settings")
    if not resume and not (config or "game" in settings):
        raise click.UsageError("name a GAME, or give --config or --resume")

    from addams_agents.training.config import load_config
    from addams_env.extras import import_extra

    recipe = None if resume else load_config(config, **settings)
    folder = resume or out
    if not folder:
        raise click.UsageError("give --out, a new folder for the run")
    trainer = import_extra("addams_agents.training.trainer", "train")
    with resumable(f"To go on: addams train --resume {shlex.quote(folder)}"):
        if recipe is None:
            trainer.resume(folder, show_progress=True)
        else:
            trainer.train(recipe, folder, show_progress=True)
    click.echo(f"Finished. Use {as_policy_name(folder)} wherever a policy's NAME goes.")
