"""`addams replay`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from addams_agents.cli.progress import tracked

if TYPE_CHECKING:
    from addams_env.records import Record

_SLOWEST_FPS, _FASTEST_FPS = 0.1, 50  # browsers slow down a GIF that is any faster


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--game", "number", type=int, help="Show only this game. The first is number 1.")
@click.option("--window", is_flag=True, help="Watch the game in a window.")
@click.option("--gif", type=click.Path(path_type=Path), help="Draw the game in this new GIF file.")
@click.option(
    "--view",
    default="spectator",
    show_default=True,
    help="Whose view to show, such as player_0. A spectator sees every card.",
)
@click.option("--fps", default=1.0, show_default=True, help="Frames a second, from 0.1 to 50.")
def replay(
    file: Path, number: int | None, window: bool, gif: Path | None, view: str, fps: float
) -> None:
    """Check or watch the games in a record.

    FILE comes from `addams record` or `addams play`. If it has one game, that game is told move by
    move. If it has several, each is checked against the rules. --window and --gif show the first
    game, unless --game names another.
    """
    from addams_env import AddamsError, records
    from addams_env.game import agent_name
    from addams_env.support.checks import one_of, whole_number
    from addams_env.support.files import require_new

    if gif:
        require_new(gif)
    if not _SLOWEST_FPS <= fps <= _FASTEST_FPS:
        raise AddamsError(f"--fps must be from {_SLOWEST_FPS} to {_FASTEST_FPS}, not {fps}")
    games = records.read_records(file)
    viewers = {"spectator": None} | {agent_name(s): s for s in range(games[0].game.players)}
    viewer = viewers[one_of("--view", view, viewers)]
    if number is None and len(games) > 1 and not (window or gif):
        numbers = itertools.count(1)
        for group, _ in records.verified_groups(games):
            click.echo("\n".join(f"Game {next(numbers)}: {record.summary}" for record in group))
        click.echo(f"All {len(games):,} games replay exactly.")
        return
    number = 1 if number is None else whole_number("--game", number, 1, len(games))
    record = games[number - 1]
    if gif:
        _write_gif(record, gif, viewer, fps)
    if window:
        _watch(record, f"{file.name}, game {number}", viewer, fps)
    if not (window or gif):
        _tell(record, viewer)
    click.echo(f"Game {number} replays exactly: {record.summary}")


def _tell(record: "Record", viewer: int | None) -> None:
    from addams_env import records

    for table in records.replay(record, events=True):
        for event in table.events:
            click.echo(table.game_on_board.describe_event(event, viewer))
    click.echo(f"\n{table.view(viewer)}\n")


def _write_gif(record: "Record", path: Path, viewer: int | None, fps: float) -> None:
    from addams_env import records
    from addams_env.rendering import watching

    frames = watching.renderer("frames")
    scenes = list(watching.film(records.replay(record, events=True), viewer, record.policies))
    with tracked(scenes, len(scenes), "frames") as drawn:
        pictures = (frames.frame(record.game, scene) for scene in drawn)
        count = watching.renderer("gif").save_gif(path, pictures, fps)
    click.echo(f"Wrote {count:,} {'frame' if count == 1 else 'frames'} to {path}")


def _watch(record: "Record", title: str, viewer: int | None, fps: float) -> None:
    from addams_env import AddamsError, records
    from addams_env.rendering import watching

    frames, window = watching.renderer("frames"), watching.renderer("window")
    if not window.has_screen():
        raise AddamsError("there is no display to open a window on: try --gif FILE")
    scenes = list(watching.film(records.replay(record, events=True), viewer, record.policies))
    window.browse(title, lambda index: frames.frame(record.game, scenes[index]), len(scenes), fps)
