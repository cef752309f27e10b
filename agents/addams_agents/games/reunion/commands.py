"""`addams edition`."""

from pathlib import Path

import click


@click.group()
def edition() -> None:
    """Check, draw and create editions of Family Reunion."""


@edition.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--picture", type=click.Path(path_type=Path), help="Draw the board in a new PNG.")
def check(file: Path | None, picture: Path | None) -> None:
    """Check an edition, by default ours, and list what it holds."""
    from addams_env import load_edition
    from addams_env.games.reunion.view import describe_edition
    from addams_env.rendering.watching import renderer
    from addams_env.support.extras import import_extra
    from addams_env.support.files import require_new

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
    from addams_env.games.reunion.edition import DEFAULT_EDITION
    from addams_env.support.files import require_new, write_file

    require_new(file)
    if seed is not None:
        save_edition(file, random_edition(seed, spaces=spaces))
    elif spaces is not None:
        raise AddamsError("--spaces sizes a generated edition, so it needs --seed")
    else:
        write_file(file, DEFAULT_EDITION.read_bytes())
    click.echo(f"Wrote {file}")
