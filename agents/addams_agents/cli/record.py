"""`addams record`."""

from pathlib import Path
from typing import Any

import click

from addams_agents.cli.options import GameCommand
from addams_agents.cli.progress import tracked


@click.command(cls=GameCommand)
@click.argument("game")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The new .jsonl file.")
@click.option("--games", default=1, show_default=True, help="How many games to play.")
@click.option("--seed", default=0, show_default=True, help="The same seed gives the same file.")
def record(
    game: str, names: tuple[str, ...], out: Path, games: int, seed: int, options: dict[str, Any]
) -> None:
    """Play games between agents, and save them in a file.

    Give a NAME for each seat, or one NAME for all the seats.
    """
    from addams_agents.recording import record_games
    from addams_env.records import write_records
    from addams_env.support.files import require_new

    require_new(out)
    records = record_games(game, names, games=games, seed=seed, **options)
    with tracked(records, games, "games") as played:
        write_records(out, played)
    click.echo(f"Wrote {games:,} {'game' if games == 1 else 'games'} to {out}")
