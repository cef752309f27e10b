"""`addams play`."""

from pathlib import Path
from typing import Any

import click

from addams_agents.cli.options import GameCommand


@click.command(cls=GameCommand)
@click.argument("game")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--hints", metavar="NAME", help="Show this agent's advice before each choice.")
@click.option("--seed", type=int, help="Decides the cards and spins. Default: random.")
@click.option("--out", type=click.Path(path_type=Path), help="Save the game in this new file.")
def play(
    game: str,
    names: tuple[str, ...],
    hints: str | None,
    seed: int | None,
    out: Path | None,
    options: dict[str, Any],
) -> None:
    """Play a game in the terminal.

    With no NAME, you play against the champion, or against the heuristic if no champion fits. With
    one NAME, you play against copies of that agent. You can also give a NAME for each seat, with
    `human` for each person.
    """
    import addams_env
    from addams_agents.cli.terminal import Sitting
    from addams_env.support.files import require_new

    if len(names) > 1:
        options.setdefault("players", len(names))
    if out is not None:
        require_new(out)
    sitting = Sitting(addams_env.game(game, **options), names, seed, hints)
    try:
        sitting.play()
    finally:  # a policy's failure doesn't cost the game so far
        sitting.save(out)
