"""`addams play`."""

from pathlib import Path
from typing import Any

import click

from addams_agents.cli.options import GameCommand


@click.command(cls=GameCommand)
@click.argument("game")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--hints", metavar="NAME", help="Show this policy's choice before each of yours.")
@click.option("--seed", type=int, help="The deal. Default: a new one each time.")
@click.option("--out", type=click.Path(path_type=Path), help="Save the record here, unasked.")
def play(
    game: str,
    names: tuple[str, ...],
    hints: str | None,
    seed: int | None,
    out: Path | None,
    options: dict[str, Any],
) -> None:
    """Play in the terminal.

    Name each seat's player: `human`, or a policy. With one name, you play seat 0 against copies
    of it. With none, that is the champion, or the heuristic where no champion fits.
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
