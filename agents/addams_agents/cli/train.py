"""`addams train` and `addams exploit`."""

import json
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from addams_agents.cli.options import game_options

_INTERRUPTED = 130
_TRAINER = "addams_agents.training.trainer"


def training_options(command: Callable[..., None]) -> Callable[..., None]:
    shared = [
        click.option("--minutes", type=float, help="How long to train. Default: 10."),
        click.option("--steps", type=int, help="Or how many decisions to train on."),
        click.option("--config", type=click.Path(dir_okay=False), help="A TOML recipe."),
        click.option("--seed", type=int, help="Default: 0."),
        click.option("--device", help="cpu (the default), cuda, cuda:1, mps, ..."),
        click.option("--threads", type=int, help="Default: 1."),
    ]
    for option in reversed(shared):
        command = option(command)
    return command


@click.command()
@click.argument("game", required=False)
@click.option("--opponents", help="A policy's NAME, or self-play (the default).")
@training_options
@click.option("--out", type=click.Path(), help="A new folder for the run.")
@click.option("--resume", type=click.Path(), help="Carry on the run in this folder.")
@game_options
def train(
    out: str | None, resume: str | None, config: str | None, options: dict, **settings: Any
) -> None:
    """Train an agent with MaskablePPO. Ctrl-C saves before it stops."""
    given = _given(settings, options)
    if resume and (given or out or config):
        raise click.UsageError("--resume takes nothing else: the run keeps its settings")
    if not resume and not (config or "game" in given):
        raise click.UsageError("name a GAME, or give --config or --resume")

    from addams_agents.training.config import load_config
    from addams_env.errors import import_extra

    recipe = None if resume else load_config(config, **given)
    folder = resume or out
    if not folder:
        raise click.UsageError("give --out, a new folder for the run")
    trainer = import_extra(_TRAINER, "train")
    try:
        if recipe is None:
            trainer.resume(folder, show_progress=True)
        else:
            trainer.train(recipe, folder, show_progress=True)
    except KeyboardInterrupt:
        click.echo(f"Stopped. To go on: addams train --resume {shlex.quote(folder)}", err=True)
        raise SystemExit(_INTERRUPTED) from None
    click.echo(f"Finished. Use {shlex.quote(folder)} wherever a policy's NAME goes.")


@click.command()
@click.argument("game")
@click.argument("name")
@training_options
@click.option("--games", default=100_000, show_default=True, help="Fresh games to measure on.")
@click.option("--out", type=click.Path(), help="Keep the run in this new folder.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@game_options
def exploit(
    name: str,
    config: str | None,
    games: int,
    out: str | None,
    as_json: bool,
    options: dict,
    **settings: Any,
) -> None:
    """Train a best response to a frozen policy, and report how often it wins."""
    from addams_env.errors import import_extra

    exploiting = import_extra("addams_agents.training.exploit", "train")
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch, "run")
        given = _given(settings, options)
        result = exploiting.exploit(name, folder, games, config, show_progress=True, **given)
    if as_json:
        click.echo(json.dumps(result._asdict()))
        return
    click.echo(
        f"The best response found wins {result.win_rate:.1%} ({result.low:.1%} to "
        f"{result.high:.1%}) of {result.games:,} fresh games against {name}, where an equal "
        f"player wins {result.fair_share:.1%}.\n"
        "This is a lower bound on exploitability: more training may find a better response."
    )


def _given(settings: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in settings.items() if value is not None}
    return {**given, "options": options} if options else given
