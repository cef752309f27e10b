"""Finding the game of a position that comes alone, as a file or as plain data."""

from typing import Any

from addams_env import catalog
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.position import Given, Position
from addams_env.support.files import PathLike


def load_position(source: PathLike | dict[str, Any]) -> tuple[Game, Position, int]:
    """Its game, the position, and its seed."""
    given = Given.read(source)
    try:
        kind = catalog.game_class(given.header.game)
    except AddamsError as error:
        cause = error if given.header.game else "game: say which game this is a position of"
        raise AddamsError(f"{given.source}: {cause}") from None
    options = given.options_for(kind)
    try:
        game = kind(**options)
    except AddamsError as error:
        raise AddamsError(f"{given.source}: options: {error}") from None
    return game, given.checked(game), given.header.seed or 0
