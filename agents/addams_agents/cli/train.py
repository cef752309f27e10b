"""`addams train`."""

import shlex
from typing import Any

import click

from addams_agents.cli.options import (
    GameCommand,
    as_policy_name,
    given,
    learning_options,
    recipe_from,
    training_options,
)
from addams_agents.cli.progress import resumable


@click.command(cls=GameCommand)
@click.argument("game", required=False)
@learning_options
@training_options
@click.option("--out", type=click.Path(), help="A new folder for the run.")
@click.option(
    "--resume",
    type=click.Path(),
    help="Carry on the run in this folder. --steps or --minutes is then its new total length.",
)
def train(
    out: str | None, resume: str | None, config: str | None, options: dict, **settings: Any
) -> None:
    """Train an agent. Ctrl-C saves before it stops."""
    settings = given({**settings, "options": options or None})
    if resume and (settings.keys() - {"steps", "minutes"} or out or config):
        raise click.UsageError("--resume takes nothing else but --steps or --minutes")
    if not resume and not (config or "game" in settings):
        raise click.UsageError("name a GAME, or give --config or --resume")

    from addams_agents.training.run import Run
    from addams_env.support.extras import import_extra

    recipe = None if resume else recipe_from(config, settings)
    folder = resume or out
    if not folder:
        raise click.UsageError("give --out, a new folder for the run")
    trainer = import_extra("addams_agents.training.trainer", "train")
    if (
        resume
        and not settings
        and (run := Run.open(folder)).share_done(run.load_checkpoint()[0]) >= 1
    ):
        trainer.resume(folder)  # a kill may have come between its checkpoint and its weights
        click.echo("This run has finished. To lengthen it, add a new total: --steps or --minutes.")
        return
    with resumable(f"To go on: addams train --resume {shlex.quote(folder)}"):
        if recipe is None:
            trainer.resume(folder, **settings, show_progress=True)
        else:
            trainer.train(recipe, folder, show_progress=True)
    click.echo(f"Finished. Use {as_policy_name(folder)} wherever a policy's NAME goes.")
