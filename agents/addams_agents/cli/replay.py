"""`addams replay`."""

from pathlib import Path

import click


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--game", "number", type=int, help="Tell this game, counted from 1, move by move.")
def replay(file: Path, number: int | None) -> None:
    """Reproduce each game of a record, or name the step where it differs.

    A file's only game is told move by move.
    """
    from addams_env import records
    from addams_env.errors import whole_number

    games = records.read_records(file)
    if number is None and len(games) > 1:
        for number, record in enumerate(games, 1):
            records.verify(record)
            click.echo(f"Game {number}: {record.summary}")
        click.echo(f"All {len(games):,} games replay exactly.")
        return
    number = 1 if number is None else whole_number("--game", number, 1, len(games))
    record = games[number - 1]
    for table in records.replay(record, events=True):
        for event in table.events:
            click.echo(record.game.describe_event(event))
    click.echo(f"\n{table.view(None)}\n\nGame {number} replays exactly: {record.summary}")
