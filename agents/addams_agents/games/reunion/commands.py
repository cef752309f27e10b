"""`addams edition`."""

from pathlib import Path
from typing import Any

import click


@click.group()
def edition() -> None:
    """Check, draw and create editions of Family Reunion, and compare play on them."""


@edition.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--picture", type=click.Path(path_type=Path), help="Draw the board in a new PNG.")
def check(file: Path | None, picture: Path | None) -> None:
    """Check an edition, by default ours, and list what it holds."""
    from addams_env import load_edition
    from addams_env.extras import import_extra
    from addams_env.files import require_new
    from addams_env.games.reunion.view import describe_edition
    from addams_env.rendering.watching import renderer

    if picture is not None:
        require_new(picture)
        drawing = import_extra("addams_env.games.reunion.drawing", "render")
    checked = load_edition(file)
    click.echo(describe_edition(checked))
    if picture is not None:
        renderer("frames").save_png(picture, drawing.board_picture(checked))
        click.echo(f"Drew the board in {picture}")


@edition.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--seed", type=int, help="Generate an edition from this seed.")
@click.option("--spaces", type=int, help="With --seed: the board's size, 8 to 64.")
def new(file: Path, seed: int | None, spaces: int | None) -> None:
    """Write a copy of our edition to edit, or a generated one."""
    from addams_env import AddamsError, random_edition, save_edition
    from addams_env.files import require_new, write_file
    from addams_env.games.reunion.edition import DEFAULT_EDITION

    require_new(file)
    if seed is not None:
        save_edition(file, random_edition(seed, spaces=spaces))
    elif spaces is not None:
        raise AddamsError("--spaces sizes a generated edition, so it needs --seed")
    else:
        write_file(file, DEFAULT_EDITION.read_bytes())
    click.echo(f"Wrote {file}")


@edition.command()
@click.argument("name")
@click.option("--seen", multiple=True, required=True, help="The editions that it was trained on.")
@click.option("--unseen", multiple=True, default=["test-v1"], help="Default: test-v1.")
@click.option("--against", default="heuristic", show_default=True, help="The other seats' policy.")
@click.option("--players", type=int, default=4, show_default=True)
@click.option("--games", type=int, help="On each list. Default: 10,000.")
@click.option("--seed", type=int, default=0, show_default=True)
def gap(name: str, seen: tuple[str, ...], unseen: tuple[str, ...], **settings: Any) -> None:
    """Measure how much more a policy wins on seen boards than on others.

    Each list is a benchmark set, such as train-v1:50, or its flag repeated for each file.
    """
    from addams_agents import evaluate, generalisation_gap
    from addams_agents.arena.tally import Estimate
    from addams_agents.arena.wording import percent, points
    from addams_env import game

    options = {"players": settings.pop("players"), "observation": "general"}
    lists = (given if len(given) > 1 else given[0] for given in (seen, unseen))
    games = [game("family_reunion", edition=editions, **options) for editions in lists]
    if not all(each.boards for each in games):
        raise click.UsageError("--seen and --unseen each need several boards")
    first, second = (evaluate(each, name, **settings) for each in games)
    difference = Estimate(*(100 * part for part in generalisation_gap(first, second)))
    click.echo(f"{name} against {settings['against']}, with 95% intervals across boards")
    for label, result in ("seen", first), ("unseen", second):
        assert result.across_boards
        click.echo(f"{label:8}{percent(result.across_boards)} on {len(result.by_board):,} boards")
    click.echo(f"{'gap':8}{points(difference)} points")
